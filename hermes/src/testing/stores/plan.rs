//! Decides which appends a [`FaultyStore`](super::FaultyStore) spoils.

use std::collections::HashSet;

use crate::id::{Id, Name};
use crate::journal::{Append, Change, Event};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fault {
    CrashBefore,
    CrashAfter,
    LoseAcknowledgement,
}

pub(super) enum Trigger {
    /// The append with this number, from 1.
    Nth(usize),
    /// The append that holds a result of this recipient.
    ResultOf(Name),
}

#[derive(Default)]
pub(super) struct Plan {
    pub faults: Vec<(Trigger, Fault)>,
    pub appends: usize,
    /// A result names its call and not its recipient, so the calls to watched recipients are noted.
    calls: HashSet<(Id, u32, Name)>,
}

impl Plan {
    /// Counts an append, and gives what is to go wrong with it.
    pub fn fault_for(&mut self, append: &Append) -> Option<Fault> {
        self.appends += 1;
        self.note_calls(&append.id, &append.events);
        let holds_result_of = |recipient: &Name| {
            append.events.iter().any(|event| {
                matches!(event.change, Change::Succeeded { .. } | Change::Failed { .. })
                    && self.calls.contains(&(append.id.clone(), event.call, recipient.clone()))
            })
        };
        let due = self.faults.iter().find(|(trigger, _)| match trigger {
            Trigger::Nth(number) => *number == self.appends,
            Trigger::ResultOf(recipient) => holds_result_of(recipient),
        });
        due.map(|&(_, fault)| fault)
    }

    pub fn note_calls(&mut self, run: &Id, events: &[Event]) {
        for event in events {
            let recipient = match &event.change {
                Change::Opened(opening) => &opening.recipient,
                Change::Called(calling) => &calling.recipient,
                _ => continue,
            };
            if self.faults.iter().any(|(trigger, _)| matches!(trigger, Trigger::ResultOf(name) if name == recipient)) {
                self.calls.insert((run.clone(), event.call, recipient.clone()));
            }
        }
    }
}
