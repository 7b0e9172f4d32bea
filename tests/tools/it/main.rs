//! The built-in tools. Every guard is tried on files, servers and databases that the test itself sets up.
#![cfg(unix)]

mod config;
mod fetch;
mod fetch_rules;
mod files;
mod postgres;
mod server;
mod shell;
mod sqlite;
mod support;
