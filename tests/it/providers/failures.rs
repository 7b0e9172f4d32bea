//! What each failure becomes, for both adapters, streamed or not.

use std::time::Duration;

use hermes::Error;
use hermes::ErrorKind::{self, *};
use hermes::chat::{ChatRequest, ToolChoice};
use hermes::model::{Model, OpenAi};
use serde_json::{Value, json};
use tokio::net::TcpSocket;

use super::server::{KEY, Reply, Server, ask, stream, tool};

/// Checks that all four ways of asking fail with `kind`, after one request each.
async fn fails(reply: Reply, kind: ErrorKind) -> Error {
    let server = Server::replying([reply]).await;
    let mut errors = Vec::new();
    for model in server.both() {
        errors.push(model.chat(&ask("go"), None).await.unwrap_err());
        errors.push(stream(&*model, &ask("go")).await.err().expect("the stream succeeded"));
    }
    assert_eq!(server.requests().len(), errors.len());
    for error in &errors {
        assert_eq!((error.kind(), error.retry_after()), (kind, errors[0].retry_after()), "{error}");
    }
    errors.remove(0)
}

/// An event that is the start of an answer in both formats.
fn first_words() -> Value {
    let delta = json!({ "type": "text_delta", "text": "The ans" });
    json!({ "choices": [{ "delta": { "content": "The ans" } }], "type": "content_block_delta", "delta": delta })
}

#[tokio::test]
async fn a_timeout_or_a_server_error_is_transient() {
    for status in [408, 500, 503, 529] {
        assert!(fails(Reply::error(status, "busy"), Transient).await.message().ends_with(&format!("{status}: busy")));
    }
    fails(Reply::raw(502, "text/html", "<h1>Bad gateway</h1>").dropped(), Transient).await;
    fails(Reply::error(200, "upstream failed"), Transient).await;
}

#[tokio::test]
async fn a_rate_limit_says_how_long_to_wait() {
    let limited = || Reply::error(429, "You exceeded your current quota");
    let dated = |date| limited().header("date", "Wed, 21 Oct 2026 07:28:00 GMT").header("retry-after", date);
    let waits = [
        (limited().header("retry-after", "7"), Some(7_000)),
        (limited().header("retry-after", "1").header("retry-after-ms", "250"), Some(250)),
        (dated("Wed, 21 Oct 2026 07:28:30 GMT"), Some(30_000)),
        (dated("Wed, 21 Oct 2026 07:00:00 GMT"), Some(0)),
        (limited().header("retry-after", "-1"), None),
        (limited(), None),
    ];
    for (reply, millis) in waits {
        assert_eq!(fails(reply, RateLimited).await.retry_after(), millis.map(Duration::from_millis));
    }
}

#[tokio::test]
async fn an_exhausted_quota_is_permanent() {
    let spend_limit =
        json!({ "type": "rate_limit_error", "details": { "error_code": "enforced_spend_limit_reached" } });
    for error in [json!({ "code": "insufficient_quota" }), spend_limit] {
        let error = fails(Reply::json(429, json!({ "error": error })), Permanent).await;
        assert!(error.message().contains("add credit"), "{error}");
    }
}

#[tokio::test]
async fn each_providers_words_for_a_full_window_are_known() {
    let reports = [
        json!({ "error": { "message": "Too long.", "code": "context_length_exceeded" } }),
        json!({ "error": { "message": "prompt is too long: 210000 tokens > 200000 maximum" } }),
        json!({ "error": { "message": "Too long.", "type": "exceed_context_size_error" } }),
        json!({ "message": "'max_tokens' is too large: 2000. This model's maximum context length is 4096 tokens" }),
        json!([{ "error": { "message": "The input token count exceeds the maximum number of tokens allowed" } }]),
    ];
    for report in reports {
        fails(Reply::json(400, report), ContextLength).await;
    }
}

