//! Asks a person before a tool starts, if the tool says so or its caller is cautious.

use super::caution::is_suspect;
use super::frame::{Frame, Halt};
use super::overseer::guarded;
use super::route::{Route, Serves};
use super::waiting::ask;
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;
use crate::journal::{Answer, Record, WaitReason};

pub(super) fn needs_approval(frame: &Frame, route: &Route, arguments: &Content) -> Result<bool> {
    let asks = match &route.serves {
        Serves::Tool(tool) => guarded(frame, || tool.needs_approval(arguments))??,
        _ => false,
    };
    Ok(asks || is_suspect(frame, route))
}

/// Gives the arguments that may run: `arguments`, or what a person made of them.
pub(super) async fn approve(
    frame: &Frame,
    route: &Route,
    tool: &Name,
    record: Option<&Record>,
    arguments: Content,
) -> Result<Content, Halt> {
    if let Some(approved) = record.and_then(|record| record.approved.clone()) {
        return Ok(approved);
    }
    let asked = record
        .and_then(|record| record.wait.as_ref())
        .is_some_and(|wait| matches!(wait.reason, WaitReason::Approval { .. }));
    // A call that has started before is not asked about now, which would take the place of a doubt about it.
    let started = record.is_some_and(|record| record.in_doubt || record.failures > 0);
    if !asked && (started || !needs_approval(frame, route, &arguments)?) {
        return Ok(arguments);
    }
    let reason = WaitReason::Approval { label: tool.clone(), editable: true };
    let Some(Answer::Decision(decision)) = ask(frame, reason, None, || false).await? else {
        return Err(Error::new(ErrorKind::Rejected, "nobody approved the call").into());
    };
    if decision.approved {
        return Ok(decision.content);
    }
    let by = decision.by.map(|by| format!(" by {by}")).unwrap_or_default();
    let reason = decision.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    Err(Error::new(ErrorKind::Rejected, format!("the call was rejected{by}{reason}")).into())
}
