//! Calling agents over HTTP.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use futures_util::{StreamExt, TryStreamExt, stream};
use hermes::prelude::*;
use hermes::testing::{ScriptedAgent, TestContext, check_transport};
use hermes::transport::HttpAgent;

use super::support::*;

fn agent_at(address: SocketAddr, name: &str) -> HttpAgent {
    HttpAgent::new(name, &format!("http://{address}/call/{name}")).unwrap().token(TOKEN).unwrap()
}

/// A server that gives each of `answers` in turn, and keeps each request's method and `traceparent`.
async fn answering(answers: &[(u16, &'static str)]) -> (HttpAgent, Arc<Mutex<Vec<String>>>) {
    let (answers, seen) = (answers.to_vec(), Arc::new(Mutex::new(Vec::new())));
    let own = seen.clone();
    let handler = async move |request: Request| {
        let mut seen = own.lock().unwrap();
        let (status, body) = answers[seen.len().min(answers.len() - 1)];
        seen.push(format!("{} {:?}", request.method(), request.headers().get("traceparent")));
        (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")], body)
    };
    (agent_at(serve(Router::new().fallback(handler)).await, "far"), seen)
}

#[tokio::test]
async fn http_keeps_the_contract_of_transports() {
    check_transport(async |subject| agent_at(serve(admitting(&subject).0.router()).await, subject.name)).await;
}

#[tokio::test]
async fn what_surely_was_not_taken_is_retried() {
    let busy = r#"{"error": {"kind": "busy", "message": "later", "retryable": true}}"#;
    for refusal in [(429, ""), (503, "<html>"), (200, busy), (500, busy)] {
        let (agent, seen) = answering(&[refusal, (200, r#"{"content": 1}"#)]).await;
        assert_eq!(runtime_of(agent).run_once("far", json!({})).await.unwrap().content, json!(1));
        assert_eq!(seen.lock().unwrap().len(), 2, "{refusal:?}");
    }
}

#[tokio::test]
async fn any_other_answer_is_final_and_says_why() {
    use ErrorKind::*;

    for (answer, kind, in_doubt, says) in [
        ((500, "Traceback"), ConnectionLost, true, "500 Internal Server Error: Traceback"),
        ((504, ""), ConnectionLost, true, "504"),
        ((307, ""), Permanent, false, "redirects are not followed"),
        ((401, "open-sesame is wrong"), Refused, false, "[redacted] is wrong"),
        ((404, ""), UnknownRecipient, false, "check the endpoint"),
        ((200, r#"{"error": "no stock"}"#), Permanent, false, "no stock"),
        ((200, r#"{"error": {"kind": "transient", "message": "spent"}}"#), Permanent, false, "spent"),
        ((200, r#"{"result": 1}"#), Permanent, true, "neither `content` nor `error`"),
        ((200, "<html>"), Permanent, true, "not an envelope"),
    ] {
        let (agent, seen) = answering(&[answer]).await;
        let error = runtime_of(agent).run_once("far", json!({})).await.unwrap_err();
        assert_eq!((error.kind(), error.is_in_doubt(), seen.lock().unwrap().len()), (kind, in_doubt, 1), "{error}");
        assert!(error.message().contains(says), "{error}");
    }
}

#[tokio::test]
async fn retry_after_is_passed_to_the_router() {
    let busy = Router::new().fallback(async || (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "7")]));
    let agent = agent_at(serve(busy).await, "far");
    let error = agent.process(MessageEnvelope::new("far", json!(1)), &TestContext::new()).await.unwrap_err();
    assert_eq!((error.kind(), error.retry_after()), (ErrorKind::RateLimited, Some(Duration::from_secs(7))));
}

#[tokio::test]
async fn a_refused_connection_is_retried_and_names_no_secret() {
    let (_reserved, address) = reserve();
    let runtime = runtime_of(HttpAgent::new("far", &format!("http://ann:hunter2@{address}/far?key=k3y")).unwrap());
    let error = runtime.run_once("far", json!({})).id("run").await.unwrap_err();
    assert_eq!((error.kind(), error.is_in_doubt()), (ErrorKind::Unreachable, false));
    assert!(!format!("{error:?}").contains("hunter2") && !format!("{error:?}").contains("k3y"), "{error}");
    assert_eq!(runtime.trace("run").await.unwrap().calls()[0].attempts, 4);
}

#[tokio::test]
async fn a_lost_reply_is_in_doubt_unless_the_agent_is_idempotent() {
    for idempotent in [false, true] {
        let pay = ScriptedAgent::new("pay").reply(json!("paid"));
        let server = serve(expose(&runtime_of(pay.clone()), "pay").router()).await;
        let proxy = Proxy::to(server, first_reply_with("paid")).await;
        let caller = runtime_of(agent_at(proxy.address, "pay").idempotent(idempotent));
        match caller.run_once("pay", json!({})).await {
            Ok(reply) => assert!(idempotent && reply.content == json!("paid")),
            Err(error) => assert!(!idempotent && error.is_in_doubt(), "{error}"),
        }
        assert_eq!((proxy.cut(), pay.calls()), (1, 1));
    }
}

#[tokio::test]
async fn a_reply_over_the_limit_is_refused() {
    let flood = Router::new().fallback(async || vec![b' '; 3 << 20]);
    let caller =
        Runtime::builder().agent(agent_at(serve(flood).await, "far")).max_content_bytes(100).in_memory().unwrap();
    assert_eq!(caller.run_once("far", json!(1)).await.unwrap_err().kind(), ErrorKind::Limit);
}

#[tokio::test]
async fn one_trace_follows_a_run_through_three_processes() {
    let last = ScriptedAgent::new("far");
    let third = serve(expose(&runtime_of(last.clone()), "far").router()).await;
    let second = serve(expose(&runtime_of(agent_at(third, "far")), "far").router()).await;
    let (direct, seen) = answering(&[(200, r#"{"content": 1}"#)]).await;

    runtime_of(agent_at(second, "far")).run_once("far", json!(1)).id("first").await.unwrap();
    runtime_of(direct).run_once("far", json!(1)).id("first").await.unwrap();

    let metadata = last.requests().remove(0).metadata;
    assert_eq!(metadata["trace_id"], "first");
    let trace = metadata["traceparent"].as_str().unwrap().split('-').nth(1).unwrap();
    assert!(seen.lock().unwrap()[0].contains(&format!("00-{trace}-")), "the header names the same trace");
}

#[tokio::test]
async fn a_circle_of_processes_ends_at_a_limit() {
    let (listener, address) = bind().await;
    let runtime = runtime_of(agent_at(address, "far"));
    tokio::spawn(hermes::serve::listen(listener, expose(&runtime, "far").router(), std::future::pending()));
    let error = runtime.run_once("far", json!(1)).await.unwrap_err();
    assert!(error.message().contains("crossed 32 processes"), "{error}");
}

#[tokio::test]
async fn declared_and_fetched_schemas_are_checked_in_flows() {
    let typed = ScriptedAgent::with_card(AgentCard::new("far").input::<u8>());
    let remote = agent_at(serve(expose(&runtime_of(typed), "far").router()).await, "far");
    let build = |remote: HttpAgent| {
        let words = ScriptedAgent::with_card(AgentCard::new("words").output::<String>());
        Runtime::builder().agent(words).agent(remote).flow(Flow::new("flow").then("words").then("far")).in_memory()
    };
    build(remote.clone()).unwrap();
    build(remote.clone().schemas(Some(json!({ "type": "integer" })), None)).unwrap_err();
    build(remote.fetch_card().await.unwrap()).unwrap_err();
}

#[test]
fn a_bad_endpoint_or_token_is_refused_without_being_shown() {
    let error = HttpAgent::new("far", "ftp://ann:hunter2@127.0.0.1").unwrap_err();
    assert!(error.kind() == ErrorKind::Config && !error.message().contains("hunter2"));
    assert_eq!(HttpAgent::new("far", "http://127.0.0.1").unwrap().token("a\nb").unwrap_err().kind(), ErrorKind::Config);
}

/// The proxy cuts 1% of all exchanges, half on the way there and half on the way back.
#[tokio::test(flavor = "multi_thread")]
async fn ten_thousand_messages_through_a_lossy_proxy_are_each_handled_once() {
    let counter = ScriptedAgent::new("count");
    let server = Runtime::builder().agent(counter.clone()).keep_finished(10_000).in_memory().unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    let proxy = Proxy::to(serve(expose(&server, "count").router()).await, move |_, _| random.u8(..200) == 0).await;
    let agent = agent_at(proxy.address, "count").idempotent(true);
    let retry = RetryPolicy::default().delay(Duration::from_millis(1));
    let caller = Runtime::builder().agent(agent).retry(retry).in_memory().unwrap();

    let replies = stream::iter(0..10_000).map(|n| caller.run_once("count", json!(n))).buffered(32);
    let replies: Vec<_> = replies.try_collect().await.unwrap();

    assert!(replies.iter().zip(0..).all(|(reply, n)| reply.content == json!(n)));
    let mut handled: Vec<_> = counter.requests().iter().map(|request| request.content.as_u64().unwrap()).collect();
    handled.sort();
    assert!(handled.into_iter().eq(0..10_000));
    assert!(proxy.cut() >= 70, "only {} connections were cut", proxy.cut());
    assert!(server.runs().status(Status::Cancelled).await.unwrap().is_empty());
}