#[tokio::test]
async fn a_refused_request_gives_the_providers_message_and_what_to_change() {
    for (status, advice) in [(401, "check the API key"), (404, "name and the base URL"), (400, "settings")] {
        let error = fails(Reply::error(status, "no such thing"), Permanent).await;
        assert!(error.message().contains("no such thing") && error.message().contains(advice), "{error}");
    }
    let error = fails(Reply::raw(200, "text/html", "<h1>Welcome</h1>"), Permanent).await;
    assert!(error.message().contains("check the base URL"), "{error}");
    fails(Reply::json(200, json!({ "status": "ok" })), Permanent).await;
}

#[tokio::test]
async fn a_cut_reply_is_never_a_short_answer() {
    fails(Reply::events([first_words()]), ConnectionLost).await;
    fails(Reply::events([first_words()]).dropped(), ConnectionLost).await;
    fails(Reply::raw(200, "text/event-stream", format!("data: {}\n\ndata: [DONE]\n\n", first_words())), ConnectionLost)
        .await;
    fails(Reply::text("whole").dropped(), ConnectionLost).await;
    fails(Reply::raw(200, "application/json", r#"{"choices":[{"mess"#), ConnectionLost).await;
}

#[tokio::test]
async fn an_error_in_a_stream_fails_the_call() {
    let ending_in = |error| Reply::events([first_words(), json!({ "type": "error", "error": error })]);
    fails(ending_in(json!({ "type": "overloaded_error", "message": "Overloaded" })), Transient).await;
    fails(ending_in(json!({ "type": "rate_limit_error" })), RateLimited).await;
    fails(ending_in(json!({ "code": 429 })), RateLimited).await;
    fails(Reply::raw(200, "text/event-stream", "event: error\ndata: out of memory\n\n"), Transient).await;
    fails(Reply::raw(200, "text/event-stream", "data: {\"choi\n\n"), Transient).await;
}

#[tokio::test]
async fn an_endless_reply_or_event_is_refused() {
    for content_type in ["application/json", "text/event-stream"] {
        let server = Server::replying([Reply::raw(200, content_type, format!("data: {}", "a".repeat(18 << 20)))]).await;
        let error = server.openai().chat(&ask("go"), None).await.unwrap_err();
        assert!(error.kind() == Limit && error.message().contains("16 MiB"), "{error}");
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::replying([Reply::text("ok")]).await;
    let error = fails(Reply::raw(307, "text/plain", "").header("location", &elsewhere.url), Permanent).await;
    assert!(error.message().contains("redirects are not followed"), "{error}");
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn no_connection_is_unreachable_and_shows_no_credentials() {
    // Bound but not listening, so that no other test can take the port.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let model = OpenAi::new(format!("http://me:hunter2@{address}/v1?key=hunter2"), "small").unwrap();

    let error = model.chat(&ask("go"), None).await.unwrap_err();

    assert_eq!(error.kind(), Unreachable);
    let shown = format!("{:?} {model:?}", anyhow::Error::from(error));
    assert!(shown.contains(&format!("{address}/v1")) && !shown.contains("hunter2"), "{shown}");
}

#[tokio::test]
async fn a_secret_that_the_server_echoes_is_redacted() {
    let server = Server::answering(|request| Reply::error(401, &format!("refused {request:?}"))).await;
    let model = OpenAi::new(format!("{}?key=query-secret", server.url), "small").unwrap();
    let model = model.api_key(KEY).header("x-token", "Token header-secret");

    let shown = format!("{:?} {model:?}", model.chat(&ask("go"), None).await.unwrap_err());

    assert!(shown.contains("Bearer [redacted]") && !shown.contains(KEY) && !shown.contains("-secret"), "{shown}");
}

#[tokio::test]
async fn a_request_that_makes_no_sense_is_refused_unsent() {
    let server = Server::replying([Reply::text("ok")]).await;
    let requests = [
        ChatRequest::default(),
        ask("go").temperature(f64::NAN),
        ask("go").max_output_tokens(0),
        ask("go").tool_choice(ToolChoice::Required),
        ask("go").tools([tool("a")]).tool_choice(ToolChoice::Tool("b".into())),
    ];
    for request in requests {
        assert_eq!(server.openai().chat(&request, None).await.unwrap_err().kind(), BadInput, "{request:?}");
    }
    assert!(server.requests().is_empty());
}
