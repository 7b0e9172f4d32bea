//! What an agent's model is offered, and what each offer stands for.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::{Value, json};
use smol_str::format_smolstr;

use super::results::reader_spec;
use crate::card::{Directory, Listing, RecipientKind};
use crate::chat::{ToolCall, ToolSpec};
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;
use crate::suggest;

/// The one argument that holds an input which is not an object.
const WRAPPER: &str = "input";

#[derive(PartialEq)]
pub(super) enum Target {
    /// The recipient whose address is the offer's name.
    Recipient {
        wrapped: bool,
    },
    Handoff(Name),
    Reader,
}

/// Built once for each agent.
pub(super) struct Toolbox {
    specs: Arc<[ToolSpec]>,
    with_reader: Arc<[ToolSpec]>,
    targets: HashMap<Name, Target>,
}

impl Toolbox {
    pub fn new(tools: &[Name], handoffs: &[Name], directory: &Directory) -> Result<Self> {
        let mut offers = Vec::new();
        for entry in tools {
            let listings = directory.select(entry).map_err(|error| config(format!("in `tools(..)`: {error}")))?;
            offers.extend(listings.into_iter().map(|listing| offer(entry, listing)));
        }
        for agent in handoffs {
            let listing = directory.find(agent).map_err(|error| config(format!("in `handoffs(..)`: {error}")))?;
            if listing.kind != RecipientKind::Agent {
                return Err(config(format!("in `handoffs(..)`: `{agent}` is not an agent, so list it in `tools(..)`")));
            }
            offers.push((handoff_spec(agent, listing), Target::Handoff(agent.clone())));
        }
        offers.push((reader_spec(), Target::Reader));

        let (mut specs, mut targets) = (Vec::new(), HashMap::default());
        for (spec, target) in offers {
            match targets.get(&spec.name) {
                Some(known) if *known == target => {}
                Some(_) => {
                    return Err(config(format!("the tool `{}` has a name that hermes needs: rename it", spec.name)));
                }
                None => {
                    targets.insert(spec.name.clone(), target);
                    specs.push(spec);
                }
            }
        }
        Ok(Self { specs: specs[..specs.len() - 1].into(), with_reader: specs.into(), targets })
    }

    pub fn is_empty(&self) -> bool {
        self.specs.is_empty()
    }

    /// The reader is offered only once there is something to read.
    pub fn specs(&self, with_reader: bool) -> &Arc<[ToolSpec]> {
        if with_reader { &self.with_reader } else { &self.specs }
    }

    /// The error is for the model.
    pub fn target(&self, call: &ToolCall) -> Result<&Target, String> {
        self.targets.get(&call.name).ok_or_else(|| {
            match suggest::nearest(&call.name, self.specs.iter().map(|spec| spec.name.as_str())) {
                Some(nearest) => format!("You have no tool of that name. The nearest is `{nearest}`."),
                None => "You have no tools.".into(),
            }
        })
    }
}

/// What a recipient is sent for `call`. The error is for the model.
pub(super) fn input(call: &ToolCall, wrapped: bool) -> Result<Content, String> {
    match wrapped.then(|| call.arguments.get(WRAPPER)) {
        None => Ok(call.arguments.clone()),
        Some(Some(input)) => Ok(input.clone().into()),
        Some(None) => Err(format!("The argument `{WRAPPER}` is missing.")),
    }
}

fn offer(entry: &Name, listing: &Listing) -> (ToolSpec, Target) {
    let name = if entry.contains('*') { &listing.address } else { entry };
    let (schema, wrapped) = match listing.input_schema.clone() {
        Some(schema) if listing.kind == RecipientKind::Tool || schema["type"] == "object" => (schema, false),
        Some(schema) => (wrap(schema), true),
        None => (wrap(json!({ "anyOf": [{ "type": "string" }, { "type": "object" }] })), true),
    };
    (ToolSpec::new(name.clone(), &listing.description, schema), Target::Recipient { wrapped })
}

fn wrap(mut schema: Value) -> Value {
    let definitions = schema.as_object_mut().and_then(|schema| schema.remove("$defs"));
    let mut wrapper = json!({ "type": "object", "properties": { WRAPPER: schema }, "required": [WRAPPER] });
    if let Some(definitions) = definitions {
        wrapper["$defs"] = definitions;
    }
    repoint(&mut wrapper);
    wrapper
}

/// Makes references into a schema follow it to its place inside the wrapper.
fn repoint(schema: &mut Value) {
    if let Some(Value::String(reference)) = schema.get_mut("$ref")
        && let Some(pointer) = reference.strip_prefix('#')
        && !pointer.starts_with("/$defs/")
    {
        *reference = format!("#/properties/{WRAPPER}{pointer}");
    }
    match schema {
        Value::Object(fields) => fields.values_mut().for_each(repoint),
        Value::Array(items) => items.iter_mut().for_each(repoint),
        _ => {}
    }
}

fn handoff_spec(agent: &Name, listing: &Listing) -> ToolSpec {
    let description =
        format!("Hands the conversation over to `{agent}`, who answers in your place. {}", listing.description);
    let note = json!({ "type": "string", "description": "What they should know." });
    let schema = json!({ "type": "object", "properties": { "note": note } });
    ToolSpec::new(format_smolstr!("transfer_to_{agent}"), description.trim_end(), schema)
}

fn config(message: String) -> Error {
    Error::new(ErrorKind::Config, message)
}
