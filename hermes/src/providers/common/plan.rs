//! A request checked and made fit to send, before it is put in any provider's format.

use serde_json::{Value, json};

use super::correction::remove;
use super::names::ToolNames;
use super::schema::{self, COMBINATORS};
use crate::chat::{ChatRequest, ToolChoice};
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};

/// The one property of the object that stands in for an output of another type.
const WRAPPER: &str = "value";

pub struct Plan<'a> {
    pub request: &'a ChatRequest,
    pub names: ToolNames<'a>,
    pub output: Option<Output>,
    pub output_cap: u32,
}

impl<'a> Plan<'a> {
    pub fn new(request: &'a ChatRequest, output_cap: u32) -> Result<Self> {
        check(request).map_err(|problem| Error::new(ErrorKind::BadInput, problem))?;
        let output = request.output_schema.as_ref().map(Output::new).transpose()?;
        Ok(Self { request, names: ToolNames::new(&request.tools)?, output, output_cap })
    }

    /// Each tool's name and description, with its schema under `schema_field`.
    pub fn tools(&self, schema_field: &str) -> Result<Vec<Value>> {
        let tools = self.request.tools.iter().map(|tool| {
            let schema = schema::arguments(&tool.input_schema).map_err(|problem| {
                Error::new(ErrorKind::Config, format!("the tool `{}` cannot be sent: its schema {problem}", tool.name))
            })?;
            let mut sent = json!({ "name": self.names.sent(&tool.name), schema_field: schema });
            if !tool.description.is_empty() {
                sent["description"] = tool.description.as_str().into();
            }
            Ok(sent)
        });
        tools.collect()
    }
}

fn check(request: &ChatRequest) -> Result<(), String> {
    match &request.tool_choice {
        _ if request.messages.is_empty() => Err("the request has no messages: add one".into()),
        _ if request.max_output_tokens == Some(0) => Err("`max_output_tokens` must be at least 1".into()),
        _ if request.temperature.is_some_and(|it| !(0.0..f64::INFINITY).contains(&it)) => {
            Err("`temperature` must be a number, 0 or more".into())
        }
        ToolChoice::Required if request.tools.is_empty() => Err("a tool call is required: offer a tool".into()),
        ToolChoice::Tool(name) if !request.tools.iter().any(|tool| tool.name == *name) => {
            Err(format!("a call of `{name}` is required: add it to the request's tools"))
        }
        _ => Ok(()),
    }
}

/// A structured answer. Providers take only an object's schema, so any other is wrapped in one.
pub struct Output {
    pub schema: Value,
    pub wrapped: bool,
}

impl Output {
    fn new(schema: &Content) -> Result<Self> {
        let unfit = |problem| Error::new(ErrorKind::Config, format!("the output schema {problem}"));
        let mut schema = schema::flatten(schema).map_err(unfit)?;
        if schema["type"] == "object" && COMBINATORS.iter().all(|keyword| schema[keyword].is_null()) {
            return Ok(Self { schema, wrapped: false });
        }
        let definitions = remove(&mut schema, "$defs");
        let mut schema = json!({ "type": "object", "properties": { WRAPPER: schema }, "required": [WRAPPER] });
        if let Some(definitions) = definitions {
            schema["$defs"] = definitions;
        }
        Ok(Self { schema, wrapped: true })
    }

    /// Always sent: many servers enforce a schema without showing it to the model, and some ignore it.
    pub fn instruction(&self) -> String {
        format!("Give your final answer as JSON alone, fitting this JSON Schema: {}", self.schema)
    }

    /// The JSON that was asked for, out of any code fence and wrapper. Other text is left for the caller to refuse.
    pub fn unwrap(&self, text: String) -> String {
        let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
        let json = fenced.map_or(&*text, |inner| inner.trim_start_matches("json").trim());
        match serde_json::from_str(json) {
            Ok(Value::Object(fields)) if self.wrapped && fields.contains_key(WRAPPER) => fields[WRAPPER].to_string(),
            Ok(_) => json.into(),
            Err(_) => text,
        }
    }
}
