//! Writes a chat completion request.

use serde_json::{Value, json};

use crate::chat::{ProviderState, ToolCall, ToolChoice, Turn, fence};
use crate::error::Result;
use crate::providers::common::client::Client;
use crate::providers::common::correction::{Correction, NOT_TAKEN, items_mut, remove};
use crate::providers::common::plan::{Output, Plan};
use crate::providers::common::reply::text_of;
use crate::providers::common::strict::StrictRules;

pub const PROVIDER: &str = "openai";

/// The fields of a message or a call that servers want back.
pub const STATE_FIELDS: &[&str] = &["reasoning_content", "reasoning", "reasoning_details", "extra_content"];

const CAP_FIELDS: &[&str] = &["max_tokens", "max_completion_tokens"];

const STRICT: StrictRules = StrictRules {
    checks: &["minimum", "maximum", "multipleOf", "minLength", "maxLength", "pattern", "minItems", "maxItems"],
    all_required: true,
};

pub const CORRECTIONS: &[Correction] = &[
    Correction::NO_TEMPERATURE,
    Correction { when: [CAP_FIELDS, NOT_TAKEN], lasting: true, apply: rename_cap },
    Correction { when: [&["stream_options"], NOT_TAKEN], lasting: true, apply: |it| _ = remove(it, "stream_options") },
    // The prompt still holds the schema.
    Correction {
        when: [&["response_format", "json_schema", "response mime type"], &[""]],
        lasting: false,
        apply: |body| _ = remove(body, "response_format"),
    },
    // A conversation may have begun on another compatible server.
    Correction { when: [&["reasoning", "extra_content"], NOT_TAKEN], lasting: false, apply: remove_state },
];

/// Whether this is one of OpenAI's reasoning models: the `o` series, or GPT-5 and later.
pub fn reasons(model: &str) -> bool {
    let model = model.rsplit('/').next().unwrap_or_default();
    let model = model.strip_prefix("ft:").unwrap_or(model);
    matches!(model.as_bytes(), [b'o', b'1'..=b'9', ..] | [b'g', b'p', b't', b'-', b'5'..=b'9', ..])
}

pub fn body(client: &Client, plan: &Plan, stream: bool) -> Result<Value> {
    let request = plan.request;
    let host = client.endpoint.base.host_str().unwrap_or_default();
    let reasons = reasons(&client.model);
    let from_openai = reasons || host.ends_with(".openai.com") || host.ends_with(".openai.azure.com");
    // Other servers may ignore the newer name, and then nothing would cap the reply.
    let newer_name = from_openai && !client.extra_body.get("max_tokens").is_some_and(Value::is_u64);
    let mut body = json!({ CAP_FIELDS[usize::from(newer_name)]: plan.output_cap });
    body["messages"] = messages(plan).into();
    if let Some(temperature) = request.temperature.filter(|_| !reasons) {
        body["temperature"] = temperature.into();
    }
    if stream {
        body["stream_options"] = json!({ "include_usage": true });
    }
    if !request.tools.is_empty() {
        let tools = plan.tools("parameters")?.into_iter();
        body["tools"] = tools.map(|tool| json!({ "type": "function", "function": tool })).collect();
        match &request.tool_choice {
            ToolChoice::Auto => {}
            ToolChoice::None => body["tool_choice"] = "none".into(),
            ToolChoice::Required => body["tool_choice"] = "required".into(),
            ToolChoice::Tool(name) => {
                body["tool_choice"] = json!({ "type": "function", "function": { "name": plan.names.sent(name) } });
            }
        }
    }
    // Other servers hold the whole reply to the schema, so that no tool could be called.
    let may_enforce = from_openai || request.tools.is_empty() || request.tool_choice == ToolChoice::None;
    if let Some(output) = plan.output.as_ref().filter(|_| may_enforce) {
        let json_mode_only = host.ends_with(".deepseek.com");
        body["response_format"] = if json_mode_only { json!({ "type": "json_object" }) } else { schema_format(output) };
    }
    Ok(body)
}

fn schema_format(output: &Output) -> Value {
    let strict = STRICT.narrow(&output.schema);
    let schema = strict.as_ref().unwrap_or(&output.schema);
    json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": schema, "strict": strict.is_some() } })
}

fn messages(plan: &Plan) -> Vec<Value> {
    let mut messages: Vec<_> = plan.request.messages.iter().map(|it| message(plan, it.turn())).collect();
    if let Some(instruction) = plan.output.as_ref().map(Output::instruction) {
        // Many chat templates take only one system message.
        match messages.first_mut().filter(|first| first["role"] == "system") {
            Some(first) => first["content"] = format!("{}\n\n{instruction}", text_of(&first["content"])).into(),
            None => messages.insert(0, json!({ "role": "system", "content": instruction })),
        }
    }
    messages
}

fn message(plan: &Plan, turn: &Turn) -> Value {
    match turn {
        Turn::System { text } => json!({ "role": "system", "content": text }),
        Turn::User { text, images } if images.is_empty() => json!({ "role": "user", "content": text }),
        Turn::User { text, images } => {
            let text = (!text.is_empty()).then(|| json!({ "type": "text", "text": text }));
            let images = images.iter().map(|it| json!({ "type": "image_url", "image_url": { "url": it.as_url() } }));
            json!({ "role": "user", "content": text.into_iter().chain(images).collect::<Value>() })
        }
        Turn::Assistant { text, tool_calls, state } => {
            let content = (!text.is_empty() || tool_calls.is_empty()).then_some(text);
            let mut message = json!({ "role": "assistant", "content": content });
            if !tool_calls.is_empty() {
                message["tool_calls"] = tool_calls.iter().map(|call| tool_call(plan, call)).collect();
            }
            with_state(message, state.as_ref())
        }
        Turn::Tool { call_id, text, is_error } => {
            // This format has no flag for it.
            let label = if *is_error { "Error: " } else { "" };
            json!({ "role": "tool", "tool_call_id": call_id, "content": format!("{label}{}", fence(text)) })
        }
    }
}

fn tool_call(plan: &Plan, call: &ToolCall) -> Value {
    let function = json!({ "name": plan.names.sent(&call.name), "arguments": call.arguments.to_string() });
    with_state(json!({ "id": call.id, "type": "function", "function": function }), call.state.as_ref())
}

fn with_state(mut object: Value, state: Option<&ProviderState>) -> Value {
    for (field, value) in state.and_then(|state| state.data_for(PROVIDER)?.as_object()).into_iter().flatten() {
        object[field] = value.clone();
    }
    object
}

fn rename_cap(body: &mut Value) {
    let sent = usize::from(body.get(CAP_FIELDS[0]).is_none());
    body[CAP_FIELDS[1 - sent]] = remove(body, CAP_FIELDS[sent]).unwrap_or_default();
}

fn remove_state(body: &mut Value) {
    let strip = |object: &mut Value| STATE_FIELDS.iter().for_each(|field| _ = remove(object, field));
    for message in items_mut(body, "messages") {
        strip(message);
        items_mut(message, "tool_calls").for_each(strip);
    }
}
