//! The agents that workers have registered, with their health and backlog.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use futures_util::future::try_join_all;
use redis::Script;
use serde::Serialize;

use super::handle::Redis;
use crate::error::Result;
use crate::transport::description::Description;

static STATUS: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("status.lua")));

/// An agent that a worker has registered.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AgentStatus {
    /// Its name, and what it takes and gives.
    #[serde(flatten)]
    pub card: Description,
    /// How many workers serve it now. It is healthy if there is one.
    pub workers: u64,
    /// How many requests wait for a worker.
    pub backlog: u64,
    /// How many requests workers have taken, and not yet answered.
    pub running: u64,
    /// How many entries its dead-letter stream holds.
    pub dead: u64,
}

impl Redis {
    /// Every agent that a worker has ever registered, by name.
    pub async fn agents(&self) -> Result<Vec<AgentStatus>> {
        let server = &self.server;
        let cards: BTreeMap<String, Vec<u8>> = server.query(redis::cmd("HGETALL").arg(server.key(&["agents"]))).await?;
        let status = async |(name, card): (String, Vec<u8>)| {
            let mut count = STATUS.key(server.key(&["workers", &name]));
            count.key(server.key(&["dead", &name])).key(&server.lanes(&name));
            let (workers, backlog, running, dead) = server.run(&count).await?;
            // One worker's bad card must not hide the others.
            let card = Description { name: name.into(), ..Description::read(&card).unwrap_or_default() };
            Ok(AgentStatus { card, workers, backlog, running, dead })
        };
        try_join_all(cards.into_iter().map(status)).await
    }
}
