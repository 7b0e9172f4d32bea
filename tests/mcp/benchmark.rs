//! The time of one MCP call through a hermes runtime, beside the same call on bare rmcp.
//!
//! The server is this program again. It echoes over stdio and does no work, so that hermes's share is at its largest.

use std::env;
use std::process::{Command, Stdio};
use std::time::Instant;

use hermes::BoxError;
use hermes::prelude::*;
use hermes::tools::mcp::McpClient;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, JsonObject, ListToolsResult, PaginatedRequestParams,
    ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::{ClientLifecycleMode, RequestContext, serve_client_with_lifecycle};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

const ROUNDS: usize = 21;
const CALLS: u32 = 200;

struct Echo;

impl ServerHandler for Echo {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema = JsonObject::from_iter([("type".into(), "object".into())]);
        Ok(ListToolsResult::with_all_items(vec![rmcp::model::Tool::new("echo", "Gives its arguments.", schema)]))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::structured(call.arguments.unwrap_or_default().into()).into())
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    if env::args().nth(1).is_some_and(|role| role == "server") {
        Echo.serve(rmcp::transport::io::stdio_pipes()).await?.waiting().await?;
        return Ok(());
    }
    // On a worker, as an application's calls are, and not on the thread that only blocks on them.
    tokio::spawn(compare()).await?
}

async fn compare() -> Result<(), BoxError> {
    let mut server = Command::new(env::current_exe()?);
    server.arg("server");
    let runtime = Runtime::builder().tool(McpClient::stdio("bench", &server).connect().await?).in_memory()?;

    let mut child = tokio::process::Command::from(server).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let pipes = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
    let lifecycle = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
    let bare = serve_client_with_lifecycle((), pipes, lifecycle).await?;

    let payload = JsonObject::from_iter([("n".into(), 0.into()), ("text".into(), "x".repeat(1024).into())]);
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    // In turns, so that a change in the machine's load falls on both.
    for _ in 0..ROUNDS {
        let start = Instant::now();
        for _ in 0..CALLS {
            assert_eq!(runtime.run_once("bench.echo", Value::from(payload.clone())).await?.content["n"], 0);
        }
        let middle = Instant::now();
        for _ in 0..CALLS {
            let reply = bare.call_tool(CallToolRequestParams::new("echo").with_arguments(payload.clone())).await?;
            assert_eq!(reply.structured_content.unwrap_or_default()["n"], 0);
        }
        ours.push((middle - start) / CALLS);
        theirs.push(middle.elapsed() / CALLS);
    }
    let [ours, theirs] = [ours, theirs].map(|mut times| times.select_nth_unstable(ROUNDS / 2).1.as_secs_f64() * 1e6);
    println!("an MCP call over stdio: {ours:.2} µs; bare rmcp: {theirs:.2} µs; ratio {:.2}", ours / theirs);

    bare.cancel().await?;
    child.wait().await?;
    Ok(runtime.shutdown().await?)
}
