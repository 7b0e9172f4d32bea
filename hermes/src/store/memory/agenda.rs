//! Indexes the runs that may need an owner's attention, so that finding them reads no others.

use std::collections::{BTreeMap, BTreeSet};

use super::run::Run;
use crate::id::Id;
use crate::time::Timestamp;

/// Holds runs by their numbers.
#[derive(Default)]
pub(super) struct Agenda {
    owned: BTreeMap<Id, BTreeSet<u64>>,
    timers: BTreeSet<(Timestamp, u64)>,
    unread: BTreeSet<u64>,
}

impl Agenda {
    pub fn insert(&mut self, run: &Run) {
        if let Some(owner) = &run.owner {
            self.owned.entry(owner.clone()).or_default().insert(run.number);
        }
        if let Some(wake_at) = run.head.wake_at {
            self.timers.insert((wake_at, run.number));
        }
        if run.has_letters_to_read() {
            self.unread.insert(run.number);
        }
    }

    pub fn remove(&mut self, run: &Run) {
        if let Some(owner) = &run.owner
            && let Some(owned) = self.owned.get_mut(owner)
            && owned.remove(&run.number)
            && owned.is_empty()
        {
            self.owned.remove(owner);
        }
        if let Some(wake_at) = run.head.wake_at {
            self.timers.remove(&(wake_at, run.number));
        }
        if run.has_letters_to_read() {
            self.unread.remove(&run.number);
        }
    }

    /// The runs of the owners that `is_dead` picks.
    pub fn orphans(&self, is_dead: impl Fn(&Id) -> bool) -> impl Iterator<Item = u64> {
        self.owned.iter().filter(move |(owner, _)| is_dead(owner)).flat_map(|(_, runs)| runs).copied()
    }

    /// The runs that are due at `now`. One with both a letter and a timer comes twice.
    pub fn due(&self, now: Timestamp) -> impl Iterator<Item = u64> {
        self.unread.iter().copied().chain(self.timers.range(..=(now, u64::MAX)).map(|&(_, number)| number))
    }

    pub fn next_after(&self, now: Timestamp) -> Option<Timestamp> {
        self.timers.range((now, u64::MAX)..).next().map(|&(wake_at, _)| wake_at)
    }
}
