//! The Messages API.

use hermes::chat::*;
use hermes::model::{Anthropic, Model};
use serde_json::{Value, json};

use super::server::{Reply, Server, after_restart, ask, stream, tool};

fn thoughtful_content() -> Value {
    json!([
        { "type": "thinking", "thinking": "Hm, 茶.", "signature": "s1" },
        { "type": "text", "text": "Looking." },
        { "type": "tool_use", "id": "x", "name": "a", "input": { "n": 1 } },
        { "type": "redacted_thinking", "data": "s2" },
        { "type": "tool_use", "id": "y", "name": "b", "input": {} },
    ])
}

fn thoughtful_reply() -> Reply {
    let usage = json!({
        "input_tokens": 3, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20, "output_tokens": 9,
    });
    Reply::json(200, json!({ "content": thoughtful_content(), "stop_reason": "tool_use", "usage": usage }))
}

fn thoughtful_stream() -> Reply {
    let start = |index: u8, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let delta = |index: u8, kind: &str, field: &str, piece: &str| json!({ "type": "content_block_delta", "index": index, "delta": { "type": kind, field: piece } });
    let usage = json!({
        "input_tokens": 3, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20, "output_tokens": 1,
    });
    Reply::events([
        json!({ "type": "message_start", "message": { "usage": usage } }),
        start(0, json!({ "type": "thinking", "thinking": "" })),
        delta(0, "thinking_delta", "thinking", "Hm, "),
        delta(0, "thinking_delta", "thinking", "茶."),
        delta(0, "signature_delta", "signature", "s1"),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "ping" }),
        start(1, json!({ "type": "text", "text": "" })),
        delta(1, "text_delta", "text", "Look"),
        delta(1, "text_delta", "text", "ing."),
        start(2, json!({ "type": "tool_use", "id": "x", "name": "a", "input": {} })),
        delta(2, "input_json_delta", "partial_json", r#"{"n""#),
        delta(2, "input_json_delta", "partial_json", ":1}"),
        start(3, json!({ "type": "redacted_thinking", "data": "s2" })),
        start(4, json!({ "type": "tool_use", "id": "y", "name": "b", "input": {} })),
        delta(4, "input_json_delta", "partial_json", ""),
        json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 9 } }),
        json!({ "type": "message_stop" }),
    ])
}

#[tokio::test]
async fn a_request_is_written_in_the_providers_format() {
    let server = Server::replying([Reply::text("ok")]).await;
    let images = [Image::bytes("image/png", b"png"), Image::url("https://example.com/a.png")];
    let request = ChatRequest::new([
        Message::system("Be brief."),
        Message::user_with_images("What is this?", images),
        Message::assistant(" "),
        Message::calling(["x", "y"].map(|id| ToolCall::new(id, "look", json!({})))),
        Message::tool_result("x", "a cup"),
        Message::tool_error("y", "too dark"),
    ]);
    let request = request.tools([tool("look")]).tool_choice(ToolChoice::None).temperature(0.2).max_output_tokens(50);

    server.anthropic().chat(&request, None).await.unwrap();

    let cached = json!({ "type": "ephemeral" });
    let expected = json!({
        "model": "small", "max_tokens": 50, "temperature": 0.2, "tool_choice": { "type": "none" },
        "tools": [{ "name": "look", "input_schema": { "type": "object", "properties": {} } }],
        "system": [{ "type": "text", "text": "Be brief.", "cache_control": cached }],
        "messages": [
            { "role": "user", "content": [
                { "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": "cG5n" } },
                { "type": "image", "source": { "type": "url", "url": "https://example.com/a.png" } },
                { "type": "text", "text": "What is this?" },
            ] },
            { "role": "assistant", "content": [
                { "type": "tool_use", "id": "x", "name": "look", "input": {} },
                { "type": "tool_use", "id": "y", "name": "look", "input": {} },
            ] },
            { "role": "user", "content": [
                { "type": "tool_result", "tool_use_id": "x", "content": hermes::chat::fence("a cup"), "is_error": false },
                { "type": "tool_result", "tool_use_id": "y", "content": hermes::chat::fence("too dark"), "is_error": true,
                  "cache_control": cached },
            ] },
        ],
    });
    assert_eq!(server.last_body(), expected);

    server.anthropic().prompt_caching(false).chat(&request, None).await.unwrap();
    assert!(!server.last_body().to_string().contains("cache_control"));
}

