//! The runs that are live in this process, and who waits for one to become so.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::live::Run;
use crate::id::Id;

const SHARDS: usize = 64;

/// Aligned so that no two share a cache line.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<HashMap<Id, Arc<Run>>>);

pub(super) struct Registry {
    shards: [Shard; SHARDS],
    hasher: RandomState,
    watched: Mutex<HashMap<Id, watch::Sender<Option<Arc<Run>>>>>,
}

/// Is told each time that a stored run is taken up here.
pub(super) struct Watch<'a> {
    registry: &'a Registry,
    id: Id,
    runs: watch::Receiver<Option<Arc<Run>>>,
}

impl Registry {
    pub fn new() -> Self {
        Self {
            shards: std::array::from_fn(|_| Shard::default()),
            hasher: RandomState::default(),
            watched: Mutex::default(),
        }
    }

    /// Adds `run`, or gives the one that is live under its id.
    pub fn insert(&self, run: &Arc<Run>) -> Result<(), Arc<Run>> {
        match self.shard(run.id()).lock().entry(run.id().clone()) {
            Entry::Occupied(live) => Err(live.get().clone()),
            Entry::Vacant(place) => Ok(_ = place.insert(run.clone())),
        }
    }

    pub fn remove(&self, id: &str) {
        self.shard(id).lock().remove(id);
    }

    pub fn get(&self, id: &str) -> Option<Arc<Run>> {
        self.shard(id).lock().get(id).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Run>> {
        self.shards.iter().flat_map(|shard| shard.0.lock().values().cloned().collect::<Vec<_>>()).collect()
    }

    pub fn watch(&self, id: &str) -> Watch<'_> {
        let runs = self.watched.lock().entry(id.into()).or_default().subscribe();
        Watch { registry: self, id: id.into(), runs }
    }

    pub fn announce(&self, run: &Arc<Run>) {
        self.watched.lock().get(run.id()).map(|watchers| watchers.send_replace(Some(run.clone())));
    }

    fn shard(&self, id: &str) -> &Mutex<HashMap<Id, Arc<Run>>> {
        &self.shards[self.hasher.hash_one(id) as usize % SHARDS].0
    }
}

impl Watch<'_> {
    /// The run, if it has been taken up since this was last asked.
    pub fn taken(&mut self) -> Option<Arc<Run>> {
        let run = self.runs.borrow_and_update();
        run.clone().filter(|_| run.has_changed())
    }

    /// The run as it was last taken up, even if it has ended since.
    pub async fn next(&mut self) -> Option<Arc<Run>> {
        self.runs.changed().await.ok()?;
        self.runs.borrow_and_update().clone()
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let mut watched = self.registry.watched.lock();
        // Lets go of the receiver while the lock is held, so that the count below is exact.
        self.runs = watch::channel(None).1;
        if watched.get(&self.id).is_some_and(|watchers| watchers.receiver_count() == 0) {
            watched.remove(&self.id);
        }
    }
}
