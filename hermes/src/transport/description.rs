//! What a served recipient tells its callers about itself.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::card::{ActionCard, AgentCard, Nature};
use crate::error::{Error, Result};
use crate::id::Name;

/// The part of a card that crosses a transport. As JSON, any field may be left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Description {
    /// The name that it is served under.
    pub name: Name,
    /// What it does, for people and models.
    pub description: String,
    /// The JSON Schema of its input, if known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_schema: Option<Value>,
    /// The JSON Schema of its output, if known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// Its actions, each with a name, a description and schemas.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Description>,
    /// Whether it is safe to repeat, or recognises a repeated `message_id`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub idempotent: bool,
    /// Whether it wants to hear that a request was cancelled.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cancellable: bool,
}

impl Description {
    /// The most that a transport reads of one.
    pub const MAX_BYTES: usize = 16 << 20;

    /// Reads one as a recipient wrote it.
    pub fn read(json: &[u8]) -> Result<Self> {
        serde_json::from_slice(json).map_err(|error| Error::permanent(error).context("the answer is not a card"))
    }

    /// Fills in what `card` does not declare.
    pub(super) fn complete(self, card: &mut AgentCard) {
        if card.description.is_empty() {
            card.description = self.description;
        }
        if card.actions.is_empty() && card.input_schema.is_none() && card.output_schema.is_none() {
            card.actions = self.actions.into_iter().map(Self::into_action).collect();
        }
        card.input_schema = card.input_schema.take().or(self.input_schema);
        card.output_schema = card.output_schema.take().or(self.output_schema);
        if self.idempotent {
            card.nature = Nature::Remote { idempotent: true };
        }
    }

    fn into_action(self) -> ActionCard {
        let Self { name, description, input_schema, output_schema, .. } = self;
        ActionCard { name, description, input_schema, output_schema }
    }
}
