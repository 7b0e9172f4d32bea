//! Compares a replay with the run that it follows.

use std::collections::VecDeque;
use std::fmt;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use serde::Serialize;
use serde_json::{Value, json};

use super::contrast::contrast;
use super::event::CallKind;
use super::status::Status;
use super::text::brief;
use super::trace::{CallTrace, Trace};
use crate::content::Content;

/// The first thing that a replay did differently.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The calls that lead to it, from the run's own, such as `refunds > assess[2]: assessor > model:default`.
    pub call: String,
    /// What about the call differs.
    pub kind: DifferenceKind,
    /// The first field that differs, such as `cases[2].amount`. It is empty if the values differ as a whole.
    pub path: String,
    /// What the stored run has there, if anything.
    pub recorded: Option<Content>,
    /// What the replay has there, if anything.
    pub replayed: Option<Content>,
}

/// What differs about a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DifferenceKind {
    /// The step calls another recipient.
    Recipient,
    /// It was given other input.
    Input,
    /// It gave other output.
    Output,
    /// It ended in another state, or with another error.
    Outcome,
    /// Only the replay made it. `replayed` is its input.
    Added,
    /// Only the stored run made it. `recorded` is its input.
    Dropped,
}

impl Difference {
    /// Calls are paired by their place in the tree, so the order in which parallel ones ran does not count.
    pub(crate) fn between(recorded: &Trace, replayed: &Trace) -> Option<Self> {
        let (then, now) = (children(recorded), children(replayed));
        let mut pairs = vec![(recorded.calls().first()?, replayed.calls().first()?)];
        let mut first = None::<((u32, u32), Self)>;
        // `when` is a `seq` of the replay, and an order among what is found at that one.
        let mut note = |when, trace: &Trace, call: &CallTrace, difference: Self| {
            if first.as_ref().is_none_or(|(earliest, _)| when < *earliest) {
                first = Some((when, Self { call: lineage(trace, call), ..difference }));
            }
        };
        while let Some((old, new)) = pairs.pop() {
            of_requests(old, new).into_iter().for_each(|found| note((new.called_seq, 0), replayed, new, found));
            if let Some((seq, found)) = new.ended_seq.zip(of_results(old, new)) {
                note((seq, u32::MAX), replayed, new, found);
            }
            // It was given its record, so nothing ran beneath it.
            if new.attempts == 0 {
                continue;
            }
            let (mut dropped, mut added) = (then[old.number as usize].clone(), now[new.number as usize].clone());
            pair(&mut dropped, &mut added, &mut pairs, step);
            let unplaced = |call: &CallTrace| call.place.is_none().then(|| call.recipient.clone());
            pair(&mut dropped, &mut added, &mut pairs, |call| Some((unplaced(call)?, call.input.digest())));
            pair(&mut dropped, &mut added, &mut pairs, unplaced);
            // How far the other steps had come when one ended the flow is a matter of time.
            if new.kind == CallKind::Flow && new.error.is_some() && new.error == old.error {
                continue;
            }
            let was_made = |call: &&CallTrace| !matches!(call.status, Status::Skipped | Status::Cancelled);
            for call in added.into_iter().filter(was_made) {
                let found = Self::new(DifferenceKind::Added, None, Some(call.input.clone()));
                note((call.called_seq, 0), replayed, call, found);
            }
            for call in dropped.into_iter().filter(was_made) {
                let found = Self::new(DifferenceKind::Dropped, Some(call.input.clone()), None);
                new.ended_seq.into_iter().for_each(|seq| note((seq, call.number), recorded, call, found.clone()));
            }
        }
        first.map(|(_, difference)| difference)
    }

    fn new(kind: DifferenceKind, recorded: Option<Content>, replayed: Option<Content>) -> Self {
        Self { call: String::new(), kind, path: String::new(), recorded, replayed }
    }

    fn within(kind: DifferenceKind, old: &Value, new: &Value, mut ignored: impl FnMut(&str) -> bool) -> Option<Self> {
        let found = contrast(old, new, &mut ignored)?;
        let [recorded, replayed] = found.sides.map(|side| side.cloned().map(Content::from));
        Some(Self { path: found.path, ..Self::new(kind, recorded, replayed) })
    }
}

