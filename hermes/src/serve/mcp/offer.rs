//! One recipient as an MCP tool, whose arguments and structured result must both be objects.

use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::card::{Listing, RecipientKind};
use crate::error::Result;
use crate::id::Name;
use crate::tool::arguments::Mistake;
use crate::tool::text::as_text;

/// The fields that hold an input or an output which is not an object.
const INPUT: &str = "input";
const RESULT: &str = "result";

#[derive(Clone, Debug)]
pub(super) struct Offer {
    pub address: Name,
    pub tool: Tool,
    wraps_input: bool,
    wraps_output: bool,
}

impl Offer {
    pub fn new(listing: &Listing) -> Self {
        let name = if listing.action.as_deref() == Some("process") { &listing.name } else { &listing.address };
        let is_tool = listing.kind == RecipientKind::Tool;
        let (input, output) = (informative(&listing.input_schema), informative(&listing.output_schema));
        let wraps_input = !is_tool && !input.is_some_and(is_of_object);
        let wraps_output = output.is_some_and(|output| !is_of_object(output));

        let input = offered(input.cloned().unwrap_or_default(), wraps_input.then_some(INPUT));
        // Some clients refuse a tool that has no description.
        let description = Some(listing.description.clone()).filter(|it| !it.is_empty());
        let mut tool = Tool::new(name.to_string(), description.unwrap_or_else(|| format!("Runs `{name}`.")), input);
        tool.output_schema = output.map(|output| offered(output.clone(), wraps_output.then_some(RESULT)));
        // An agent or a flow is only safe to repeat within its run, and each call from a client is a new one.
        tool.annotations = Some(ToolAnnotations::new().idempotent(is_tool && listing.idempotent));
        Self { address: listing.address.clone(), tool, wraps_input, wraps_output }
    }

    pub fn mark_read_only(&mut self) {
        self.tool.annotations = Some(ToolAnnotations::new().read_only(true).idempotent(true));
    }

    pub fn input(&self, mut arguments: JsonObject) -> Result<Value> {
        if !self.wraps_input {
            return Ok(arguments.into());
        }
        let input = arguments.remove(INPUT);
        let mistake = match (input, arguments.keys().next()) {
            (Some(input), None) => return Ok(input),
            (_, Some(other)) => Mistake::Invented(other),
            (None, None) => Mistake::Missing(INPUT),
        };
        Err(mistake.explain(&self.tool.schema_as_json_value()))
    }

    pub fn result(&self, output: Value) -> CallToolResult {
        if let Some(blocks) = self.tool.output_schema.is_none().then(|| media(&output)).flatten() {
            return CallToolResult::success(blocks);
        }
        let mut result = CallToolResult::success(vec![ContentBlock::text(as_text(&output))]);
        result.structured_content = match self.wraps_output {
            true => Some(JsonObject::from_iter([(RESULT.into(), output)]).into()),
            false => Some(output).filter(Value::is_object),
        };
        result
    }
}

/// The blocks of an output that is already in the protocol's shape, as one with an image from another server is.
fn media(output: &Value) -> Option<Vec<ContentBlock>> {
    let content = output.as_object().filter(|fields| fields.len() == 1)?.get("content")?;
    Vec::<ContentBlock>::deserialize(content).ok().filter(|blocks| blocks.iter().any(|block| block.as_text().is_none()))
}

/// A schema, unless anything fits it.
fn informative(schema: &Option<Value>) -> Option<&JsonObject> {
    let constrains = |key: &String| !matches!(key.as_str(), "$schema" | "title" | "description");
    schema.as_ref()?.as_object().filter(|schema| schema.keys().any(constrains))
}

fn is_of_object(schema: &JsonObject) -> bool {
    schema.get("type").is_some_and(|kind| kind == "object")
}

/// `schema` as an object's, or as that of an object's one `field`.
fn offered(mut schema: JsonObject, field: Option<&str>) -> Arc<JsonObject> {
    if let Some(field) = field {
        schema.iter_mut().for_each(|(key, value)| repoint(key, value, field));
        let root: JsonObject = ["$schema", "$defs"].into_iter().filter_map(|key| schema.remove_entry(key)).collect();
        let properties = json!({ field: std::mem::replace(&mut schema, root) });
        schema.extend([("properties".into(), properties), ("required".into(), json!([field]))]);
    }
    schema.insert("type".into(), "object".into());
    // JSON Schema reads `true` as `{}`, but the protocol's own schema for a tool allows only the latter.
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    properties.filter(|(_, property)| **property == true).for_each(|(_, property)| *property = json!({}));
    Arc::new(schema)
}

/// Keeps references true in a schema that moves beneath `field`, while its `$defs` stay at the root.
fn repoint(key: &str, value: &mut Value, field: &str) {
    match value {
        Value::String(target) if key == "$ref" && !target.starts_with("#/$defs/") => {
            if let Some(path) = target.strip_prefix('#').filter(|path| path.is_empty() || path.starts_with('/')) {
                *target = format!("#/properties/{field}{path}");
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| repoint("", item, field)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| repoint(key, value, field)),
        _ => {}
    }
}
