//! Offers exposed recipients to MCP clients, as tools.

mod handler;
mod http;
mod offer;
mod server;

pub use server::Mcp;
