//! One request to a model.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::estimate::{FRAMING, SCHEMA_INSTRUCTION, json_tokens};
use super::message::Message;
use super::tool::ToolSpec;
use crate::content::Content;
use crate::id::Name;

/// A conversation so far, and how the model should go on with it. Cloning it copies no text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ChatRequest {
    /// The conversation, oldest first.
    pub messages: Vec<Message>,
    /// The tools on offer.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub tools: Arc<[ToolSpec]>,
    /// Whether the model may, must or must not call them.
    #[serde(skip_serializing_if = "ToolChoice::is_auto")]
    pub tool_choice: ToolChoice,
    /// If set, the text of an answer should be JSON that fits this schema. The caller checks that it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Content>,
    /// How freely to sample. It is left out for models that refuse it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// The longest reply wanted. If unset, the model's own default applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output_tokens: Option<u32>,
}

impl ChatRequest {
    /// A request with no tools and no settings.
    pub fn new(messages: impl Into<Vec<Message>>) -> Self {
        Self { messages: messages.into(), ..Self::default() }
    }

    /// Offers tools.
    pub fn tools(self, tools: impl Into<Arc<[ToolSpec]>>) -> Self {
        Self { tools: tools.into(), ..self }
    }

    /// Says whether the model may, must or must not call a tool.
    pub fn tool_choice(self, tool_choice: ToolChoice) -> Self {
        Self { tool_choice, ..self }
    }

    /// Asks for an answer in JSON that fits `schema`.
    pub fn output_schema(self, schema: impl Into<Content>) -> Self {
        Self { output_schema: Some(schema.into()), ..self }
    }

    /// Sets how freely to sample.
    pub fn temperature(self, temperature: f64) -> Self {
        Self { temperature: Some(temperature), ..self }
    }

    /// Caps the reply.
    pub fn max_output_tokens(self, tokens: u32) -> Self {
        Self { max_output_tokens: Some(tokens), ..self }
    }

    /// About how many input tokens the request takes, leaning high. No text is read to find out.
    pub fn estimated_tokens(&self) -> u64 {
        let messages: u64 = self.messages.iter().map(Message::estimated_tokens).sum();
        let tools: u64 = self.tools.iter().map(ToolSpec::estimated_tokens).sum();
        FRAMING
            + messages
            + tools
            + self.output_schema.as_ref().map_or(0, |schema| SCHEMA_INSTRUCTION + json_tokens(schema))
    }
}

/// Whether a model may call tools.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It must answer in words. Keep the tools in the request, so that earlier calls still make sense to it.
    None,
    /// It must call some tool.
    Required,
    /// It must call this tool.
    Tool(Name),
}

impl ToolChoice {
    fn is_auto(&self) -> bool {
        *self == Self::Auto
    }
}