#[tokio::test]
async fn a_stream_gives_what_a_whole_reply_gives() {
    let server = Server::replying([thoughtful_reply(), thoughtful_stream().byte_by_byte()]).await;
    let whole = server.anthropic().chat(&ask("go"), None).await.unwrap();
    let (streamed, seen) = stream(&server.anthropic(), &ask("go")).await.unwrap();

    assert_eq!(streamed, whole);
    assert_eq!((seen.text, &*seen.reasoning), (vec!["Look".into(), "ing.".into()], "Hm, 茶."));
    assert_eq!(whole.finish_reason, FinishReason::ToolCalls);
    assert_eq!(whole.usage, Some(Usage { cached_tokens: 100, cache_write_tokens: 20, ..Usage::new(123, 9) }));
}

#[tokio::test]
async fn thinking_goes_back_unchanged_and_in_place_but_not_to_openai() {
    let server = Server::replying([thoughtful_reply(), Reply::text("ok")]).await;
    let next = after_restart(&server.anthropic().chat(&ask("go"), None).await.unwrap());

    server.anthropic().chat(&next, None).await.unwrap();
    assert_eq!(server.last_body()["messages"][1]["content"], thoughtful_content());
    server.openai().chat(&next, None).await.unwrap();
    assert!(!server.last_body().to_string().contains("thinking"));
}

#[tokio::test]
async fn thinking_that_an_edited_history_voids_is_left_out_of_that_request_only() {
    let refusal = Reply::error(400, "messages.1.content.0: Invalid `signature` in `thinking` block.");
    let server = Server::replying([thoughtful_reply(), refusal, Reply::text("ok")]).await;
    let model = server.anthropic();
    let next = after_restart(&model.chat(&ask("go"), None).await.unwrap());

    model.chat(&next, None).await.unwrap();
    assert!(!server.last_body().to_string().contains("thinking"));
    model.chat(&next, None).await.unwrap();
    assert_eq!(server.last_body()["messages"][1]["content"], thoughtful_content());
}

#[tokio::test]
async fn a_thinking_budget_is_added_to_the_cap_that_budgets_reserve() {
    let server = Server::replying([Reply::text("ok")]).await;
    let (model, request) = (server.anthropic().thinking_budget(2_000), ask("go").max_output_tokens(100));
    model.chat(&request, None).await.unwrap();
    let body = server.last_body();
    assert_eq!(body["thinking"], json!({ "type": "enabled", "budget_tokens": 2_000 }));
    assert_eq!((&body["max_tokens"], model.output_cap(&request)), (&json!(2_100), 2_100));
}

#[tokio::test]
async fn temperature_is_left_out_for_newer_models_and_while_thinking() {
    let server = Server::replying([Reply::text("ok")]).await;
    let named = |name| Anthropic::new(&server.url, name).unwrap();
    let models = [
        (named("claude-sonnet-4-20250514"), true),
        (named("claude-sonnet-4-6"), true),
        (named("claude-sonnet-4-6").thinking(), false),
        (named("claude-opus-4-7"), false),
        (named("claude-sonnet-5"), false),
    ];
    for (model, sent) in models {
        model.chat(&ask("go").temperature(0.2), None).await.unwrap();
        assert_eq!(server.last_body().get("temperature").is_some(), sent, "{model:?}");
    }
}

#[tokio::test]
async fn another_providers_call_id_is_made_to_fit_on_both_sides() {
    let server = Server::replying([Reply::text("ok")]).await;
    let response = ChatResponse::new(Message::calling([ToolCall::new("functions.a:0", "a", json!({}))]));
    server.anthropic().chat(&after_restart(&response), None).await.unwrap();
    let messages = &server.last_body()["messages"];
    let id = messages[1]["content"][0]["id"].as_str().unwrap();
    assert!(!id.contains(['.', ':']), "{id}");
    assert_eq!(messages[2]["content"][0]["tool_use_id"], id);
}

#[tokio::test]
async fn a_reply_at_the_cap_is_cut() {
    let body = json!({ "content": [{ "type": "text", "text": "so f" }], "stop_reason": "max_tokens" });
    let server = Server::replying([Reply::json(200, body)]).await;
    assert!(server.anthropic().chat(&ask("go"), None).await.unwrap().cut);
}
