//! What a person should be told about a run.

use serde::{Deserialize, Serialize};

use super::entries::Entries;
use super::event::Change;
use super::status::Status;
use super::wait::WaitReason;
use crate::id::{Id, Name};
use crate::time::Timestamp;

/// Keeps a message within every chat service's limit, however its text is escaped.
const LONGEST_TEXT: usize = 500;

/// Its JSON form is what a plain webhook is sent.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Notice {
    /// The same however often it is raised or sent.
    pub id: Id,
    pub event: Occasion,
    pub request_id: Id,
    /// What the run is of.
    pub recipient: Name,
    pub tenant: Option<Name>,
    pub wait_id: Option<Id>,
    /// The call that waits, or an approval's label.
    pub call: Option<Name>,
    /// The start of what that call asks, or of the run's error.
    pub detail: Option<String>,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Occasion {
    Approval,
    InDoubt,
    Diverged,
    Unrecorded,
    Missing,
    Failed,
    Timeout,
    Overdue,
}

impl Notice {
    /// Every notice that the run's present state calls for.
    pub fn all(run: &Id, entries: &mut Entries, is_overdue: bool) -> Vec<Self> {
        let error =
            entries.events.iter().rfind(|event| event.run_status().is_some()).and_then(|last| match &last.change {
                Change::Failed { error, .. } | Change::Stopped { error } => Some(cut(&error.to_string())),
                _ => None,
            });
        // An id may be used again once its run is pruned.
        let opened = entries.opened_at().map_or(0, Timestamp::as_micros) as u128;
        let history = entries.history();
        let Some(((opening, _), status)) = history.opening.as_ref().zip(history.status) else { return Vec::new() };
        let about = |event, label, seq: u32| Self {
            id: format!("notice-{}", run.derive(label, opened << 32 | u128::from(seq))).into(),
            event,
            request_id: run.clone(),
            recipient: opening.recipient.clone(),
            tenant: opening.tenant().map(Name::new),
            wait_id: None,
            call: None,
            detail: None,
            until: None,
        };
        let ended = |event| vec![Self { detail: error, ..about(event, "ended", history.life) }];
        match status {
            Status::Failed => return ended(Occasion::Failed),
            Status::Timeout => return ended(Occasion::Timeout),
            _ if status.is_finished() => return Vec::new(),
            _ => {}
        }
        let waits = history.waits(run).into_iter().filter_map(|(seq, wait)| {
            let (event, call, detail) = match wait.reason {
                WaitReason::Approval { label, .. } => (Occasion::Approval, label, wait.content.to_string()),
                WaitReason::InDoubt => (Occasion::InDoubt, wait.recipient, wait.content.to_string()),
                WaitReason::Diverged { .. } => (Occasion::Diverged, wait.recipient, wait.content.to_string()),
                WaitReason::Unrecorded => (Occasion::Unrecorded, wait.recipient, wait.content.to_string()),
                WaitReason::Missing { what } => (Occasion::Missing, wait.recipient, what),
                WaitReason::Sleep | WaitReason::Event { .. } => return None,
            };
            let (wait_id, call, detail) = (Some(wait.id), Some(call), Some(cut(&detail)));
            Some(Self { wait_id, call, detail, until: wait.until, ..about(event, "wait", seq) })
        });
        waits.chain(is_overdue.then(|| about(Occasion::Overdue, "overdue", 0))).collect()
    }
}

fn cut(text: &str) -> String {
    text.char_indices().nth(LONGEST_TEXT).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}
