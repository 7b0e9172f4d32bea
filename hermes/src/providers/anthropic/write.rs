//! Writes a request to the Messages API.

use serde_json::{Value, json};

use crate::chat::{Image, ProviderState, ToolChoice, Turn, fence};
use crate::error::Result;
use crate::providers::common::correction::{Correction, items_mut, remove};
use crate::providers::common::names::call_id;
use crate::providers::common::plan::{Output, Plan};
use crate::providers::common::reply::items_of;
use crate::providers::common::strict::StrictRules;

pub const PROVIDER: &str = "anthropic";

const STRICT: StrictRules = StrictRules { checks: &[], all_required: false };

/// The last version of Claude that takes a temperature.
const LAST_WITH_TEMPERATURE: (u32, u32) = (4, 6);

pub const CORRECTIONS: &[Correction] = &[
    Correction::NO_TEMPERATURE,
    // The prompt still holds the schema.
    Correction {
        when: [&["output_config", "output format", "schema is too complex", "compiled grammar"], &[""]],
        lasting: false,
        apply: |body| _ = remove(body, "output_config"),
    },
    // A signature covers all that came before it, so compacting a conversation voids it.
    Correction { when: [&["signature"], &["thinking"]], lasting: false, apply: remove_thinking },
];

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub thinking: Thinking,
    pub caching: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Thinking {
    Unset,
    Adaptive,
    Budget(u32),
}

pub fn may_think_unasked(model: &str) -> bool {
    claude_version(model) >= Some((5, 0))
}

/// Reads `claude-opus-4-6`, `claude-3-5-haiku-20241022` and the like. A date is no part of the version.
fn claude_version(model: &str) -> Option<(u32, u32)> {
    let parts = model.split_once("claude")?.1.split(['-', '.', '@']);
    let mut numbers = parts.filter(|part| part.len() <= 2).filter_map(|part| part.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}

pub fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

pub fn body(model: &str, options: Options, plan: &Plan) -> Result<Value> {
    let request = plan.request;
    let mut body = json!({ "max_tokens": plan.output_cap });
    let (mut system, mut turns) = conversation(plan);
    if options.caching {
        mark_for_cache(&mut system);
        // Writing to the cache costs extra, which a lone question would never earn back.
        let will_go_on = !request.tools.is_empty() || turns.len() > 1;
        if let Some((_, blocks)) = turns.last_mut().filter(|_| will_go_on) {
            mark_for_cache(blocks);
        }
    }
    if !system.is_empty() {
        body["system"] = system.into();
    }
    body["messages"] = turns.into_iter().map(|(role, blocks)| json!({ "role": role, "content": blocks })).collect();
    match (options.thinking, request.temperature) {
        (Thinking::Adaptive, _) => body["thinking"] = json!({ "type": "adaptive", "display": "summarized" }),
        (Thinking::Budget(tokens), _) => body["thinking"] = json!({ "type": "enabled", "budget_tokens": tokens }),
        (Thinking::Unset, Some(temperature)) if claude_version(model) <= Some(LAST_WITH_TEMPERATURE) => {
            body["temperature"] = temperature.into();
        }
        (Thinking::Unset, _) => {}
    }
    if !request.tools.is_empty() {
        body["tools"] = plan.tools("input_schema")?.into();
        body["tool_choice"] = match &request.tool_choice {
            ToolChoice::Auto => json!({ "type": "auto" }),
            ToolChoice::None => json!({ "type": "none" }),
            ToolChoice::Required => json!({ "type": "any" }),
            ToolChoice::Tool(name) => json!({ "type": "tool", "name": plan.names.sent(name) }),
        };
    }
    if let Some(schema) = plan.output.as_ref().and_then(|output| STRICT.narrow(&output.schema)) {
        body["output_config"] = json!({ "format": { "type": "json_schema", "schema": schema } });
    }
    Ok(body)
}

/// The system blocks, and the other blocks by role. Neighbours of one role join, as the results of one turn must.
fn conversation(plan: &Plan) -> (Vec<Value>, Vec<(&'static str, Vec<Value>)>) {
    let (mut system, mut turns) = (Vec::new(), Vec::new());
    for message in &plan.request.messages {
        let (role, blocks) = blocks(plan, message.turn());
        match turns.last_mut() {
            _ if role == "system" => system.extend(blocks),
            Some((last, before)) if *last == role => Vec::extend(before, blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push((role, blocks)),
        }
    }
    system.extend(plan.output.as_ref().map(Output::instruction).as_deref().and_then(text_block));
    (system, turns)
}

fn blocks(plan: &Plan, turn: &Turn) -> (&'static str, Vec<Value>) {
    match turn {
        Turn::System { text } => ("system", text_block(text).into_iter().collect()),
        Turn::User { text, images } => ("user", images.iter().map(image_block).chain(text_block(text)).collect()),
        Turn::Assistant { text, tool_calls, state } => {
            let mut blocks = thinking_blocks(state.as_ref()).to_vec();
            blocks.extend(text_block(text));
            for call in tool_calls {
                blocks.extend_from_slice(thinking_blocks(call.state.as_ref()));
                let (id, name) = (call_id(&call.id), plan.names.sent(&call.name));
                blocks.push(json!({ "type": "tool_use", "id": id, "name": name, "input": call.arguments }));
            }
            // The API refuses a turn that ends in thought, as one that was cut may.
            while blocks.pop_if(|block| is_thinking(block)).is_some() {}
            ("assistant", blocks)
        }
        Turn::Tool { call_id: id, text, is_error } => {
            let text = fence(text);
            let block =
                json!({ "type": "tool_result", "tool_use_id": call_id(id), "content": text, "is_error": is_error });
            ("user", vec![block])
        }
    }
}

/// The API refuses a blank one.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
}

fn image_block(image: &Image) -> Value {
    let source = match image.as_base64() {
        Some((media_type, data)) => json!({ "type": "base64", "media_type": media_type, "data": data }),
        None => json!({ "type": "url", "url": image.as_url() }),
    };
    json!({ "type": "image", "source": source })
}

fn thinking_blocks(state: Option<&ProviderState>) -> &[Value] {
    state.and_then(|state| state.data_for(PROVIDER)).map_or(&[], items_of)
}

/// The cache then holds everything up to the end of `blocks`.
fn mark_for_cache(blocks: &mut [Value]) {
    if let Some(last) = blocks.last_mut() {
        last["cache_control"] = json!({ "type": "ephemeral" });
    }
}

fn remove_thinking(body: &mut Value) {
    for blocks in items_mut(body, "messages").filter_map(|message| message["content"].as_array_mut()) {
        blocks.retain(|block| !is_thinking(block));
    }
}
