//! One message of a conversation.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::estimate::{FRAMING, IMAGE, estimate_tokens};
use super::fence::FENCE_TOKENS;
use super::image::Image;
use super::tool::{ProviderState, ToolCall};
use crate::id::{Name, mix};

/// An immutable [`Turn`] that is free to clone and knows its size in tokens.
#[derive(Clone, PartialEq)]
pub struct Message(Arc<Shared>);

#[derive(PartialEq)]
struct Shared {
    turn: Turn,
    tokens: u64,
    digest: u128,
}

/// Who speaks in a [`Message`], and what they say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Turn {
    /// Instructions for the model.
    System {
        /// The instructions.
        text: String,
    },
    /// What the model is asked.
    User {
        /// The words.
        text: String,
        /// Images that go with them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    /// What the model said.
    Assistant {
        /// Its words, which may be none.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        text: String,
        /// The tools that it calls. Each needs a result before the model's next turn.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ToolCall>,
        /// What the provider wants back with this message.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        state: Option<ProviderState>,
    },
    /// The result of a tool call.
    Tool {
        /// The id of the call that this answers.
        call_id: Name,
        /// The result, or what went wrong.
        text: String,
        /// Whether the call failed.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
}

impl Message {
    /// Instructions for the model.
    pub fn system(text: impl Into<String>) -> Self {
        Turn::System { text: text.into() }.into()
    }

    /// What the model is asked.
    pub fn user(text: impl Into<String>) -> Self {
        Self::user_with_images(text, [])
    }

    /// What the model is asked, with images to look at.
    pub fn user_with_images(text: impl Into<String>, images: impl IntoIterator<Item = Image>) -> Self {
        Turn::User { text: text.into(), images: images.into_iter().collect() }.into()
    }

    /// A model's answer in words.
    pub fn assistant(text: impl Into<String>) -> Self {
        Turn::Assistant { text: text.into(), tool_calls: Vec::new(), state: None }.into()
    }

    /// A model's turn that only calls tools.
    pub fn calling(calls: impl IntoIterator<Item = ToolCall>) -> Self {
        Turn::Assistant { text: String::new(), tool_calls: calls.into_iter().collect(), state: None }.into()
    }

    /// What a tool gave.
    pub fn tool_result(call_id: impl Into<Name>, text: impl Into<String>) -> Self {
        Turn::Tool { call_id: call_id.into(), text: text.into(), is_error: false }.into()
    }

    /// Why a tool call failed.
    pub fn tool_error(call_id: impl Into<Name>, text: impl Into<String>) -> Self {
        Turn::Tool { call_id: call_id.into(), text: text.into(), is_error: true }.into()
    }

    /// Who speaks, and all that they say.
    pub fn turn(&self) -> &Turn {
        &self.0.turn
    }

    /// The message's words.
    pub fn text(&self) -> &str {
        let (Turn::System { text } | Turn::User { text, .. } | Turn::Assistant { text, .. } | Turn::Tool { text, .. }) =
            self.turn();
        text
    }

    /// The tools that the message calls. Only a model's message has any.
    pub fn tool_calls(&self) -> &[ToolCall] {
        match self.turn() {
            Turn::Assistant { tool_calls, .. } => tool_calls,
            _ => &[],
        }
    }

    /// About how many tokens the message takes, leaning high. It was worked out when the message was made.
    pub fn estimated_tokens(&self) -> u64 {
        self.0.tokens
    }

    pub(super) fn digest(&self) -> u128 {
        self.0.digest
    }
}

/// Stored runs depend on this never changing.
fn digest(turn: &Turn) -> u128 {
    match turn {
        Turn::System { text } => mix(1, text.as_bytes()),
        Turn::User { text, images } => {
            images.iter().fold(mix(2, text.as_bytes()), |state, image| mix(state, image.as_url().as_bytes()))
        }
        Turn::Assistant { text, tool_calls, .. } => tool_calls.iter().fold(mix(3, text.as_bytes()), |state, call| {
            mix(mix(mix(state, call.id.as_bytes()), call.name.as_bytes()), &call.arguments.digest().to_le_bytes())
        }),
        Turn::Tool { call_id, text, is_error } => {
            mix(mix(4 + u128::from(*is_error), call_id.as_bytes()), text.as_bytes())
        }
    }
}

impl From<Turn> for Message {
    fn from(turn: Turn) -> Self {
        let tokens = match &turn {
            Turn::System { text } => estimate_tokens(text),
            Turn::User { text, images } => estimate_tokens(text) + IMAGE * images.len() as u64,
            Turn::Assistant { text, tool_calls, state } => {
                let calls: u64 = tool_calls.iter().map(ToolCall::estimated_tokens).sum();
                estimate_tokens(text) + calls + state.as_ref().map_or(0, ProviderState::estimated_tokens)
            }
            Turn::Tool { text, .. } => FRAMING + FENCE_TOKENS + estimate_tokens(text),
        };
        Self(Arc::new(Shared { digest: digest(&turn), turn, tokens: FRAMING + tokens }))
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.turn().fmt(f)
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.turn().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Turn::deserialize(deserializer).map(Self::from)
    }
}
