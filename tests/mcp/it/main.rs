//! Tests of MCP in both directions. Those of processes read `/proc`, so they need Linux.

mod client;
mod command;
mod http;
mod processes;
mod real;
mod server;
mod support;
