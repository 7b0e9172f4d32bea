//! Serves exposed recipients from Redis Streams.

mod handling;
mod intake;
mod settings;

pub use settings::Worker;
