//! A reply as it is put together, whether from one body or from a stream.

use foldhash::HashSet;
use serde_json::Value;

use super::plan::Plan;
use crate::chat::{ChatResponse, Delta, FinishReason, ProviderState, ToolCall, Turn, Usage};
use crate::error::{Error, ErrorKind, Result};
use crate::id::Id;
use crate::model_trait::DeltaSink;

const MAX_PARTS: usize = 1_024;

pub struct Reply<'a> {
    plan: &'a Plan<'a>,
    deltas: Option<DeltaSink<'a>>,
    text: String,
    pub calls: Vec<PartialCall>,
    pub state: Option<ProviderState>,
    pub finish_reason: Option<FinishReason>,
    pub usage: Option<Usage>,
}

/// A tool call as the provider wrote it.
#[derive(Default)]
pub struct PartialCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
    pub state: Option<ProviderState>,
}

impl<'a> Reply<'a> {
    pub fn new(plan: &'a Plan<'a>, deltas: Option<DeltaSink<'a>>) -> Self {
        Self { plan, deltas, text: String::new(), calls: Vec::new(), state: None, finish_reason: None, usage: None }
    }

    pub fn add_text(&mut self, text: &str) {
        self.text.push_str(text);
        if !self.is_wrapped() {
            self.emit(Delta::Text(text));
        }
    }

    pub fn emit(&self, delta: Delta) {
        let (Delta::Text(text) | Delta::Reasoning(text)) = delta;
        if let Some(deltas) = self.deltas.filter(|_| !text.is_empty()) {
            deltas(delta);
        }
    }

    /// Streams report running totals, and not every field each time.
    pub fn count(&mut self, usage: Usage) {
        let so_far = self.usage.unwrap_or_default();
        self.usage = Some(Usage {
            input_tokens: so_far.input_tokens.max(usage.input_tokens),
            output_tokens: so_far.output_tokens.max(usage.output_tokens),
            cached_tokens: so_far.cached_tokens.max(usage.cached_tokens),
            cache_write_tokens: so_far.cache_write_tokens.max(usage.cache_write_tokens),
        })
        // No call is free, so a server that reports only zeros does not know.
        .filter(|usage| usage.total_tokens() > 0);
    }

    pub fn stop(&mut self, reason: &Value) -> Result<()> {
        self.finish_reason = Some(match text_of(reason) {
            "" => return Ok(()),
            "stop" | "end_turn" | "stop_sequence" => FinishReason::Stop,
            "tool_calls" | "tool_use" | "function_call" => FinishReason::ToolCalls,
            "length" | "max_tokens" | "model_length" | "model_context_window_exceeded" => FinishReason::Length,
            "content_filter" | "refusal" => FinishReason::Refusal,
            failed @ ("error" | "abort" | "insufficient_system_resource") => {
                return Err(Error::transient(format!("the provider gave up on the reply, with the reason `{failed}`")));
            }
            other => FinishReason::Other(other.into()),
        });
        Ok(())
    }

    pub fn into_response(mut self) -> ChatResponse {
        let mut text = std::mem::take(&mut self.text);
        if let Some(output) = self.plan.output.as_ref().filter(|_| self.calls.is_empty()) {
            text = output.unwrap(text);
        }
        if self.is_wrapped() {
            self.emit(Delta::Text(&text));
        }
        // Some servers label a reply that was cut in the middle of its calls as a finished one.
        let at_cap = self.usage.is_some_and(|usage| usage.output_tokens >= self.plan.output_cap.into());
        let calls_cut = at_cap && !self.calls.is_empty();
        let mut ids = HashSet::default();
        let tool_calls = self.calls.into_iter().map(|call| {
            let usable = !call.id.is_empty() && ids.insert(call.id.clone());
            let id = if usable { call.id } else { format!("call_{}", Id::generate()) };
            ToolCall { state: call.state, ..ToolCall::parse(id, self.plan.names.original(&call.name), &call.arguments) }
        });
        let mut response =
            ChatResponse::new(Turn::Assistant { text, tool_calls: tool_calls.collect(), state: self.state }.into());
        if let Some(reason) = self.finish_reason {
            response = response.finish_reason(reason);
        }
        ChatResponse { usage: self.usage, cut: response.cut || calls_cut, ..response }
    }

    /// Such text is held back until its wrapper is off.
    fn is_wrapped(&self) -> bool {
        self.plan.output.as_ref().is_some_and(|output| output.wrapped)
    }
}

/// Refuses one more call or block after `count` of them, since each fragment is matched against them all.
pub fn room_for_part(count: usize) -> Result<()> {
    match count < MAX_PARTS {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Limit, format!("a reply is over the limit of {MAX_PARTS} calls or blocks"))),
    }
}

/// The string, or an empty one.
pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The list's items, or none.
pub fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The whole number, or zero.
pub fn count_of(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// Adds a streamed piece to a field: text and lists grow, and anything else is replaced.
pub fn append(field: &mut Value, piece: &Value) {
    match (field, piece) {
        (_, Value::Null) => {}
        (Value::String(text), Value::String(more)) => text.push_str(more),
        (Value::Array(items), Value::Array(more)) => items.extend_from_slice(more),
        (field, piece) => *field = piece.clone(),
    }
}
