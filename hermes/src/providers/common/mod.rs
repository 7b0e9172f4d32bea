//! What both adapters share.

pub mod client;
pub mod correction;
pub mod endpoint;
pub mod failure;
pub mod names;
pub mod plan;
pub mod reply;
pub mod schema;
pub mod strict;
