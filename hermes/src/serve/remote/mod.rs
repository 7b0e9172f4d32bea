//! Serves local recipients to other processes.

#[cfg(feature = "http-server")]
mod listen;
#[cfg(feature = "http-server")]
mod patience;
#[cfg(feature = "http-server")]
mod token;

#[cfg(feature = "http-server")]
pub use {listen::listen, token::Token};
