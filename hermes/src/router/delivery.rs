//! The one path of every call: admit it, attempt it until it ends, and record how it did.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;

use super::admission::admit;
use super::attempt::{Interruption, guarded, oversee, poll_guarded};
use super::claims::Claims;
use super::frame::{Frame, Halt, Memory, deadline_passed};
use super::hooking::hook_reply;
use super::job::Job;
use super::node::{Activity, Stop};
use super::retry::{Verdict, judge};
use super::waiting::{ask, instead};
use crate::context::{Context, Handler};
use crate::envelope::Reply;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{CallKind, Change, Record, WaitReason};
use crate::time::Timestamp;

/// A call that takes less than this costs more to move to another thread than to make.
const QUICK: Duration = Duration::from_micros(25);

/// `ctx` is the context of `frame`.
///
/// The future is never dropped before it ends, short of the whole executor's end: a call is stopped by an order.
pub(super) async fn deliver(frame: Arc<Frame>, ctx: Context, mut job: Job) -> Result<Reply> {
    let frame = &*frame;
    let (tree, envelope) = (&frame.tree, &frame.request().envelope);
    let hooked = !tree.router().hooks.is_empty() && job.errand.is_none();
    let mut now = envelope.created_at;
    let admitted = if hooked || job.found.record.is_some() || job.found.suspect {
        let admitted = Box::pin(admit(frame, &mut job)).await;
        now = Timestamp::now();
        admitted
    } else {
        let calling = job.calling(envelope.message_id.clone(), frame.own_deadline(), None);
        frame.number.store(tree.log.lock().open_call(now, calling, envelope.content.clone()), Relaxed);
        Ok(None)
    };
    let mut ended = match admitted {
        Ok(None) => match job.errand.take() {
            None => attempts(frame, &ctx, &job, &mut now).await,
            Some(errand) => Box::pin(errand.run(frame)).await,
        },
        Ok(Some(reply)) => Ok(reply),
        Err(halt) => Err(halt),
    };
    if hooked {
        ended = Box::pin(hook_ending(frame, &job, ended)).await;
    }
    let result = conclude(frame, &job, ended, now);
    // A step's result is committed with the next one's start, and the run's own as the run is given up.
    if job.place.is_none()
        && job.parent.is_some()
        && let Err(Halt::Stopped(error) | Halt::Failed { error, .. }) = frame.commit().await
    {
        return Err(error);
    }
    result
}

/// `began` is the present, and is left at when the last attempt began.
async fn attempts(frame: &Frame, ctx: &Context, job: &Job, began: &mut Timestamp) -> Result<Reply, Halt> {
    let (route, record, options) = (frame.route(), job.found.record.as_deref(), job.options.as_deref());
    let mut failures = record.map_or(0, |record| record.failures);
    let mut retry_at = record.and_then(|record| record.retry_at);
    let mut in_doubt =
        record.is_some_and(|r| r.in_doubt || r.wait.as_ref().is_some_and(|w| w.reason == WaitReason::InDoubt));
    let timeout = options.and_then(|options| options.timeout).or(route.timeout);
    loop {
        if retry_at.is_some() || in_doubt || route.gate.is_some() || frame.request().deadline.is_some() {
            if let Some(reply) = Box::pin(await_turn(frame, retry_at, in_doubt)).await? {
                return Ok(reply);
            }
            *began = Timestamp::now();
        }
        frame.check_stop()?;
        frame.tree.log.lock().append(*began, frame.number(), Change::Started, None);
        // A flow does nothing but start steps, and each of those commits first.
        let must_commit = job.kind == CallKind::Effect
            || job.place.is_some()
            || job.parent.is_none()
            || record.is_some()
            || failures > 0;
        if must_commit && job.kind != CallKind::Flow {
            frame.commit().await?;
            frame.check_stop()?;
            if !frame.tree.log.is_private() {
                *began = Timestamp::now();
            }
        }

        frame.attempt.store(failures + 1, Relaxed);
        if record.is_some() || failures > 0 {
            let claims = Claims::against(frame.tree.log.lock().history(), frame.number());
            frame.memory.lock().claims = Some(Box::new(claims));
            frame.replaying.store(true, Relaxed);
        }
        let error = match attempt(frame, ctx, &*route.handler, *began, timeout).await {
            Ok(Ok(reply)) => return Ok(reply),
            Ok(Err(error)) | Err(Interruption::Timeout(error) | Interruption::Deadline(error)) => error,
            Err(Interruption::Stop(stop)) if job.kind == CallKind::Effect => {
                return Err(Halt::Stopped(stop.error.doubted()));
            }
            Err(Interruption::Stop(stop)) => return Err(Halt::Stopped(stop.error)),
        };

        failures += 1;
        let last_failure = std::mem::take(&mut *frame.memory.lock()).last_failure;
        let policy = options.and_then(|options| options.retry).unwrap_or(route.retry);
        let Verdict { error, cause, delay } = judge(job.kind, error, last_failure, &policy, failures);
        let until = delay.map(|delay| Timestamp::now() + delay);
        let Some(until) = until.filter(|&until| frame.request().deadline.is_none_or(|deadline| until < deadline))
        else {
            return Err(Halt::Failed { error, cause });
        };
        tracing::warn!(%error, attempt = failures, %until, "an attempt failed, and will be retried");
        (in_doubt, retry_at) = (job.kind == CallKind::Effect && error.is_in_doubt(), Some(until));
        frame.note(Change::Retrying { error, cause, until });
        frame.commit().await?;
    }
}

