//! Logs and OpenTelemetry, both read from the Router's `call` spans.

mod call;
mod install;
mod layer;
mod logs;
mod otlp;

pub use install::Telemetry;
