//! A store whose owner can lose its lease and live on.

use std::ops::Range;

use hermes::Timestamp;
use hermes::journal::{Append, Appended, Event, Item, Letter, Presence, Ready, RunFilter, RunSummary, Serves, Store};

use super::support::*;

/// Crashing `lease` makes the owner count as dead, while it can still write to `store`.
pub struct Leased {
    pub lease: FaultyStore,
    pub store: MemoryStore,
}

#[async_trait]
impl Store for Leased {
    async fn join(&self, owner: &Id) -> Result<Presence> {
        self.lease.join(owner).await
    }

    async fn append(&self, append: Append) -> Result<Appended> {
        self.store.append(append).await
    }

    async fn claim(&self, id: &str, owner: &Id) -> Result<Option<u64>> {
        self.lease.claim(id, owner).await
    }

    async fn summary(&self, id: &str) -> Result<Option<RunSummary>> {
        self.store.summary(id).await
    }

    async fn events(&self, id: &str, seq: u32) -> Result<Vec<Event>> {
        self.store.events(id, seq).await
    }

    async fn list(&self, filter: &RunFilter) -> Result<Vec<RunSummary>> {
        self.store.list(filter).await
    }

    async fn ready(&self, owner: &Id, now: Timestamp, serves: Serves, limit: usize) -> Result<Ready> {
        self.lease.ready(owner, now, serves, limit).await
    }

    async fn post(&self, id: &str, letter: Letter) -> Result<bool> {
        self.store.post(id, letter).await
    }

    async fn inbox(&self, id: &str) -> Result<Vec<Letter>> {
        self.store.inbox(id).await
    }

    async fn changed(&self, owner: &Id) -> bool {
        self.store.changed(owner).await
    }

    async fn prune(&self, ids: &[Id], before: Timestamp) -> Result<usize> {
        self.store.prune(ids, before).await
    }

    async fn push(&self, list: &str, items: Vec<Item>) -> Result<u64> {
        self.store.push(list, items).await
    }

    async fn items(&self, list: &str, positions: Range<u64>) -> Result<Vec<Item>> {
        self.store.items(list, positions).await
    }

    async fn forget(&self, list: &str) -> Result<()> {
        self.store.forget(list).await
    }
}
