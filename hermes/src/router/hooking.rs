//! Runs the user's hooks, and checks what they leave.

use std::future::poll_fn;

use futures_util::future::BoxFuture;

use super::frame::{Addressed, Frame, Halt};
use super::job::Job;
use super::node::Activity;
use super::overseer::poll_guarded;
use crate::budget::Budget;
use crate::content::Content;
use crate::envelope::Reply;
use crate::error::{Error, ErrorKind, Result};
use crate::time::earliest;

pub(super) async fn hook_request(frame: &Frame, job: &mut Job, request: &mut Addressed) -> Result<(), Halt> {
    let (router, before) = (frame.tree.router(), &frame.request().envelope);
    if router.hooks.is_empty() {
        return Ok(());
    }
    // Hooks see the whole of a model's request, and the journal a summary of what they leave.
    if let Some(chat) = &job.chat {
        request.envelope.content = Content::encode(&chat.request)?;
    }
    let hooked = async {
        for hook in &router.hooks {
            guard(frame, hook.request(&mut request.envelope)).await.map_err(refusal)?;
        }
        job.chat.iter_mut().try_for_each(|chat| request.envelope.content.decode().map(|whole| chat.request = whole))
    };
    let hooked = frame.idle(Activity::Working, hooked).await;
    if let Some(chat) = &job.chat {
        request.envelope.content = chat.request.summary();
    }
    hooked??;
    let after = &request.envelope;
    if (&after.message_id, &after.request_id, &after.sender) != (&before.message_id, &before.request_id, &before.sender)
    {
        request.envelope.clone_from(before);
        return Err(Error::new(ErrorKind::Refused, "a hook may not change an envelope's ids or sender").into());
    }
    after.content.check(router.limits.content_bytes)?;
    after.metadata.check()?;
    if let Some(timeout) = after.metadata.timeout().filter(|&timeout| Some(timeout) != before.metadata.timeout()) {
        job.options.get_or_insert_default().timeout = Some(timeout);
    }
    let deadline = earliest(request.deadline, after.metadata.deadline());
    request.owns_deadline |= deadline != request.deadline;
    request.deadline = deadline;
    if (&after.recipient, &after.action) != (&before.recipient, &before.action) {
        job.address = request.address();
        let (listing, action) = router.directory.resolve(&job.address)?;
        router.permit(&after.sender, frame.parent.as_ref().map(|parent| parent.request().route), listing)?;
        (request.route, request.envelope.recipient, request.envelope.action) =
            (listing.index, listing.name.clone(), action);
        job.kind = router.routes[listing.index].kind;
    }
    let hooks = request.envelope.metadata.max_tokens().filter(|&tokens| Some(tokens) != before.metadata.max_tokens());
    request.limit_to(
        Budget::tightest(router.routes[request.route].budget, hooks.map(Budget::tokens)),
        job.options.as_deref(),
    );
    Ok(())
}

pub(super) async fn hook_reply(frame: &Frame, result: Result<Reply>) -> Result<Reply> {
    let (router, request) = (frame.tree.router(), &frame.request().envelope);
    let mut reply = match result {
        Ok(Reply { content, metadata }) => {
            let mut reply = request.reply(content);
            reply.metadata = metadata;
            reply
        }
        Err(error) => request.reply_error(error),
    };
    for hook in router.hooks.iter().rev() {
        guard(frame, hook.reply(request, &mut reply)).await.map_err(refusal)?;
    }
    reply.into_reply()
}

async fn guard(frame: &Frame, mut hook: BoxFuture<'_, Result<()>>) -> Result<()> {
    poll_fn(|cx| poll_guarded(frame, &mut hook, cx)).await
}

/// A hook's error that says nothing more exact is a refusal.
fn refusal(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Failed | ErrorKind::Permanent => Error::new(ErrorKind::Refused, error),
        _ => error,
    }
}
