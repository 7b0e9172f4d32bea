//! What a model gives back.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

use super::message::Message;
use super::tool::ToolCall;

/// A model's whole reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChatResponse {
    /// What it said, ready to add to the conversation.
    pub message: Message,
    /// Why it says that it stopped.
    pub finish_reason: FinishReason,
    /// The tokens spent, if the provider told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Whether the reply ran into the output cap. If so, its tool calls must not be run, even those that parse.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

impl ChatResponse {
    /// A reply that ended of its own accord.
    pub fn new(message: Message) -> Self {
        let finish_reason = if message.tool_calls().is_empty() { FinishReason::Stop } else { FinishReason::ToolCalls };
        Self { message, finish_reason, usage: None, cut: false }
    }

    /// Sets why the model stopped. [`FinishReason::Length`] marks the reply as cut.
    pub fn finish_reason(self, finish_reason: FinishReason) -> Self {
        Self { cut: finish_reason == FinishReason::Length, finish_reason, ..self }
    }

    /// Sets the tokens spent.
    pub fn usage(self, usage: Usage) -> Self {
        Self { usage: Some(usage), ..self }
    }

    /// The reply's words.
    pub fn text(&self) -> &str {
        self.message.text()
    }

    /// The tools that the reply calls.
    pub fn tool_calls(&self) -> &[ToolCall] {
        self.message.tool_calls()
    }
}

/// Why a model stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FinishReason {
    /// It had finished.
    Stop,
    /// It waits for the results of tools.
    ToolCalls,
    /// It reached the output cap, or the end of its window.
    Length,
    /// It declined, or the provider's filter stopped it.
    Refusal,
    /// A reason that hermes does not know, in the provider's words.
    #[serde(untagged)]
    Other(String),
}

/// Tokens spent. Usages add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// All tokens read, those from and into the cache included.
    pub input_tokens: u64,
    /// All tokens written, reasoning included.
    pub output_tokens: u64,
    /// The part of the input that came from the provider's cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cached_tokens: u64,
    /// The part of the input that was written to the provider's cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
}

fn is_zero(tokens: &u64) -> bool {
    *tokens == 0
}

impl Usage {
    /// Usage with nothing cached.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    /// Input and output together.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

/// Saturates, since the figures come from outside.
impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cached_tokens: self.cached_tokens.saturating_add(other.cached_tokens),
            cache_write_tokens: self.cache_write_tokens.saturating_add(other.cache_write_tokens),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Add::add)
    }
}

/// A piece of a reply that is still being written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delta<'a> {
    /// More of the reply's text.
    Text(&'a str),
    /// More of the model's reasoning.
    Reasoning(&'a str),
}

/// Vectors for some texts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Embeddings {
    /// One vector for each text, in the texts' order.
    pub vectors: Vec<Vec<f32>>,
    /// The tokens spent, if the provider told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}
