//! The OpenAI format, with the odd replies that compatible servers give.

use hermes::ErrorKind;
use hermes::chat::*;
use hermes::model::{Model, OpenAi};
use serde_json::{Value, json};

use super::server::{Reply, Server, after_restart, ask, stream, tool};

fn fragment(id: Option<&str>, index: Option<u64>, name: Option<&str>, arguments: &str) -> Value {
    json!({ "id": id, "index": index, "function": { "name": name, "arguments": arguments } })
}

fn calling(function: Value) -> Value {
    json!({ "tool_calls": [{ "id": "x", "function": function }] })
}

async fn streamed_calls(fragments: impl IntoIterator<Item = Value>) -> Vec<ToolCall> {
    let deltas = fragments.into_iter().map(|fragment| json!({ "tool_calls": [fragment] }));
    let server = Server::replying([Reply::deltas(deltas, "tool_calls")]).await;
    stream(&server.openai(), &ask("go")).await.unwrap().0.tool_calls().to_vec()
}

#[tokio::test]
async fn a_request_is_written_in_the_providers_format() {
    let server = Server::replying([Reply::text("ok")]).await;
    let request = ChatRequest::new([
        Message::system("Be brief."),
        Message::user_with_images("What is this?", [Image::bytes("image/png", b"png")]),
        Message::calling([ToolCall::new("x", "look", json!({ "zoom": 2 }))]),
        Message::tool_error("x", "too dark"),
    ]);
    let request = request.tools([tool("look")]).tool_choice(ToolChoice::None).temperature(0.2).max_output_tokens(50);

    server.openai().chat(&request, None).await.unwrap();

    let parameters = json!({ "type": "object", "properties": {} });
    let expected = json!({
        "model": "small", "max_tokens": 50, "temperature": 0.2, "tool_choice": "none",
        "tools": [{ "type": "function", "function": { "name": "look", "parameters": parameters } }],
        "messages": [
            { "role": "system", "content": "Be brief." },
            { "role": "user", "content": [
                { "type": "text", "text": "What is this?" },
                { "type": "image_url", "image_url": { "url": "data:image/png;base64,cG5n" } },
            ] },
            { "role": "assistant", "content": null, "tool_calls": [
                { "id": "x", "type": "function", "function": { "name": "look", "arguments": r#"{"zoom":2}"# } },
            ] },
            { "role": "tool", "tool_call_id": "x", "content": format!("Error: {}", hermes::chat::fence("too dark")) },
        ],
    });
    assert_eq!(server.last_body(), expected);
}

#[tokio::test]
async fn two_ids_at_one_index_make_two_calls() {
    let calls = streamed_calls([
        fragment(Some("x"), Some(0), Some("a"), r#"{"n":1}"#),
        fragment(Some("y"), Some(0), Some("b"), r#"{"n""#),
        fragment(None, Some(0), None, ":2}"),
    ]);
    let expected = [ToolCall::new("x", "a", json!({ "n": 1 })), ToolCall::new("y", "b", json!({ "n": 2 }))];
    assert_eq!(calls.await, expected);
}

#[tokio::test]
async fn fragments_with_the_same_id_or_no_index_join_into_one_call() {
    let (x, a) = (Some("x"), Some("a"));
    let shapes = [(x, Some(0), None), (x, Some(0), a), (x, None, a), (x, Some(1), a), (None, None, None)];
    for (id, index, name) in shapes.into_iter().chain([(Some(""), Some(0), Some(""))]) {
        let calls = streamed_calls([fragment(x, Some(0), a, r#"{"n":"#), fragment(id, index, name, r#"{"m":1}}"#)]);
        assert_eq!(calls.await, [ToolCall::new("x", "a", json!({ "n": { "m": 1 } }))], "{id:?} {index:?} {name:?}");
    }
}

#[tokio::test]
async fn interleaved_fragments_find_their_calls() {
    let calls = streamed_calls([
        fragment(Some("x"), Some(0), Some("a"), r#"{"n":"#),
        fragment(Some("y"), Some(1), Some("a"), r#"{"n":"#),
        fragment(None, Some(0), None, "1}"),
        fragment(None, Some(1), None, "2}"),
    ]);
    let expected = [ToolCall::new("x", "a", json!({ "n": 1 })), ToolCall::new("y", "a", json!({ "n": 2 }))];
    assert_eq!(calls.await, expected);
}

#[tokio::test]
async fn calls_with_missing_or_repeated_ids_get_distinct_ones() {
    for (id, indexes) in [(None, [None, None]), (Some("x"), [Some(0), Some(1)])] {
        let calls = streamed_calls(indexes.map(|index| fragment(id, index, Some("a"), r#"{"n":1}"#))).await;
        assert_eq!(calls.len(), 2);
        assert!(!calls[0].id.is_empty() && calls[0].id != calls[1].id, "{calls:?}");
    }
}

#[tokio::test]
async fn empty_arguments_read_as_an_object_and_go_back_as_one() {
    let named = |arguments| json!({ "name": "a", "arguments": arguments });
    for function in [named(json!("")), named(json!(null)), named(json!("null")), json!({ "name": "a" })] {
        let server = Server::replying([Reply::completion(calling(function), "tool_calls")]).await;
        let response = server.openai().chat(&ask("go"), None).await.unwrap();
        assert_eq!(response.tool_calls(), [ToolCall::new("x", "a", json!({}))]);

        server.openai().chat(&after_restart(&response), None).await.unwrap();
        assert_eq!(server.last_body()["messages"][1]["tool_calls"][0]["function"]["arguments"], "{}");
    }
}

#[tokio::test]
async fn arguments_given_as_an_object_go_back_as_text() {
    let message = calling(json!({ "name": "a", "arguments": { "n": 1 } }));
    let server = Server::replying([Reply::completion(message, "tool_calls")]).await;
    let response = server.openai().chat(&ask("go"), None).await.unwrap();
    server.openai().chat(&after_restart(&response), None).await.unwrap();
    assert_eq!(server.last_body()["messages"][1]["tool_calls"][0]["function"]["arguments"], r#"{"n":1}"#);
}

#[tokio::test]
async fn an_unknown_finish_reason_is_kept_and_error_is_a_failure() {
    let words = json!({ "content": "so far" });
    let replies = [Reply::completion(words.clone(), "blocked"), Reply::completion(words.clone(), "error")];
    let server = Server::replying(replies.into_iter().chain([Reply::deltas([words], "error")])).await;
    let model = server.openai();

    let response = model.chat(&ask("go"), None).await.unwrap();
    assert_eq!((response.text(), &response.finish_reason), ("so far", &FinishReason::Other("blocked".into())));
    assert_eq!(response.usage, None);
    assert_eq!(model.chat(&ask("go"), None).await.unwrap_err().kind(), ErrorKind::Transient);
    assert_eq!(stream(&model, &ask("go")).await.err().unwrap().kind(), ErrorKind::Transient);
}

#[tokio::test]
async fn a_refusal_is_the_replys_text_and_its_reason() {
    let server = Server::replying([Reply::completion(json!({ "content": null, "refusal": "No." }), "stop")]).await;
    let response = server.openai().chat(&ask("go"), None).await.unwrap();
    assert_eq!((response.text(), &response.finish_reason), ("No.", &FinishReason::Refusal));
}

#[tokio::test]
async fn streamed_usage_is_a_running_total() {
    let first = json!({ "prompt_tokens": 20, "completion_tokens": 2, "prompt_tokens_details": { "cached_tokens": 8 } });
    let server = Server::replying([Reply::events([
        json!({ "choices": [{ "delta": { "content": "a" } }], "usage": first }),
        json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }], "usage": { "completion_tokens": 5 } }),
        json!({ "choices": [], "usage": { "completion_tokens": 9 } }),
    ])])
    .await;
    let (response, _) = stream(&server.openai(), &ask("go")).await.unwrap();
    assert_eq!(response.usage, Some(Usage { cached_tokens: 8, ..Usage::new(20, 9) }));
    assert_eq!(server.last_body()["stream_options"]["include_usage"], true);
}

#[tokio::test]
async fn a_call_cut_by_the_cap_is_not_repaired_and_leaves_a_valid_history() {
    let message = calling(json!({ "name": "a", "arguments": r#"{"text":"ab"# }));
    let server = Server::replying([Reply::completion(message, "length")]).await;
    let response = server.openai().chat(&ask("go"), None).await.unwrap();
    assert!(response.cut);
    assert_eq!(response.tool_calls()[0].malformed.as_deref(), Some(r#"{"text":"ab"#));

    server.openai().chat(&after_restart(&response), None).await.unwrap();
    assert_eq!(server.last_body()["messages"][1]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[tokio::test]
async fn calls_with_usage_at_the_cap_are_cut_even_if_they_parse() {
    let choice =
        json!({ "message": calling(json!({ "name": "a", "arguments": "{}" })), "finish_reason": "tool_calls" });
    let body = json!({ "choices": [choice], "usage": { "completion_tokens": 16 } });
    let server = Server::replying([Reply::json(200, body)]).await;
    assert!(server.openai().chat(&ask("go").max_output_tokens(16), None).await.unwrap().cut);
    assert!(!server.openai().chat(&ask("go").max_output_tokens(17), None).await.unwrap().cut);
}

#[tokio::test]
async fn reasoning_and_extra_content_go_back_unchanged_but_not_to_anthropic() {
    let call = json!({ "index": 0, "id": "x", "function": { "name": "a" }, "extra_content": { "sig": "q" } });
    let thoughts = ["Hm, ", "茶."].map(|piece| json!({ "reasoning_content": piece }));
    let first = Reply::deltas(thoughts.into_iter().chain([json!({ "tool_calls": [call] })]), "tool_calls");
    let server = Server::replying([first, Reply::text("ok")]).await;
    let (response, seen) = stream(&server.openai(), &ask("go")).await.unwrap();
    assert_eq!((&*seen.reasoning, response.text()), ("Hm, 茶.", ""));

    server.openai().chat(&after_restart(&response), None).await.unwrap();
    let sent = &server.last_body()["messages"][1];
    assert_eq!(sent["reasoning_content"], "Hm, 茶.");
    assert_eq!(sent["tool_calls"][0]["extra_content"], json!({ "sig": "q" }));

    server.anthropic().chat(&after_restart(&response), None).await.unwrap();
    let only_the_call = json!([{ "type": "tool_use", "id": "x", "name": "a", "input": {} }]);
    assert_eq!(server.last_body()["messages"][1]["content"], only_the_call);
}

#[tokio::test]
async fn a_character_split_between_reads_arrives_whole() {
    let reply = Reply::deltas([json!({ "content": "绿" }), json!({ "content": "茶" })], "stop");
    let server = Server::replying([reply.byte_by_byte()]).await;
    let (response, seen) = stream(&server.openai(), &ask("go")).await.unwrap();
    assert_eq!(response.text(), "绿茶");
    assert_eq!(seen.text, ["绿", "茶"]);
}

#[tokio::test]
async fn reasoning_models_get_no_temperature_and_the_newer_cap_field() {
    let server = Server::replying([Reply::text("ok")]).await;
    let models = [("o3-mini", true), ("openai/gpt-5.2", true), ("gpt-35-turbo", false), ("olmo-2", false)];
    for (name, reasons) in models {
        let (model, request) = (OpenAi::new(&server.url, name).unwrap(), ask("go").temperature(0.2));
        model.chat(&request, None).await.unwrap();
        let body = server.last_body();
        assert_eq!(body["temperature"].is_null(), reasons, "{name}");
        assert_eq!(body[if reasons { "max_completion_tokens" } else { "max_tokens" }], model.output_cap(&request));
    }
}

#[tokio::test]
async fn a_refused_parameter_is_corrected_once_and_remembered() {
    let server = Server::answering(|request| match &request.body {
        body if body.get("max_tokens").is_some() => Reply::error(400, "Unsupported parameter: 'max_tokens'"),
        body if body.get("temperature").is_some() => Reply::error(400, "'temperature' does not support 0.2"),
        _ => Reply::text("ok"),
    })
    .await;
    let (model, request) = (server.openai(), ask("go").temperature(0.2).max_output_tokens(9));

    model.chat(&request, None).await.unwrap();
    assert_eq!(server.requests().len(), 3);
    model.chat(&request, None).await.unwrap();
    assert_eq!(server.requests().len(), 4);
    assert_eq!(server.last_body()["max_completion_tokens"], 9);
}

#[tokio::test]
async fn a_correction_that_does_not_help_or_does_not_apply_is_not_repeated() {
    for (message, requests) in [("Unsupported parameter: 'max_tokens'", 2), ("temperature must be at most 2", 1)] {
        let server = Server::replying([Reply::error(400, message)]).await;
        let error = server.openai().chat(&ask("go").temperature(3.0), None).await.unwrap_err();
        assert_eq!((error.kind(), server.requests().len()), (ErrorKind::Permanent, requests), "{error}");
    }
}

#[tokio::test]
async fn embeddings_are_batched_and_ordered_by_index() {
    let server = Server::answering(|request| {
        let texts = request.body["input"].as_array().unwrap();
        let item = |(index, text): (usize, &Value)| {
            json!({ "index": index, "embedding": [text.as_str().unwrap().parse::<f32>().unwrap()] })
        };
        let data: Value = texts.iter().enumerate().rev().map(item).collect();
        Reply::json(200, json!({ "data": data, "usage": { "prompt_tokens": texts.len() } }))
    })
    .await;
    let texts: Vec<_> = (0..250).map(|n| n.to_string()).collect();

    let embeddings = server.openai().embed(&texts).await.unwrap();

    assert_eq!(embeddings.vectors, (0..250).map(|n| vec![n as f32]).collect::<Vec<_>>());
    assert_eq!((embeddings.usage, server.requests().len()), (Some(Usage::new(250, 0)), 3));
}

#[tokio::test]
async fn a_missing_vector_or_an_empty_text_is_an_error() {
    let server = Server::replying([Reply::json(200, json!({ "data": [{ "index": 1, "embedding": [0.5] }] }))]).await;
    assert_eq!(server.openai().embed(&["a".into(), "".into()]).await.unwrap_err().kind(), ErrorKind::BadInput);
    assert_eq!(server.openai().embed(&["a".into(), "b".into()]).await.unwrap_err().kind(), ErrorKind::Permanent);
}