/// Waits out a backoff, a doubt and a queue. Gives a result if someone answers in the call's place.
async fn await_turn(frame: &Frame, retry_at: Option<Timestamp>, in_doubt: bool) -> Result<Option<Reply>, Halt> {
    let request = frame.request();
    if let Some(retry_at) = retry_at {
        frame.idle(Activity::Queued, retry_at.sleep()).await?;
    }
    if in_doubt && let Some(reply) = instead(ask(frame, WaitReason::InDoubt, None, || false).await?)? {
        return Ok(Some(reply));
    }
    if let Some(gate) = &frame.route().gate {
        let permit = frame.idle(Activity::Queued, gate.enter(request.envelope.metadata.priority(), false)).await?;
        frame.memory.lock().permit = Some(Arc::new(permit));
    }
    match request.deadline.filter(|&deadline| deadline <= Timestamp::now()) {
        Some(_) if request.owns_deadline => Err(deadline_passed().into()),
        Some(_) => Err(frame.await_stop().await),
        None => Ok(None),
    }
}

/// Runs the handler once. Every call that it made has ended when this does.
async fn attempt(
    frame: &Frame,
    ctx: &Context,
    handler: &dyn Handler,
    began: Timestamp,
    timeout: Option<Duration>,
) -> Result<Result<Reply>, Interruption> {
    frame.open.store(true, Relaxed);
    let mut work = guarded(frame, || handler.handle(ctx)).unwrap_or_else(|panic| async { Err(panic) }.boxed());
    let mut ended = match poll_fn(|cx| Poll::Ready(poll_guarded(frame, &mut work, cx))).await {
        Poll::Ready(result) => {
            drop(work);
            Ok(result)
        }
        Poll::Pending => Box::pin(oversee(frame, work, began, timeout)).await,
    };
    frame.open.store(false, SeqCst);
    if let Some(node) = frame.existing_node() {
        frame.memory.lock().permit = None;
        if node.lock().has_running_children() {
            let stop = match &ended {
                Ok(_) => Stop::cancel("its caller ended"),
                Err(Interruption::Timeout(_)) => Stop::cancel("its caller timed out"),
                Err(Interruption::Deadline(error)) => Stop { error: error.clone(), cut: true },
                Err(Interruption::Stop(stop)) => stop.clone(),
            };
            Box::pin(node.drain(stop)).await;
        }
        if let Err(Interruption::Deadline(error)) = &mut ended
            && frame.tree.log.lock().history().cut_off_beneath(frame.number())
        {
            *error = error.clone().doubted();
        }
    }
    ended
}

async fn hook_ending(frame: &Frame, job: &Job, ended: Result<Reply, Halt>) -> Result<Reply, Halt> {
    let (result, cause) = match ended {
        Ok(reply) => (Ok(reply), None),
        Err(Halt::Failed { error, cause }) => (Err(error), cause),
        stopped => return stopped,
    };
    let took_effect = job.kind == CallKind::Effect && result.as_ref().map_or_else(Error::is_in_doubt, |_| true);
    let doubt = |error: Error| if took_effect { error.doubted() } else { error };
    hook_reply(frame, result).await.map_err(|error| Halt::Failed { error: doubt(error), cause })
}

/// Journals how the call ended, and gives what its caller is told.
fn conclude(frame: &Frame, job: &Job, ended: Result<Reply, Halt>, began: Timestamp) -> Result<Reply> {
    let (tree, call, now) = (&frame.tree, frame.number(), Timestamp::now());
    let (route, is_effect) = (frame.route(), job.kind == CallKind::Effect);
    let quick = now.since(began) < QUICK;
    if route.quick.load(Relaxed) != quick && job.kind == route.kind {
        route.quick.store(quick, Relaxed);
    }
    // A leaked context must not keep the permit, nor a held call its caller.
    *frame.memory.lock() = Memory::default();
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
        Ok(reply) => {
            entries.append(
                now,
                call,
                Change::Succeeded { metadata: reply.metadata.clone() },
                Some(reply.content.clone()),
            );
            Ok(reply)
        }
        Err(Halt::Failed { error, cause }) => {
            let error = error.raised_by(&frame.request().envelope.recipient).of_run(&tree.log.id).out_of(call);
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
