//! hermes as a server, to rmcp's own client and to plain HTTP requests.

use std::process::Command;

use hermes::prelude::*;
use hermes::serve::{Expose, Mcp, Sender, Token};
use hermes::testing::ScriptedTool;
use hermes::tools::mcp::McpClient;
use rmcp::RoleClient;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, RunningService, serve_client_with_lifecycle};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use crate::support::{COUNTERPART, assert_error, call, eventually, runtime_of, serve};

type Client = RunningService<RoleClient, ()>;

#[tool(idempotent)]
async fn hang() {
    std::future::pending::<()>().await;
}

#[tool(approve)]
async fn pay(amount: u32) -> u32 {
    amount
}

#[message]
enum Tree {
    Leaf(u32),
    Branch(Vec<Tree>),
}

struct Mirror;

#[agent(name = "mirror")]
impl Mirror {
    async fn process(&self, tree: Tree) -> Result<Tree> {
        Ok(tree)
    }
}

fn expose(names: &[&str]) -> (Runtime, Expose) {
    let builder = Runtime::builder().tool(Hang).tool(Pay).agent(Mirror).flow(Flow::new("twice").then("mirror"));
    let runtime = builder.tool(ScriptedTool::new("secret")).in_memory().unwrap();
    let expose = Expose::new(runtime.clone(), names).unwrap();
    (runtime, expose.sender(Sender::new("ann").unwrap(), Token::new("s3cret").unwrap()))
}

/// One that keeps a session, and one that does not.
async fn clients(mcp: Mcp) -> [Client; 2] {
    let config = StreamableHttpClientTransportConfig::with_uri(serve(mcp.router()).await).auth_header("s3cret");
    let connect = async |lifecycle| {
        let transport = StreamableHttpClientTransport::with_client(http_client(), config.clone());
        serve_client_with_lifecycle((), transport, lifecycle).await.unwrap()
    };
    let discover = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
    let with_session = ClientLifecycleMode::Initialize;
    let clients = [connect(with_session).await, connect(discover).await];
    assert!(clients[0].peer_info().unwrap().protocol_version.has_initialize());
    clients
}

fn http_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

async fn ask(client: &Client, call: Value) -> Result<Value, rmcp::ServiceError> {
    let call: CallToolRequestParams = serde_json::from_value(call).unwrap();
    client.call_tool(call).await.map(|result| json!(result))
}

#[tokio::test]
async fn only_what_is_exposed_is_listed_or_reached() {
    for client in clients(Mcp::new(expose(&["pay", "mirror", "twice"]).1)).await {
        let names: Vec<_> = client.list_all_tools().await.unwrap().into_iter().map(|tool| tool.name).collect();
        assert_eq!(names, ["mirror", "pay", "twice"]);
        let error = ask(&client, json!({ "name": "secret" })).await.unwrap_err();
        assert!(error.to_string().contains("there is no tool `secret`"), "{error}");
    }
}

#[tokio::test]
async fn only_an_idempotent_tool_or_what_is_marked_read_only_invites_repeats() {
    let mcp = Mcp::new(expose(&["hang", "mirror", "pay", "twice"]).1).read_only("mirror").unwrap();
    assert_error(&mcp.clone().read_only("secret").unwrap_err(), ErrorKind::Config, "not exposed");
    let tools = clients(mcp).await[0].list_all_tools().await.unwrap();
    let hints = tools.into_iter().map(|tool| tool.annotations.unwrap());
    let hints: Vec<_> = hints.map(|hints| (hints.read_only_hint == Some(true), hints.is_idempotent())).collect();
    assert_eq!(hints, [(false, true), (true, true), (false, false), (false, false)]);
}

