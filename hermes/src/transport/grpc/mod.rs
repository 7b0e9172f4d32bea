//! Envelopes over gRPC, as `proto/hermes/v1/agent.proto` defines them.

mod client;
pub(crate) mod proto;

pub use client::{Grpc, GrpcAgent};