/// The calls beneath each call. Where one was made afresh, only the last counts.
fn children(trace: &Trace) -> Vec<Vec<&CallTrace>> {
    let (mut children, mut seen) = (vec![Vec::new(); trace.calls().len()], HashSet::default());
    for call in trace.calls().iter().rev().filter(|call| call.kind != CallKind::Decision) {
        let identity = step(call).ok_or(&call.message_id);
        if let Some(parent) = call.parent.filter(|&parent| seen.insert((parent, identity))) {
            children[parent as usize].push(call);
        }
    }
    children.iter_mut().for_each(|calls| calls.reverse());
    children
}

fn step(call: &CallTrace) -> Option<(&str, u128)> {
    call.place.as_ref().map(|place| (place.step.as_str(), place.detail()))
}

/// Moves the calls that have equal keys into `pairs`, in order.
fn pair<'a, K: Hash + Eq>(
    old: &mut Vec<&'a CallTrace>,
    new: &mut Vec<&'a CallTrace>,
    pairs: &mut Vec<(&'a CallTrace, &'a CallTrace)>,
    key: impl Fn(&'a CallTrace) -> Option<K>,
) {
    let (mut free, mut taken) = (HashMap::<K, VecDeque<_>>::default(), HashSet::default());
    for &call in old.iter() {
        key(call).into_iter().for_each(|key| free.entry(key).or_default().push_back(call));
    }
    new.retain(|&call| {
        let Some(partner) = key(call).and_then(|key| free.get_mut(&key)?.pop_front()) else { return true };
        taken.insert(partner.number);
        pairs.push((partner, call));
        false
    });
    old.retain(|call| !taken.contains(&call.number));
}

fn of_requests(old: &CallTrace, new: &CallTrace) -> Option<Difference> {
    if old.status == Status::Skipped || new.status == Status::Skipped {
        return (old.status != new.status).then(|| outcomes(old, new));
    }
    if old.recipient != new.recipient {
        let [old, new] = [old, new].map(|call| Some(json!(call.recipient).into()));
        return Some(Difference::new(DifferenceKind::Recipient, old, new));
    }
    // A model's request is kept as a hash and its newest messages, and those say more.
    let telling = Difference::within(DifferenceKind::Input, &old.input, &new.input, |path| {
        new.kind == CallKind::Model && path == "digest"
    });
    telling.or_else(|| Difference::within(DifferenceKind::Input, &old.input, &new.input, |_| false))
}

fn of_results(old: &CallTrace, new: &CallTrace) -> Option<Difference> {
    // One that was stopped from above has no result of its own.
    if [old, new].iter().any(|call| call.status == Status::Cancelled && call.parent.is_some()) {
        return None;
    }
    match (&old.output, &new.output) {
        (Some(old), Some(new)) => Difference::within(DifferenceKind::Output, old, new, |_| false),
        _ => (outcome(old) != outcome(new)).then(|| outcomes(old, new)),
    }
}

fn outcomes(old: &CallTrace, new: &CallTrace) -> Difference {
    Difference::new(DifferenceKind::Outcome, Some(outcome(old).into()), Some(outcome(new).into()))
}

fn outcome(call: &CallTrace) -> Value {
    call.error.as_ref().map_or_else(|| call.status.to_string(), |error| format!("{}: {error}", call.status)).into()
}

fn lineage(trace: &Trace, call: &CallTrace) -> String {
    let above = |call: &&CallTrace| trace.calls().get(call.parent? as usize);
    let mut labels: Vec<_> = std::iter::successors(Some(call), above).map(|call| brief(&call.label())).collect();
    labels.reverse();
    labels.join(" > ")
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = match self.kind {
            DifferenceKind::Recipient => "it calls another recipient",
            DifferenceKind::Input => "its input differs",
            DifferenceKind::Output => "its output differs",
            DifferenceKind::Outcome => "it ended differently",
            DifferenceKind::Added => "the stored run did not make this call",
            DifferenceKind::Dropped => "the replay did not make this call",
        };
        write!(f, "{}: {what}", self.call)?;
        if !self.path.is_empty() {
            write!(f, " at `{}`", brief(&self.path))?;
        }
        let show = |side: &Option<Content>| side.as_ref().map_or("nothing".into(), brief);
        write!(f, "\n  recorded: {}\n  replayed: {}", show(&self.recorded), show(&self.replayed))
    }
}
