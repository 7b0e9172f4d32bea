//! Adds up what runs did, by recipient.

use std::time::Duration;

use foldhash::HashMap;

use super::event::{CallKind, Change, Event};
use super::status::Status;
use crate::budget::Spending;
use crate::id::Name;
use crate::time::Timestamp;

/// The upper bounds of [`Figures::buckets`], in seconds.
pub(crate) const BUCKETS: [f64; 12] = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 60.0, 300.0];
/// The ways in which a call or a run can end, in the order of [`Figures::ended`].
pub(crate) const ENDINGS: [Status; 4] = [Status::Success, Status::Failed, Status::Timeout, Status::Cancelled];

#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub runs_opened: u64,
    pub runs_ended: [u64; ENDINGS.len()],
    pub recipients: HashMap<Name, Figures>,
}

/// What one recipient did.
#[derive(Clone, Default)]
pub(crate) struct Figures {
    pub ended: [u64; ENDINGS.len()],
    pub retries: u64,
    pub spent: Spending,
    /// How many attempts ended, and their time in all.
    pub attempts: u64,
    pub busy: Duration,
    /// How many attempts took at most each of [`BUCKETS`], and more than the one before.
    pub buckets: [u64; BUCKETS.len()],
}

impl Tally {
    /// Adds a journal's events from `from` on. `key` gives the name to count an address under, if any.
    pub fn add<'a>(&mut self, events: &'a [Event], from: usize, key: impl Fn(&'a Name) -> Option<&'a Name>) {
        let mut calls: Vec<(Option<&Name>, Option<Timestamp>)> = Vec::new();
        for (seq, event) in events.iter().enumerate() {
            let is_new = seq >= from;
            let ending = ENDINGS.iter().position(|&status| Some(status) == event.status());
            match (&event.change, calls.get_mut(event.call as usize)) {
                (Change::Opened(_), _) => self.runs_opened += u64::from(is_new),
                (Change::Called(calling), None) => {
                    calls.push((is_delivered(calling.kind).then(|| key(&calling.recipient)).flatten(), None));
                }
                (Change::Spent(spent), Some((Some(name), _))) if is_new => {
                    self.recipients.entry((*name).clone()).or_default().spent += **spent;
                }
                (Change::Started, Some((_, began))) => *began = Some(event.at),
                (change, Some((Some(name), began)))
                    if ending.is_some() || matches!(change, Change::Retrying { .. }) =>
                {
                    let took = began.take().map(|began| event.at.since(began));
                    if is_new {
                        self.recipients.entry((*name).clone()).or_default().count(ending, took);
                    }
                }
                _ => {}
            }
            if let Some(ending) = ending.filter(|_| is_new && event.call == 0) {
                self.runs_ended[ending] += 1;
            }
        }
    }
}

/// Whether a call reaches the recipient that it names.
pub(crate) fn is_delivered(kind: CallKind) -> bool {
    !matches!(kind, CallKind::Record | CallKind::Decision | CallKind::Start | CallKind::Wait)
}

impl Figures {
    fn count(&mut self, ending: Option<usize>, took: Option<Duration>) {
        *ending.map_or(&mut self.retries, |ending| &mut self.ended[ending]) += 1;
        if let Some(took) = took {
            (self.attempts, self.busy) = (self.attempts + 1, self.busy + took);
            let bucket = BUCKETS.partition_point(|&bound| bound < took.as_secs_f64());
            self.buckets.get_mut(bucket).into_iter().for_each(|count| *count += 1);
        }
    }
}
