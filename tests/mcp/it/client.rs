//! What a server lists and answers, and what hermes makes of it.

use std::time::Duration;

use hermes::ToolRegistry;
use hermes::prelude::*;
use hermes::tools::mcp::McpClient;

use crate::support::{assert_error, call, eventually, faulty, refusal_of, runtime_of, tool_names};

const ALL: [&str; 6] = ["mock.state", "mock.hang", "mock.reply", "mock.tea", "mock.exit", "mock.two_words"];

#[tokio::test]
async fn every_page_is_read_and_a_cursor_that_repeats_ends_the_list() {
    assert_eq!(tool_names(&runtime_of(faulty(&[])).await), ALL);
    assert_eq!(tool_names(&runtime_of(faulty(&["circular"])).await), ALL);
    assert_error(&refusal_of(faulty(&["endless"])).await, ErrorKind::Limit, "1000 pages");
}

#[tokio::test]
async fn an_old_server_that_mishandles_the_probe_is_greeted_the_old_way() {
    for fault in ["lenient", "fragile"] {
        assert_eq!(tool_names(&runtime_of(faulty(&[fault])).await), ALL);
    }
}

#[tokio::test]
async fn a_name_that_cannot_be_registered_is_mended_and_mapped_back() {
    let runtime = runtime_of(faulty(&[])).await;
    assert_eq!(call(&runtime, "mock.two_words", Value::Null).await.unwrap(), "two words");
}

#[tokio::test]
async fn other_lines_and_a_byte_order_mark_on_standard_output_are_skipped() {
    let runtime = runtime_of(faulty(&["noisy"])).await;
    assert_eq!(call(&runtime, "mock.two_words", json!({})).await.unwrap(), "two words");
}

#[tokio::test]
async fn a_tool_is_idempotent_only_if_its_server_or_the_user_says_so() {
    let runtime = runtime_of(faulty(&[]).idempotent("te*")).await;
    let idempotent = ALL.into_iter().filter(|name| runtime.directory().find(name).unwrap().idempotent);
    assert_eq!(idempotent.collect::<Vec<_>>(), ["mock.state", "mock.hang", "mock.tea"]);
}

#[tokio::test]
async fn an_output_is_the_structured_content_or_else_the_text_or_else_the_blocks() {
    let runtime = runtime_of(faulty(&[])).await;
    let text = json!({ "type": "text", "text": "tea" });
    let image = json!({ "type": "image", "mimeType": "image/png", "data": "AA==" });
    for (result, output) in [
        (json!({ "content": [text], "structuredContent": { "n": 1 } }), json!({ "n": 1 })),
        (json!({ "content": [text, text] }), json!("tea\ntea")),
        (json!({ "content": [text, image] }), json!({ "content": [text, image] })),
    ] {
        assert_eq!(call(&runtime, "mock.reply", result).await.unwrap(), output);
    }
    assert_error(&call(&runtime, "mock.reply", json!([1])).await.unwrap_err(), ErrorKind::BadInput, "object");
}

#[tokio::test]
async fn is_error_fails_the_call_and_keeps_both_parts() {
    let runtime = runtime_of(faulty(&[])).await;
    let result =
        json!({ "isError": true, "content": [{ "type": "text", "text": "no tea" }], "structuredContent": { "n": 1 } });
    let error = call(&runtime, "mock.reply", result).await.unwrap_err();
    assert_eq!((error.kind(), error.message(), error.is_in_doubt()), (ErrorKind::Failed, "no tea\n{\"n\":1}", false));
}

#[tokio::test]
async fn a_long_output_is_cut_for_a_model_and_whole_for_code() {
    let tools = faulty(&[]).connect().await.unwrap();
    let runtime = Runtime::builder().tool(tools.clone()).in_memory().unwrap();
    assert_eq!(call(&runtime, "mock.tea", json!({})).await.unwrap(), "茶".repeat(5000));

    let mut registry = ToolRegistry::new();
    registry.register(tools).unwrap();
    assert_eq!(registry.call_text("mock.tea", json!({})).await.unwrap().matches('茶').count(), 4096);
}

#[tokio::test]
async fn a_message_over_the_limit_fails_its_call_alone() {
    let runtime = runtime_of(faulty(&[]).max_message_bytes(10_000)).await;
    assert_error(&call(&runtime, "mock.tea", json!({})).await.unwrap_err(), ErrorKind::Limit, "`max_message_bytes`");
    assert_eq!(call(&runtime, "mock.two_words", json!({})).await.unwrap(), "two words");
}

#[tokio::test]
async fn a_call_that_times_out_is_cancelled_on_the_server() {
    let runtime = runtime_of(faulty(&[])).await;
    let error = runtime.run_once("mock.hang", json!({})).timeout(Duration::from_millis(200)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    eventually(async || {
        let state = call(&runtime, "mock.state", json!({})).await.unwrap();
        state["cancelled"][0].is_number() && state["cancelled"] == state["hanging"]
    })
    .await;
}

#[tokio::test]
async fn a_tool_that_needs_approval_reaches_its_server_only_once_approved() {
    let runtime = runtime_of(faulty(&[]).approve("two*")).await;
    let waiting = call(&runtime, "mock.two_words", json!({})).await.unwrap_err();
    assert_eq!(waiting.kind(), ErrorKind::Waiting);
    call(&runtime, "mock.state", json!({})).await.unwrap();

    let id = waiting.request_id().unwrap();
    runtime.approve(id).await.unwrap();
    assert_eq!(runtime.wait(id).await.unwrap().content, "two words");
}

#[tokio::test]
async fn an_agent_may_call_only_the_tools_on_its_card() {
    struct Caller;

    #[agent(name = "drinker", tools("mock.t*"))]
    impl Caller {
        async fn process(&self, tool: String, ctx: &Context) -> Result<Value> {
            ctx.call(tool.as_str(), json!({})).await
        }
    }

    let runtime = Runtime::builder().tool(faulty(&[]).connect().await.unwrap()).agent(Caller).in_memory().unwrap();
    assert_eq!(call(&runtime, "drinker", json!("mock.two_words")).await.unwrap(), "two words");
    assert_eq!(call(&runtime, "drinker", json!("mock.exit")).await.unwrap_err().kind(), ErrorKind::Refused);
}

#[tokio::test]
async fn a_mistake_in_the_settings_is_named() {
    for (client, words) in [
        (faulty(&[]).approve("exot"), "no tool fits `exot`; the nearest name is `exit`"),
        (faulty(&[]).token("t"), "give it a variable"),
        (faulty(&[]).max_message_bytes(0), "`max_message_bytes`"),
        (McpClient::http("web", "localhost:3001"), "not a URL"),
        (McpClient::http("my web", "http://127.0.0.1:1"), "its name"),
        (McpClient::http("web", "http://127.0.0.1:1").token("a\nb"), "line break"),
    ] {
        assert_error(&refusal_of(client).await, ErrorKind::Config, words);
    }
}
