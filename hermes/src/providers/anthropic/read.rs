//! Reads replies of the Messages API, whole or streamed.

use std::mem;
use std::ops::ControlFlow;

use serde_json::Value;

use super::write::{CORRECTIONS, PROVIDER, is_thinking};
use crate::chat::{Delta, ProviderState, Usage};
use crate::error::{Error, Result};
use crate::providers::common::client::Format;
use crate::providers::common::correction::Correction;
use crate::providers::common::reply::{PartialCall, Reply, append, count_of, items_of, room_for_part, text_of};

#[derive(Default)]
pub struct Messages {
    blocks: Vec<Block>,
    /// Input that was neither read from the cache nor written to it.
    uncached_tokens: u64,
}

struct Block {
    index: Option<u64>,
    fields: Value,
    /// A call's arguments, if they were streamed.
    partial_json: String,
}

impl Format for Messages {
    const PATH: &str = "messages";
    const CORRECTIONS: &[Correction] = CORRECTIONS;

    fn read_whole(&mut self, message: &Value, reply: &mut Reply) -> Result<bool> {
        reply.stop(&message["stop_reason"])?;
        self.count(&message["usage"], reply);
        items_of(&message["content"]).iter().try_for_each(|block| self.start_block(None, block, reply))?;
        Ok(message["content"].is_array())
    }

    fn read_event(&mut self, event: &Value, reply: &mut Reply) -> Result<ControlFlow<()>> {
        let index = event["index"].as_u64();
        match text_of(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"], reply),
            "content_block_start" => self.start_block(index, &event["content_block"], reply)?,
            "content_block_delta" => self.add_to_block(index, &event["delta"], reply)?,
            "message_delta" => {
                reply.stop(&event["delta"]["stop_reason"])?;
                self.count(&event["usage"], reply);
            }
            "message_stop" => return Ok(ControlFlow::Break(())),
            // The API adds kinds of event without a new version.
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Thinking stays with what follows it, the text or a call, so that it goes back in the same place.
    fn finish(self, reply: &mut Reply) {
        let kept = |thoughts: Vec<Value>| {
            (!thoughts.is_empty())
                .then(|| ProviderState { provider: PROVIDER.into(), data: Value::from(thoughts).into() })
        };
        let (mut before_text, mut pending) = (Vec::new(), Vec::new());
        for Block { fields, partial_json, .. } in self.blocks {
            if is_thinking(&fields) {
                pending.push(fields);
            } else if fields["type"] == "tool_use" {
                reply.calls.push(PartialCall {
                    id: text_of(&fields["id"]).into(),
                    name: text_of(&fields["name"]).into(),
                    arguments: if partial_json.is_empty() { fields["input"].to_string() } else { partial_json },
                    state: kept(mem::take(&mut pending)),
                });
            } else if reply.calls.is_empty() {
                before_text.append(&mut pending);
            }
        }
        before_text.append(&mut pending);
        reply.state = kept(before_text);
    }
}

impl Messages {
    fn start_block(&mut self, index: Option<u64>, block: &Value, reply: &mut Reply) -> Result<()> {
        room_for_part(self.blocks.len())?;
        reply.add_text(text_of(&block["text"]));
        reply.emit(Delta::Reasoning(text_of(&block["thinking"])));
        if block.is_object() {
            self.blocks.push(Block { index, fields: block.clone(), partial_json: String::new() });
        }
        Ok(())
    }

    fn add_to_block(&mut self, index: Option<u64>, delta: &Value, reply: &mut Reply) -> Result<()> {
        let block = self.blocks.iter_mut().rfind(|block| block.index == index);
        match (text_of(&delta["type"]), block) {
            ("text_delta", _) => reply.add_text(text_of(&delta["text"])),
            (_, None) => return Err(Error::transient("the stream added to a block that it had not started")),
            ("input_json_delta", Some(block)) => block.partial_json.push_str(text_of(&delta["partial_json"])),
            ("signature_delta", Some(block)) => append(&mut block.fields["signature"], &delta["signature"]),
            ("thinking_delta", Some(block)) => {
                reply.emit(Delta::Reasoning(text_of(&delta["thinking"])));
                append(&mut block.fields["thinking"], &delta["thinking"]);
            }
            _ => {}
        }
        Ok(())
    }

    /// This API counts cached input apart from the rest.
    fn count(&mut self, usage: &Value, reply: &mut Reply) {
        let so_far = reply.usage.unwrap_or_default();
        self.uncached_tokens = self.uncached_tokens.max(count_of(&usage["input_tokens"]));
        let cached_tokens = so_far.cached_tokens.max(count_of(&usage["cache_read_input_tokens"]));
        let cache_write_tokens = so_far.cache_write_tokens.max(count_of(&usage["cache_creation_input_tokens"]));
        let input_tokens = self.uncached_tokens.saturating_add(cached_tokens).saturating_add(cache_write_tokens);
        let output_tokens = count_of(&usage["output_tokens"]);
        reply.count(Usage { input_tokens, output_tokens, cached_tokens, cache_write_tokens });
    }
}
