//! Base URLs, keys, extra headers and fields, and the environment.

use std::env;
use std::process::Command;

use hermes::ErrorKind;
use hermes::model::{Anthropic, Model, OpenAi};
use serde_json::json;

use super::server::{KEY, Reply, Server, ask, stream};

#[tokio::test]
async fn a_base_url_may_have_a_trailing_slash_or_a_query() {
    let server = Server::replying([Reply::text("ok")]).await;
    for path in ["/v1", "/v1/", "/a/?v=1"] {
        let url = format!("{}{path}", server.url);
        OpenAi::new(&url, "small").unwrap().chat(&ask("go"), None).await.unwrap();
        Anthropic::new(&url, "small").unwrap().chat(&ask("go"), None).await.unwrap();
    }
    let targets: Vec<_> = server.requests().into_iter().map(|request| request.target).collect();
    let plain = ["/v1/chat/completions", "/v1/messages"];
    assert_eq!(targets, [plain, plain, ["/a/chat/completions?v=1", "/a/v1/messages?v=1"]].concat());
    assert!(!server.requests()[0].headers.contains_key("authorization"));
}

#[test]
fn a_base_url_that_is_not_http_is_refused_without_being_quoted() {
    for url in ["", "localhost:8080", "ftp://me:hunter2@localhost"] {
        let error = OpenAi::new(url, "small").unwrap_err();
        assert!(error.kind() == ErrorKind::Config && !error.message().contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn each_provider_gets_the_key_in_its_own_header() {
    let server = Server::replying([Reply::text("ok")]).await;
    for model in server.both() {
        model.chat(&ask("go"), None).await.unwrap();
    }
    let requests = server.requests();
    assert_eq!(requests[0].headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(requests[1].headers["x-api-key"], KEY);
    assert_eq!(requests[1].headers["anthropic-version"], "2023-06-01");

    let error = server.openai().api_key("two\nlines").chat(&ask("go"), None).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Config && !error.message().contains("lines"), "{error}");
}

#[tokio::test]
async fn extra_headers_and_fields_are_sent() {
    let server = Server::replying([Reply::text("ok")]).await;
    let model = server.openai().header("X-Team", "tea").extra_body("seed", 7).extra_body("max_tokens", 33);
    let model = model.extra_body("temperature", ()).extra_body("stream_options", json!({ "extra": true }));
    let request = ask("go").temperature(0.2);

    stream(&model, &request).await.unwrap();

    let body = server.last_body();
    assert_eq!(server.requests()[0].headers["x-team"], "tea");
    assert_eq!((&body["seed"], body.get("temperature")), (&json!(7), None));
    assert_eq!(body["stream_options"], json!({ "include_usage": true, "extra": true }));
    assert_eq!((&body["max_tokens"], model.output_cap(&request)), (&json!(33), 33));
}

#[tokio::test]
async fn a_server_that_does_not_stream_still_reaches_the_reader() {
    let server = Server::replying([Reply::text("all at once")]).await;
    for model in server.both() {
        assert_eq!(stream(&*model, &ask("go")).await.unwrap().1.text, ["all at once"]);
    }
}

/// Runs itself in a child for each case, since a process cannot safely change its own environment. It sends nothing.
#[test]
fn a_missing_key_is_an_error_unless_the_base_url_names_another_server() {
    if let Ok(expected) = env::var("HERMES_TEST_EXPECT") {
        let outcome = format!("{:?}", OpenAi::from_env("small"));
        return assert!(outcome.contains(&expected) && !outcome.contains(KEY), "{outcome}");
    }
    let cases = [
        ("", "", "set OPENAI_API_KEY"),
        (" ", "https://api.openai.com/v1/", "set OPENAI_API_KEY"),
        (KEY, "", "at https://api.openai.com/v1"),
        ("", "http://127.0.0.1:8080/v1", "at http://127.0.0.1:8080/v1"),
        (KEY, "nonsense", "OPENAI_BASE_URL: the base URL is not"),
    ];
    for (key, url, expected) in cases {
        let mut child = Command::new(env::current_exe().unwrap());
        child.arg("a_missing_key_is_an_error_unless_the_base_url_names_another_server");
        child.envs([("OPENAI_API_KEY", key), ("OPENAI_BASE_URL", url), ("HERMES_TEST_EXPECT", expected)]);
        let output = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(output.contains(" 1 passed"), "{output}");
    }
}
