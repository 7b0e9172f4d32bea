//! Envelopes on Redis Streams. `docs/redis.md` has the wire format.

mod caller;
mod handle;
pub(crate) mod queue;
mod replies;
mod server;
mod status;
mod topic;
mod wire;

pub use handle::{Redis, RedisAgent};
pub use status::AgentStatus;
pub(crate) use wire::Entry;
