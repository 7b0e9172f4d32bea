//! What a client that is not hermes sees of served agents.

use std::net::SocketAddr;
use std::time::Duration;

use hermes::prelude::*;
use hermes::serve::{Expose, Sender, Token};
use hermes::testing::ScriptedAgent;
use hermes::transport::HttpAgent;
use reqwest::RequestBuilder;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::mpsc;

use super::support::*;

fn post(address: SocketAddr, name: &str, body: impl ToString) -> RequestBuilder {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    client.post(format!("http://{address}/call/{name}")).body(body.to_string())
}

async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

#[tokio::test]
async fn content_is_enough_and_outside_ids_come_back_unchanged() {
    let echo = ScriptedAgent::new("echo");
    let address = serve(expose(&runtime_of(echo.clone()), "echo").router()).await;
    let (status, reply) = answer(post(address, "echo", json!({ "content": "茶" })).bearer_auth(TOKEN)).await;
    assert_eq!((status, &reply["content"]), (200, &json!("茶")));

    let traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    let body = json!({ "msg_id": "m-1", "trace_id": "tr-20270102-0001", "sender": "echo", "payload": 1 });
    let (_, reply) = answer(post(address, "echo", body).bearer_auth(TOKEN).header("traceparent", traceparent)).await;
    assert_eq!((&reply["request_id"], &reply["message_type"]), (&json!("tr-20270102-0001"), &json!("task.result")));
    let request = echo.requests().remove(1);
    assert_eq!((request.sender.as_str(), &request.metadata["traceparent"]), ("remote", &json!(traceparent)));
}

#[tokio::test]
async fn a_bad_request_gets_a_4xx_with_a_reason() {
    let (echo, hidden) = (ScriptedAgent::new("echo"), ScriptedAgent::new("hidden"));
    let runtime = Runtime::builder().agent(echo.clone()).agent(hidden).max_content_bytes(100).in_memory().unwrap();
    let address = serve(expose(&runtime, "echo").router()).await;
    let with_token = |name, body: String| post(address, name, body).bearer_auth(TOKEN);
    for (request, status, says) in [
        (post(address, "echo", "{}"), 401, "token is needed"),
        (post(address, "echo", "{}").bearer_auth("open-sesamE"), 401, "token is wrong"),
        (with_token("hidden", "{}".into()), 404, "not exposed"),
        (with_token("echo", "{".into()), 400, "not an envelope"),
        (with_token("echo", json!({ "metadata": { "priority": "high" } }).to_string()), 400, "whole number"),
        (with_token("echo", json!({ "message_id": "" }).to_string()), 400, "is empty"),
        (with_token("echo", json!({ "metadata": { "tenant": "acme" } }).to_string()), 403, "may not act for"),
        (with_token("echo", json!({ "content": "x".repeat(200) }).to_string()), 413, "max_content_bytes"),
        (with_token("echo", String::new()).header("content-length", 1 << 30), 413, "max_content_bytes"),
    ] {
        let (got, body) = answer(request).await;
        assert!(got == status && body["error"]["message"].as_str().unwrap().contains(says), "{got} {body}");
    }
    assert_eq!(echo.calls(), 0);
}

#[tokio::test]
async fn nobody_is_admitted_until_told_and_never_a_web_page_without_a_token() {
    let closed = Expose::new(runtime_of(ScriptedAgent::new("echo")), ["echo"]).unwrap();
    let open = serve(closed.clone().without_token().router()).await;
    assert_eq!(answer(post(serve(closed.router()).await, "echo", "{}")).await.0, 401);
    assert_eq!(answer(post(open, "echo", "{}")).await.0, 200);
    assert_eq!(answer(post(open, "echo", "{}").header("origin", "http://127.0.0.1:1")).await.0, 401);
}

#[tokio::test]
async fn senders_do_not_share_message_ids() {
    let echo = ScriptedAgent::new("echo");
    let mut expose = Expose::new(runtime_of(echo.clone()), ["e*"]).unwrap();
    for name in ["ann", "bob"] {
        expose = expose.sender(Sender::new(name).unwrap(), Token::new(name).unwrap());
    }
    let address = serve(expose.router()).await;
    for name in ["ann", "bob"] {
        let body = json!({ "message_id": "m", "sender": "ann", "content": name });
        assert_eq!(answer(post(address, "echo", body).bearer_auth(name)).await.1["content"], name);
    }
    assert_eq!(echo.calls(), 2);
}

