//! Tests of hermes through its public API.

mod agents;
mod api;
mod cli;
mod flows;
mod macros;
mod providers;
mod runtime;
mod stores;
mod transports;
mod trust;
