//! The other end of a test: hermes as an MCP server or client, a server that misbehaves, or the `hermes` command.

mod faulty;
mod offered;

use std::env;
use std::process::ExitCode;

use hermes::cli::Cli;
use hermes::prelude::*;
use hermes::serve::{Expose, Mcp, Token, listen};
use hermes::tools::mcp::McpClient;
use tokio::net::TcpListener;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["stdio"] => Mcp::new(offered::expose()?).read_only("add")?.stdio().await,
        ["http"] => serve(offered::expose()?.without_token()).await,
        ["http", token] => serve(offered::expose()?.token(Token::new(token)?)).await,
        ["client", url] => call_every_tool(url).await,
        ["faulty", ref faults @ ..] => faulty::serve(faults),
        _ => return Ok(Cli::new(Runtime::builder()).main().await),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Prints its URL, and serves until it is killed.
async fn serve(expose: Expose) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/mcp", listener.local_addr()?);
    listen(listener, Mcp::new(expose).read_only("add")?.router(), std::future::pending()).await;
    Ok(())
}

/// What the conformance suite expects of a client.
async fn call_every_tool(url: &str) -> Result<()> {
    let tools = McpClient::http("suite", url).connect().await?;
    let cards: Vec<_> = tools.iter().map(|tool| tool.card()).collect();
    let runtime = Runtime::builder().tool(tools).in_memory()?;
    for card in cards {
        let required = card.input_schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let arguments: Value = required.map(|name| (name, 2)).collect();
        println!("{}", runtime.run_once(card.name.as_str(), arguments).await?.content);
    }
    runtime.shutdown().await
}
