//! Tools as a model sees them, and the calls that it makes.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::estimate::{FRAMING, estimate_tokens, json_tokens};
use crate::content::Content;
use crate::id::Name;

/// A tool that a model may call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// Its name in hermes. An adapter changes it on the wire if it must, and changes it back.
    pub name: Name,
    /// What it does.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The JSON Schema of its arguments, which are an object.
    pub input_schema: Content,
}

impl ToolSpec {
    /// Describes a tool.
    pub fn new(name: impl Into<Name>, description: impl Into<String>, input_schema: impl Into<Content>) -> Self {
        Self { name: name.into(), description: description.into(), input_schema: input_schema.into() }
    }

    /// About how many tokens offering the tool takes, leaning high.
    pub fn estimated_tokens(&self) -> u64 {
        // By length alone, since this is asked on every turn. Two bytes a token covers Chinese.
        FRAMING + (self.name.len() + self.description.len()).div_ceil(2) as u64 + json_tokens(&self.input_schema)
    }
}

/// A model's request to call a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: Name,
    /// The tool's name in hermes.
    pub name: Name,
    /// The arguments. They are `{}` if the call is [`malformed`](Self::malformed), so a history stays valid.
    pub arguments: Content,
    /// What the model wrote, if that was not a JSON object. Such a call must not be run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub malformed: Option<String>,
    /// What the provider wants back with this call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<ProviderState>,
}

impl ToolCall {
    /// A call with the given arguments.
    pub fn new(id: impl Into<Name>, name: impl Into<Name>, arguments: impl Into<Content>) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into(), malformed: None, state: None }
    }

    /// A call whose arguments a model wrote as text. Nothing, or `null`, reads as `{}`; bad text is not repaired.
    pub fn parse(id: impl Into<Name>, name: impl Into<Name>, arguments: &str) -> Self {
        let none = || Value::Object(Map::new());
        if matches!(arguments.trim(), "" | "null") {
            return Self::new(id, name, none());
        }
        match serde_json::from_str::<Content>(arguments) {
            Ok(parsed) if parsed.is_object() && parsed.check(usize::MAX).is_ok() => Self::new(id, name, parsed),
            _ => Self { malformed: Some(arguments.into()), ..Self::new(id, name, none()) },
        }
    }

    pub(super) fn estimated_tokens(&self) -> u64 {
        let state = self.state.as_ref().map_or(0, ProviderState::estimated_tokens);
        2 * FRAMING + estimate_tokens(&self.name) + json_tokens(&self.arguments) + state
    }
}

/// Something that a provider gave and wants back unchanged, such as signed reasoning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProviderState {
    /// The kind of provider, such as `openai` or `anthropic`. No other kind is sent the data.
    pub provider: Name,
    /// Whatever that kind's adapter chose to keep.
    pub data: Content,
}

impl ProviderState {
    /// The data, if it is meant for `provider`.
    pub fn data_for(&self, provider: &str) -> Option<&Value> {
        (self.provider == provider).then_some(&*self.data)
    }

    pub(super) fn estimated_tokens(&self) -> u64 {
        json_tokens(&self.data)
    }
}
