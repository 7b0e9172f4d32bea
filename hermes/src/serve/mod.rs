//! Every listener.

#[cfg(feature = "api")]
mod api;
#[cfg(any(feature = "http-server", feature = "redis"))]
mod remote;

#[cfg(feature = "api")]
pub use api::*;
#[cfg(any(feature = "http-server", feature = "redis"))]
pub use remote::*;
