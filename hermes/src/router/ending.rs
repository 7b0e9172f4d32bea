//! How a call ends: past the hooks, into the journal, and back to its caller.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::frame::{Frame, Halt};
use super::hooking::hook_reply;
use super::job::Job;
use super::node::Activity;
use crate::envelope::Reply;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{CallKind, Change, Entries, Record};
use crate::time::Timestamp;

/// A call that takes less than this costs more to move to another thread than to make.
const QUICK: Duration = Duration::from_micros(25);

pub(super) async fn hook_ending(frame: &Frame, job: &Job, ended: Result<Reply, Halt>) -> Result<Reply, Halt> {
    let (result, cause) = match ended {
        Ok(reply) => (Ok(reply), None),
        Err(Halt::Failed { error, cause }) => (Err(error), cause),
        stopped => return stopped,
    };
    let took_effect = job.kind == CallKind::Effect && result.as_ref().map_or_else(Error::is_in_doubt, |_| true);
    let doubt = |error: Error| if took_effect { error.doubted() } else { error };
    // A cancel lets an effect's result be recorded, hooks and all.
    let hooked = frame.idle_unless(|stop| stop.cut || !took_effect, Activity::Working, hook_reply(frame, result)).await;
    match hooked.and_then(|hooked| hooked.map_err(|error| Halt::Failed { error, cause })) {
        Ok(reply) => Ok(reply),
        Err(Halt::Failed { error, cause }) => Err(Halt::Failed { error: doubt(error), cause }),
        Err(Halt::Stopped(error)) => Err(Halt::Stopped(doubt(error))),
    }
}

/// Journals how the call ended, and gives what its caller is told.
pub(super) fn conclude(frame: &Frame, job: &Job, ended: Result<Reply, Halt>, began: Timestamp) -> Result<Reply> {
    let (tree, call, now) = (&frame.tree, frame.number(), frame.tree.tick());
    let (route, is_effect) = (frame.route(), job.kind == CallKind::Effect);
    let quick = now.since(began) < QUICK;
    if route.quick.load(Relaxed) != quick && job.kind == route.kind {
        route.quick.store(quick, Relaxed);
    }
    if route.gate.is_some() {
        // A leaked context must not keep the permit.
        frame.memory.lock().permit = None;
    }
    let ended = ended.and_then(|reply| {
        match reply.content.check(tree.router().limits.content_bytes).and_then(|()| reply.metadata.check()) {
            Ok(()) => Ok(reply),
            Err(error) if is_effect => Err(error.context("its result cannot be kept").doubted().into()),
            Err(error) => Err(error.context("its result cannot be kept").into()),
        }
    });

    let mut entries = tree.log.lock();
    let suspended = matches!(ended, Err(Halt::Stopped(_))) && tree.is_suspending();
    if !suspended && (job.found.record.is_some() || frame.replaying.load(Relaxed)) {
        entries.stop_beneath(call, &Error::new(ErrorKind::Cancelled, "its caller ended"));
    }
    match ended {
        Ok(mut reply) => {
            account(&mut entries, call, &mut reply);
            entries.append(
                now,
                call,
                Change::Succeeded { metadata: reply.metadata.clone() },
                Some(reply.content.clone()),
            );
            Ok(reply)
        }
        Err(Halt::Failed { error, cause }) => {
            let error = tree
                .router()
                .vault
                .redact_error(error)
                .raised_by(&frame.request().envelope.recipient)
                .of_run(&tree.log.id)
                .out_of(call);
            entries.append(now, call, Change::Failed { error: error.clone(), cause }, None);
            Err(error)
        }
        Err(Halt::Stopped(error)) => {
            // An effect that was journaled as started, and then never ran, must not be left in doubt.
            let never_ran =
                is_effect && !error.is_in_doubt() && entries.history().record(call).is_some_and(Record::is_cut_off);
            if !suspended || never_ran {
                entries.append(now, call, Change::Stopped { error: error.clone() }, None);
            }
            Err(error.of_run(&tree.log.id))
        }
    }
}

/// Puts what the call spent in its reply. One that spent nothing through hermes is believed if it reports usage.
fn account(entries: &mut Entries, call: u32, reply: &mut Reply) {
    match entries.spent(call) {
        spent if !spent.is_zero() => reply.metadata.set_spending(spent),
        _ if reply.metadata.is_empty() => {}
        _ => match reply.metadata.spending() {
            reported if reported.total_tokens() > 0 => entries.note(call, Change::Spent(Box::new(reported))),
            _ => {}
        },
    }
}
