//! A tool's card.

use serde::Serialize;
use serde_json::Value;

use crate::id::Name;
use crate::policy::Policy;

/// A tool's name, arguments and behaviour. It is read once, when the tool is registered.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ToolCard {
    /// The name that it is called by.
    pub name: Name,
    /// What it does, for people and models.
    pub description: String,
    /// The JSON Schema of its arguments, which are an object.
    pub input_schema: Value,
    /// The JSON Schema of its output, if known.
    pub output_schema: Option<Value>,
    /// Whether calling it twice does no more than calling it once.
    pub idempotent: bool,
    /// Whether each call takes a thread.
    pub blocking: bool,
    /// Its own timeout, retries and concurrency limit.
    pub policy: Policy,
}

impl ToolCard {
    /// The card of a tool that has effects, so is never repeated unasked.
    pub fn new(name: impl Into<Name>, description: impl Into<String>, input_schema: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            input_schema,
            output_schema: None,
            idempotent: false,
            blocking: false,
            policy: Policy::default(),
        }
    }

    /// Says that the tool is safe to repeat.
    pub fn idempotent(self) -> Self {
        Self { idempotent: true, ..self }
    }

    /// Sets the JSON Schema of its output.
    pub fn output_schema(self, schema: Value) -> Self {
        Self { output_schema: Some(schema), ..self }
    }

    /// Sets its own timeout, retries and concurrency limit.
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }
}
