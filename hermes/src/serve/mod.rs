//! Every listener.

#[cfg(feature = "api")]
mod api;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(any(feature = "http-server", feature = "redis"))]
mod remote;

#[cfg(feature = "api")]
pub use api::*;
#[cfg(feature = "mcp")]
pub use mcp::Mcp;
#[cfg(any(feature = "http-server", feature = "redis"))]
pub use remote::*;