/// Says when it has begun, and then takes a second.
struct Slow(mpsc::UnboundedSender<()>);

#[agent(name = "slow")]
impl Slow {
    async fn process(&self, input: Value) -> Result<Value> {
        self.0.send(()).unwrap();
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok(input)
    }
}

#[tokio::test]
async fn a_request_survives_its_connection() {
    let (began, mut beginnings) = mpsc::unbounded_channel();
    let runtime = runtime_of(Slow(began));
    let mut connection = TcpStream::connect(serve(expose(&runtime, "slow").router()).await).await.unwrap();
    let body = r#"{"message_id": "m", "content": 7}"#;
    let head = format!("POST /call/slow HTTP/1.1\r\nauthorization: Bearer {TOKEN}\r\ncontent-length: {}", body.len());
    connection.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await.unwrap();
    beginnings.recv().await;
    drop(connection);
    tokio::time::pause();
    assert_eq!(runtime.wait("remote:m").await.unwrap().content, json!(7));
}

#[tokio::test]
async fn a_request_that_a_shutdown_cuts_off_counts_as_a_lost_connection() {
    let (began, mut beginnings) = mpsc::unbounded_channel();
    let server = Runtime::builder().agent(Slow(began)).shutdown_grace(Duration::ZERO).in_memory().unwrap();
    let url = format!("http://{}/call/slow", serve(expose(&server, "slow").router()).await);
    let caller = runtime_of(HttpAgent::new("slow", &url).unwrap().token(TOKEN).unwrap());
    let run = caller.start("slow", json!(1)).await.unwrap();
    beginnings.recv().await;
    server.shutdown().await.unwrap();
    let error = run.wait().await.unwrap_err();
    assert_eq!((error.kind(), error.is_in_doubt()), (ErrorKind::ConnectionLost, true), "{error}");
}

#[tokio::test]
async fn a_repeat_is_recognised_after_a_restart() {
    let (folder, pay) = (tempfile::tempdir().unwrap(), ScriptedAgent::new("pay").reply(json!(1)).reply(json!(2)));
    for _ in 0..2 {
        let runtime =
            Runtime::builder().agent(pay.clone()).open(folder.path().join("a.db").to_str().unwrap()).await.unwrap();
        let address = serve(expose(&runtime, "pay").router()).await;
        let request = || post(address, "pay", json!({ "message_id": "m" })).bearer_auth(TOKEN);
        assert_eq!(answer(request()).await.1["content"], 1);
        runtime.shutdown().await.unwrap();
        let (status, refusal) = answer(request()).await;
        assert_eq!((status, &refusal["error"]["retryable"]), (503, &json!(true)));
    }
    assert_eq!(pay.calls(), 1);
}

#[tokio::test]
async fn a_sender_can_only_tighten_a_budget() {
    let echo = ScriptedAgent::new("echo");
    let runtime = Runtime::builder().agent(echo.clone()).budget(Budget::tokens(100)).in_memory().unwrap();
    for asked in [10, 1000] {
        let mut request = MessageEnvelope::new("echo", json!(1));
        request.metadata.insert("max_tokens", asked);
        assert_eq!(expose(&runtime, "echo").answer(&Sender::new("ann").unwrap(), request).await.error, None);
    }
    let granted: Vec<_> = echo.requests().iter().map(|request| request.metadata.max_tokens()).collect();
    assert_eq!(granted, [Some(10), Some(100)]);
}

#[test]
fn mistakes_in_what_is_exposed_are_named() {
    let error = Expose::new(runtime_of(ScriptedAgent::new("echo")), ["ecko"]).unwrap_err();
    assert!(error.kind() == ErrorKind::Config && error.message().contains("`echo`"), "{error}");
    assert!(["caller", "a:b", ""].into_iter().all(|name| Sender::new(name).is_err()));
    assert!(Token::new("").is_err());
    assert!(!format!("{:?}", Token::new(TOKEN).unwrap()).contains(TOKEN));
}
