//! The tools of MCP servers, as ordinary tools named `SERVER.TOOL`.
//!
//! ```no_run
//! use hermes::{Runtime, tools::mcp::McpClient};
//! use std::process::Command;
//!
//! # async fn example() -> hermes::Result<()> {
//! let time = McpClient::stdio("time", &Command::new("mcp-server-time")).connect().await?;
//! let runtime = Runtime::builder().tool(time).in_memory()?;
//! # Ok(()) }
//! ```

mod client;
mod connection;
mod failure;
mod greeting;
mod http;
mod link;
mod mask;
mod process;
mod tool;

pub use client::McpClient;
