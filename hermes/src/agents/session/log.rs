//! What a session's list holds, and what is read from its tail. Nothing here awaits or touches a store.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::agents::conversation::{Past, PastTurn};
use crate::agents::results::{Said, result_message};
use crate::agents::summary::Summary;
use crate::chat::{Message, ToolCall};
use crate::error::{Error, ErrorKind, Result};
use crate::id::{Id, Name};
use crate::journal::Item;

const NO_RESULT: &str = "The turn ended before this call's result was kept. The call may have taken effect.";
/// How many entries are read at first. It is enough to find the last turn's end.
const FIRST_PAGE: u64 = 8;

/// `turn` is the id of the call that began the turn.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    /// A place in the session's queue. A turn that takes another gives up its first.
    Queued {
        turn: Id,
        run: Id,
    },
    Said {
        turn: Id,
        said: Said,
    },
    Closed {
        turn: Id,
        state: State,
    },
    Failed {
        turn: Id,
    },
}

/// How a turn left the session, so that the next need not read it all.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    /// The position of the turn's own place in the queue.
    pub place: u64,
    /// Turns before this position are folded.
    pub from: u64,
    /// Set only by the turn that folded them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    pub shrunk: u32,
    pub results: u32,
    /// From the agent that is addressed to the one that it has handed the conversation over to.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub holders: BTreeMap<Name, Name>,
}

/// The entries from `start` on.
pub(super) struct Tail {
    pub start: u64,
    entries: VecDeque<Entry>,
}

impl Tail {
    pub fn at(start: u64) -> Self {
        Self { start, entries: VecDeque::new() }
    }

    pub fn end(&self) -> u64 {
        self.start + self.entries.len() as u64
    }

    /// Adds the items from `start` up to the first one here.
    pub fn prepend(&mut self, start: u64, items: Vec<Item>) -> Result<()> {
        if start + items.len() as u64 != self.start {
            // The session was forgotten meanwhile.
            *self = Self::at(0);
            return Ok(());
        }
        self.start = start;
        items.iter().rev().try_for_each(|item| read(item).map(|entry| self.entries.push_front(entry)))
    }

    pub fn append(&mut self, items: Vec<Item>) -> Result<()> {
        items.iter().try_for_each(|item| read(item).map(|entry| self.entries.push_back(entry)))
    }

    /// The position to read from next, if a turn needs more than is here.
    pub fn wanted(&self) -> Option<u64> {
        let further_back = self.start.saturating_sub(FIRST_PAGE.max(self.entries.len() as u64));
        Some(self.state().map_or(further_back, |state| state.from)).filter(|&wanted| wanted < self.start)
    }

    /// What the latest turn to succeed left.
    pub fn state(&self) -> Option<&State> {
        self.states().max_by_key(|state| state.place)
    }

    pub fn place_of(&self, turn: &Id) -> Option<u64> {
        self.places().filter(|(_, queued, _)| *queued == turn).map(|(place, ..)| place).last()
    }

    /// Whether `turn` has lost its place, as one does that is cancelled in the queue and resumed later.
    pub fn has_passed(&self, turn: &Id) -> bool {
        self.place_of(turn).is_none_or(|place| self.spoken().keys().next_back().is_some_and(|&latest| latest > place))
    }

    /// The turns before `turn` that may be under way, each with its run, the earliest first.
    pub fn ahead_of(&self, turn: &Id) -> Vec<(Id, Id)> {
        let ended = self.entries.iter().filter_map(|entry| match entry {
            Entry::Closed { turn, .. } | Entry::Failed { turn } => Some(turn),
            _ => None,
        });
        let (ended, latest): (HashSet<_>, _) = (ended.collect(), self.latest_places());
        let between = self.state().map_or(0, |state| state.place)..latest.get(turn).copied().unwrap_or_default();
        let open = |(place, turn, _): &_| between.contains(place) && latest[turn] == *place && !ended.contains(turn);
        self.places().filter(open).map(|(_, turn, run)| (turn.clone(), run.clone())).collect()
    }

    /// The turns before `turn`, and what has been said in it.
    pub fn recall(&self, turn: &Id) -> (Past, Vec<Said>) {
        let State { from, shrunk, results, .. } = self.state().cloned().unwrap_or_default();
        let summary = self.states().filter(|state| state.from == from).find_map(|state| state.summary.clone());
        let mut spoken = self.spoken();
        let present = self.place_of(turn).and_then(|place| spoken.remove(&place)).unwrap_or_default();
        let turns = spoken.split_off(&from).into_iter().map(|(position, said)| PastTurn { position, said }).collect();
        (Past { summary: summary.unwrap_or_default(), turns, shrunk, results }, present)
    }

    /// A turn that was under way when its session was forgotten leaves a state that is about another list.
    fn states(&self) -> impl Iterator<Item = &State> {
        self.entries.iter().filter_map(|entry| {
            let Entry::Closed { turn, state } = entry else { return None };
            let Some(index) = state.place.checked_sub(self.start) else { return Some(state) };
            matches!(self.entries.get(index as usize)?, Entry::Queued { turn: queued, .. } if queued == turn)
                .then_some(state)
        })
    }

    fn places(&self) -> impl Iterator<Item = (u64, &Id, &Id)> {
        (self.start..).zip(&self.entries).filter_map(|(position, entry)| match entry {
            Entry::Queued { turn, run } => Some((position, turn, run)),
            _ => None,
        })
    }

    fn latest_places(&self) -> HashMap<&Id, u64> {
        self.places().map(|(place, turn, _)| (turn, place)).collect()
    }

    /// Each turn's messages by its place, with a result for every call. A resumed turn's may lie far apart.
    fn spoken(&self) -> BTreeMap<u64, Vec<Said>> {
        let (places, mut turns) = (self.latest_places(), BTreeMap::<_, Vec<_>>::new());
        for entry in &self.entries {
            if let Entry::Said { turn, said } = entry
                && let Some(&place) = places.get(turn)
            {
                turns.entry(place).or_default().push(said.clone());
            }
        }
        turns.values_mut().for_each(repair);
        turns
    }
}

/// A step's results are saved together, so only a turn's last message can lack them.
fn repair(said: &mut Vec<Said>) {
    let calls = said.last().map(|last| last.message.tool_calls().to_vec()).unwrap_or_default();
    said.extend(calls.iter().map(|ToolCall { id, .. }| result_message(id, NO_RESULT.into(), true).into()));
}

fn read(item: &Item) -> Result<Entry> {
    item.content.decode().map_err(|error| Error::permanent(format!("the session is damaged, so forget it: {error}")))
}

/// The name of a session's list.
pub(crate) fn list_name(tenant: Option<&str>, id: &str) -> Result<String> {
    if id.is_empty() || id.len() > Id::MAX_LEN {
        return Err(Error::new(ErrorKind::BadInput, format!("a session's id is text of 1 to {} bytes", Id::MAX_LEN)));
    }
    Ok(format!("session:{}", json!([tenant, id])))
}

/// Every message of a whole list.
pub(crate) fn transcript(items: Vec<Item>) -> Result<Vec<Message>> {
    let mut tail = Tail::at(0);
    tail.append(items)?;
    Ok(tail.spoken().into_values().flatten().map(|said| said.message).collect())
}