#[tokio::test]
async fn what_is_no_object_is_wrapped_and_its_schema_still_holds() {
    let [client, _] = clients(Mcp::new(expose(&["mirror"]).1)).await;
    let tree = json!({ "Branch": [{ "Branch": [{ "Leaf": 1 }] }] });
    let result = ask(&client, json!({ "name": "mirror", "arguments": { "input": tree } })).await.unwrap();
    assert_eq!(result["structuredContent"], json!({ "result": tree }));
    assert_eq!(result["content"][0]["text"], tree.to_string());

    let result = ask(&client, json!({ "name": "mirror", "arguments": { "inptu": tree } })).await.unwrap();
    assert_eq!((&result["isError"], &result["_meta"]["hermes/error"]["kind"]), (&json!(true), &json!("bad_input")));

    let schema = client.list_all_tools().await.unwrap()[0].schema_as_json_value();
    let checker = hermes::FnTool::new(ToolCard::new("check", "", schema), |_, _| async { Ok(()) }).unwrap();
    let checker = Runtime::builder().tool(checker).in_memory().unwrap();
    call(&checker, "check", json!({ "input": tree })).await.unwrap();
    call(&checker, "check", json!({ "input": { "Branch": [{ "Leaf": "one" }] } })).await.unwrap_err();
}

#[tokio::test]
async fn a_run_that_waits_says_so_and_its_message_id_fetches_the_result() {
    let (runtime, expose) = expose(&["pay"]);
    for client in clients(Mcp::new(expose)).await {
        let waiting = ask(&client, json!({ "name": "pay", "arguments": { "amount": 5 } })).await.unwrap();
        let (meta, text) = (&waiting["_meta"], waiting["content"][0]["text"].as_str().unwrap());
        let id = meta["hermes/request_id"].as_str().unwrap();
        assert!(waiting["isError"] == true && text.contains("WAITING") && text.contains(id), "{waiting}");
        assert!(id.starts_with("ann:"), "{id}");

        runtime.approve(id).await.unwrap();
        runtime.wait(id).await.unwrap();
        let meta = json!({ "hermes/message_id": meta["hermes/message_id"] });
        let again = ask(&client, json!({ "name": "pay", "arguments": { "amount": 5 }, "_meta": meta })).await.unwrap();
        assert_eq!(again["structuredContent"], json!({ "result": 5 }), "{again}");
    }
}

#[tokio::test]
async fn a_cancelled_call_cancels_its_run() {
    let (runtime, expose) = expose(&["hang"]);
    let count = async |status| runtime.runs().status(status).await.unwrap().len();
    for (earlier, client) in clients(Mcp::new(expose)).await.iter().enumerate() {
        tokio::select! {
            ended = ask(client, json!({ "name": "hang" })) => panic!("{ended:?}"),
            () = eventually(async || count(Status::Running).await == 1) => {}
        }
        eventually(async || count(Status::Cancelled).await == earlier + 1).await;
    }
}

#[tokio::test]
async fn a_request_needs_the_token_an_own_host_and_an_own_origin() {
    let mcp = Mcp::new(expose(&["pay"]).1).allow_host("tea.example").allow_origin("https://app.example:443");
    let url = serve(mcp.router()).await;
    let own = url.strip_suffix("/mcp").unwrap();
    let hello =
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let hello = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello });
    for (token, headers, status) in [
        (None, &[][..], 401),
        (Some("guess"), &[], 401),
        (Some("s3cret"), &[], 200),
        (Some("s3cret"), &[("host", "evil.example")], 403),
        (Some("s3cret"), &[("host", "evil.example"), ("origin", "http://evil.example")], 403),
        (Some("s3cret"), &[("host", "tea.example")], 200),
        (Some("s3cret"), &[("origin", "http://evil.example")], 403),
        (Some("s3cret"), &[("origin", "null")], 403),
        (Some("s3cret"), &[("origin", own)], 200),
        (Some("s3cret"), &[("origin", "https://app.example")], 200),
    ] {
        let request = http_client().post(&url).json(&hello).header("accept", "application/json, text/event-stream");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let request = token.into_iter().fold(request, reqwest::RequestBuilder::bearer_auth);
        assert_eq!(request.send().await.unwrap().status(), status, "{token:?} {headers:?}");
    }
}

#[tokio::test]
async fn one_runtime_uses_another_over_stdio() {
    let runtime = runtime_of(McpClient::stdio("other", Command::new(COUNTERPART).arg("stdio"))).await;
    assert_eq!(call(&runtime, "other.count", json!({ "input": "green tea" })).await.unwrap(), json!({ "words": 2 }));
    assert_eq!(call(&runtime, "other.test_image_content", json!({})).await.unwrap()["content"][0]["type"], "image");
    let error = call(&runtime, "other.test_error_handling", json!({})).await.unwrap_err();
    assert_error(&error, ErrorKind::Failed, "out of tea");
}
