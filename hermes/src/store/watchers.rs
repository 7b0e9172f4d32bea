//! Wakes the owners in this process that wait in [`Store::changed`](crate::journal::Store::changed).

use std::sync::Arc;

use tokio::sync::Notify;

use crate::id::Id;

/// A bell for each owner. It stays rung until its owner hears it, so nothing is lost between two waits.
#[derive(Default)]
pub(super) struct Watchers(Vec<(Id, Arc<Notify>)>);

impl Watchers {
    /// Starts to keep track of what `owner` has not heard of.
    pub fn add(&mut self, owner: &Id) {
        if self.find(owner).is_none() {
            self.0.push((owner.clone(), Arc::default()));
        }
    }

    /// Forgets `owner`, and tells the others, who may now take its runs.
    pub fn remove(&mut self, owner: &Id) {
        self.0.retain(|(watcher, _)| watcher != owner);
        self.ring(None);
    }

    /// The bell of `owner`. One that was not being tracked may have missed anything, so its bell is rung.
    pub fn bell(&mut self, owner: &Id) -> Arc<Notify> {
        self.find(owner).unwrap_or_else(|| {
            let bell = Arc::new(Notify::new());
            bell.notify_one();
            self.0.push((owner.clone(), bell.clone()));
            bell
        })
    }

    /// Tells everyone but `writer` of a change.
    pub fn ring(&self, writer: Option<&Id>) {
        self.0.iter().filter(|(watcher, _)| Some(watcher) != writer).for_each(|(_, bell)| bell.notify_one());
    }

    fn find(&self, owner: &Id) -> Option<Arc<Notify>> {
        self.0.iter().find(|(watcher, _)| watcher == owner).map(|(_, bell)| bell.clone())
    }
}
