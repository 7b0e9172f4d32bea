//! A run as an auditor reads it: who called which tool with what, what was refused, and who approved.

use std::fmt;

use serde::Serialize;

use super::event::CallKind;
use super::status::Status;
use super::text::brief;
use super::trace::{CallTrace, Trace};
use super::wait::Decision;
use crate::card::APPROVER;
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::id::{Id, Name};
use crate::time::Timestamp;

/// A call to a tool or a remote agent, a refused call, or a request for approval. It prints as one line.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AuditEntry {
    /// When the call was made.
    pub at: Timestamp,
    /// The run.
    pub request_id: Id,
    /// Who the run is for.
    pub tenant: Option<Name>,
    /// The call's idempotency key.
    pub message_id: Id,
    /// The agent or flow that made it, or whoever opened the run.
    pub caller: Name,
    /// Who it was for.
    pub recipient: Name,
    /// What it asked. What ran is the decision's content, if there is one.
    pub input: Content,
    /// Its state.
    pub status: Status,
    /// Whether a card, a hook or a guard refused it.
    pub refused: bool,
    /// Why it failed.
    pub error: Option<Error>,
    /// What a person said of it.
    pub decision: Option<Decision>,
}

impl Trace {
    /// The run's calls to tools and remote agents, its refused calls and its requests for approval, in order.
    pub fn audit(&self) -> Vec<AuditEntry> {
        // A refusal is passed up through the calls above, which were not themselves refused.
        let passed_up: foldhash::HashSet<_> =
            self.calls().iter().filter(|call| was_refused(call)).filter_map(|call| call.parent).collect();
        let entry = |call: &CallTrace| {
            let refused = was_refused(call) && !passed_up.contains(&call.number);
            let reaches_out = matches!(call.kind, CallKind::Tool | CallKind::Effect | CallKind::Remote);
            let asks = call.kind == CallKind::Wait && call.recipient == APPROVER;
            (refused || asks || reaches_out && call.status != Status::Skipped).then(|| AuditEntry {
                at: call.called_at(),
                request_id: self.request_id().clone(),
                tenant: self.tenant().map(Name::new),
                message_id: call.message_id.clone(),
                caller: call.parent.map_or(&self.sender, |parent| &self.calls()[parent as usize].recipient).clone(),
                recipient: call.recipient.clone(),
                input: call.input.clone(),
                status: call.status,
                refused,
                error: call.error.clone(),
                decision: call.decision.clone(),
            })
        };
        self.calls().iter().filter_map(entry).collect()
    }
}

fn was_refused(call: &CallTrace) -> bool {
    call.error.as_ref().is_some_and(|error| error.kind() == ErrorKind::Refused)
}

impl fmt::Display for AuditEntry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let status = if self.refused { "REFUSED" } else { self.status.as_str() };
        write!(
            f,
            "{}  {status:9}  {} → {} {}",
            self.at,
            brief(&self.caller),
            brief(&self.recipient),
            brief(&self.input)
        )?;
        if let Some(decision) = &self.decision {
            let by = decision.by.as_ref().map(|by| format!(" by {}", brief(by))).unwrap_or_default();
            write!(f, "; {}{by} at {}", if decision.approved { "approved" } else { "rejected" }, decision.at)?;
            if decision.content != self.input {
                write!(f, ", edited to {}", brief(&decision.content))?;
            }
        }
        self.error.iter().try_for_each(|error| write!(f, "; {}", brief(&error.message())))
    }
}
