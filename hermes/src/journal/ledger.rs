//! What a run's calls have spent on models, as its events tell it.

use std::collections::BTreeMap;

use super::event::{Change, Event};
use crate::budget::Spending;

#[derive(Default)]
pub(crate) struct Ledger {
    /// For each call, its parent, and what it and those beneath it are known to have spent.
    accounts: Vec<(u32, Spending)>,
    /// The attempts in flight, by call.
    reservations: BTreeMap<u32, Spending>,
    applied: usize,
}

impl Ledger {
    pub fn catch_up(&mut self, events: &[Event]) {
        for event in events.iter().skip(self.applied) {
            match &event.change {
                Change::Called(calling) if event.call as usize == self.accounts.len() => {
                    self.accounts.push((calling.parent, Spending::default()));
                }
                Change::Reserved(most) => _ = self.reservations.insert(event.call, **most),
                Change::Spent(spent) => {
                    self.reservations.remove(&event.call);
                    self.charge(event.call, **spent);
                }
                // An attempt that a crash kept from saying what it cost, costs what it reserved.
                Change::Stopped { .. } => {
                    self.reservations.remove(&event.call).into_iter().for_each(|most| self.charge(event.call, most));
                }
                Change::Woken | Change::Recovered | Change::Resumed(_) => {
                    std::mem::take(&mut self.reservations).into_iter().for_each(|(call, most)| self.charge(call, most));
                }
                _ => {}
            }
        }
        self.applied = events.len();
    }

    /// What `call` and those beneath it have spent.
    pub fn spent(&self, call: u32) -> Spending {
        self.accounts.get(call as usize).map_or_else(Spending::default, |(_, spent)| *spent)
    }

    /// What the attempts in flight beneath `call` may yet spend.
    pub fn reserved(&self, call: u32) -> Spending {
        let beneath = |&(&attempt, _): &(&u32, &Spending)| self.lineage(attempt).any(|above| above == call);
        self.reservations.iter().filter(beneath).map(|(_, most)| *most).sum()
    }

    /// `call`, and each above it.
    fn lineage(&self, call: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(call), |&call| {
            Some(self.accounts.get(call as usize)?.0).filter(|&parent| parent != call)
        })
    }

    fn charge(&mut self, mut call: u32, spent: Spending) {
        while let Some((parent, total)) = self.accounts.get_mut(call as usize) {
            *total += spent;
            if std::mem::replace(&mut call, *parent) == *parent {
                return;
            }
        }
    }
}
