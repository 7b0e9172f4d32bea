//! The chat types and the model adapters.

mod anthropic;
mod chat;
mod failures;
mod openai;
mod real;
mod schemas;
pub mod server;
mod settings;
