//! Every listener.

#[cfg(feature = "api")]
mod api;
mod remote;

#[cfg(feature = "api")]
pub use api::*;
pub use remote::*;
