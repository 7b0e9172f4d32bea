//! Tests of hermes through its public API.

mod flows;
mod macros;
mod providers;
mod runtime;
mod stores;
