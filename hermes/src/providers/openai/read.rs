//! Reads chat completions, whole or streamed, with the slips that compatible servers make.

use std::ops::ControlFlow;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::write::{CORRECTIONS, PROVIDER, STATE_FIELDS};
use crate::chat::{Delta, FinishReason, ProviderState, Usage};
use crate::error::Result;
use crate::providers::common::client::Format;
use crate::providers::common::correction::Correction;
use crate::providers::common::reply::{PartialCall, Reply, append, count_of, items_of, room_for_part, text_of};

#[derive(Default)]
pub struct Completions {
    calls: Vec<Call>,
    state: Value,
    refused: bool,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    partial: PartialCall,
    state: Value,
}

impl Format for Completions {
    const PATH: &str = "chat/completions";
    const CORRECTIONS: &[Correction] = CORRECTIONS;

    fn read_whole(&mut self, body: &Value, reply: &mut Reply) -> Result<bool> {
        let choice = &body["choices"][0];
        self.read(body, &choice["message"], reply)?;
        for call in items_of(&choice["message"]["tool_calls"]) {
            self.start_call()?.add(call);
        }
        Ok(choice["message"].is_object() || reply.finish_reason.is_some())
    }

    fn read_event(&mut self, event: &Value, reply: &mut Reply) -> Result<ControlFlow<()>> {
        let delta = &event["choices"][0]["delta"];
        self.read(event, delta, reply)?;
        for fragment in items_of(&delta["tool_calls"]) {
            match self.call_continued_by(fragment) {
                Some(position) => self.calls[position].add(fragment),
                None => self.start_call()?.add(fragment),
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(self, reply: &mut Reply) {
        let kept =
            |data: Value| (!data.is_null()).then(|| ProviderState { provider: PROVIDER.into(), data: data.into() });
        reply.calls = self.calls.into_iter().map(|it| PartialCall { state: kept(it.state), ..it.partial }).collect();
        reply.state = kept(self.state);
        if self.refused {
            reply.finish_reason = Some(FinishReason::Refusal);
        }
    }
}

impl Completions {
    /// Reads all but the calls from a message, or from a piece of one.
    fn read(&mut self, body: &Value, message: &Value, reply: &mut Reply) -> Result<()> {
        reply.stop(&body["choices"][0]["finish_reason"])?;
        reply.count(usage(&body["usage"]));
        let reasoning = message["reasoning_content"].as_str().unwrap_or(text_of(&message["reasoning"]));
        reply.emit(Delta::Reasoning(reasoning));
        keep_state(&mut self.state, message);
        reply.add_text(text_of(&message["content"]));
        items_of(&message["content"]).iter().for_each(|part| reply.add_text(text_of(&part["text"])));
        let refusal = text_of(&message["refusal"]);
        reply.add_text(refusal);
        self.refused |= !refusal.is_empty();
        Ok(())
    }

    fn start_call(&mut self) -> Result<&mut Call> {
        room_for_part(self.calls.len())?;
        Ok(self.calls.push_mut(Call::default()))
    }

    /// An id counts for more than an index, since some servers number every call 0 and some number none.
    fn call_continued_by(&self, fragment: &Value) -> Option<usize> {
        let (id, index) = (text_of(&fragment["id"]), fragment["index"].as_u64());
        let (name, arguments) = (text_of(&fragment["function"]["name"]), &fragment["function"]["arguments"]);
        let latest = |same_index: bool| {
            let matches =
                |call: &Call| (id.is_empty() || call.partial.id == id) && (!same_index || call.index == index);
            self.calls.iter().rposition(matches)
        };
        let at_index = latest(index.is_some());
        if name.is_empty() {
            return at_index.or_else(|| latest(false));
        }
        // A name opens a call, but some servers repeat it on every fragment.
        let opens_arguments = arguments.is_object() || text_of(arguments).starts_with('{');
        match at_index {
            Some(position) if id.is_empty() && opens_arguments && self.calls[position].is_complete() => None,
            Some(position) => Some(position),
            None if id.is_empty() => None,
            None => latest(false).filter(|&it| self.calls[it].partial.name == name && !self.calls[it].is_complete()),
        }
    }
}

impl Call {
    fn add(&mut self, fragment: &Value) {
        let call = &mut self.partial;
        self.index = self.index.or(fragment["index"].as_u64());
        if call.id.is_empty() {
            call.id = text_of(&fragment["id"]).into();
        }
        let name = text_of(&fragment["function"]["name"]);
        if call.name != name {
            call.name.push_str(name);
        }
        match &fragment["function"]["arguments"] {
            Value::Null => {}
            Value::String(text) => call.arguments.push_str(text),
            parsed => call.arguments.push_str(&parsed.to_string()),
        }
        keep_state(&mut self.state, fragment);
    }

    fn is_complete(&self) -> bool {
        let arguments = self.partial.arguments.trim_end();
        arguments.ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
    }
}

fn keep_state(state: &mut Value, source: &Value) {
    for field in STATE_FIELDS.iter().filter(|field| !source[field].is_null()) {
        append(&mut state[field], &source[field]);
    }
}

pub fn usage(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    let input = usage["prompt_tokens"].as_u64();
    // Gemini counts reasoning only in the total.
    let beyond_input = input.map_or(0, |input| count_of(&usage["total_tokens"]).saturating_sub(input));
    Usage {
        input_tokens: input.unwrap_or_default(),
        output_tokens: count_of(&usage["completion_tokens"]).max(beyond_input),
        cached_tokens: count_of(&details["cached_tokens"]).max(count_of(&usage["prompt_cache_hit_tokens"])),
        cache_write_tokens: count_of(&details["cache_write_tokens"]),
    }
}
