//! Runs a handler once, against its clock and within its concurrency limit.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;

use super::clock::{Alarm, WorkClock};
use super::frame::{Frame, deadline_passed};
use super::gate::Entering;
use super::node::{Activity, Stop};
use super::table::Router;
use super::work::Work;
use crate::envelope::Reply;
use crate::error::{Error, Result};
use crate::journal::CallKind;
use crate::time::Timestamp;

/// Why a handler was dropped before it ended.
pub(super) enum Interruption {
    Timeout(Error),
    Deadline(Error),
    Stop(Stop),
}

thread_local! {
    /// The address of the router whose handler this thread is running.
    static HANDLING: Cell<usize> = const { Cell::new(0) };
}

impl Router {
    /// Whether the present thread is inside one of this router's handlers.
    pub fn is_handling(&self) -> bool {
        HANDLING.get() == std::ptr::from_ref(self).addr()
    }
}

/// Calls a user's code, and turns its panic into an error.
pub(super) fn guarded<T>(frame: &Frame, code: impl FnOnce() -> T) -> Result<T> {
    let outer = HANDLING.replace(std::ptr::from_ref(frame.tree.router()).addr());
    let output = catch_unwind(AssertUnwindSafe(code));
    HANDLING.set(outer);
    output.map_err(Error::from_panic)
}

pub(super) fn poll_guarded<T>(
    frame: &Frame,
    work: &mut (impl Future<Output = Result<T>> + Unpin),
    cx: &mut task::Context,
) -> Poll<Result<T>> {
    guarded(frame, || work.poll_unpin(cx))?
}

/// Drives a handler that did not end at its first poll.
pub(super) struct Overseer<'a> {
    work: Option<Work<'a>>,
    frame: &'a Frame,
    clock: WorkClock,
    alarm: Alarm,
    /// Its place in the queue, when it has given up its permit and wants it back.
    returning: Option<Entering>,
    /// The handler has just been polled, before there was an overseer.
    polled: bool,
}

impl Future for Overseer<'_> {
    type Output = Result<Result<Reply>, Interruption>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context) -> Poll<Self::Output> {
        let ended = ready!(self.oversee(cx));
        self.frame.node().lock().publish(Activity::Working);
        let work = self.work.take();
        _ = guarded(self.frame, || drop(work));
        Poll::Ready(ended)
    }
}

impl<'a> Overseer<'a> {
    pub fn new(frame: &'a Frame, work: Work<'a>, began: Timestamp, timeout: Option<Duration>) -> Self {
        let clock = WorkClock::start(began, Duration::ZERO, timeout);
        Self { work: Some(work), frame, clock, alarm: Alarm::default(), returning: None, polled: true }
    }

    fn oversee(&mut self, cx: &mut task::Context) -> Poll<Result<Result<Reply>, Interruption>> {
        let (frame, route) = (self.frame, self.frame.route());
        let shielded = route.kind == CallKind::Effect;
        let mut admitted = true;
        if !std::mem::take(&mut self.polled) {
            let stop = {
                let mut state = frame.node().lock();
                state.waker = None;
                state.stop.clone()
            };
            if let Some(stop) = stop.filter(|stop| stop.cut || !shielded) {
                return Poll::Ready(Err(Interruption::Stop(stop)));
            }
            admitted = self.has_permit(cx);
            if admitted
                && let Some(work) = &mut self.work
                && let Poll::Ready(result) = poll_guarded(frame, work, cx)
            {
                return Poll::Ready(Ok(result));
            }
        }

        let queued = !admitted || frame.memory.lock().queued;
        let mut state = frame.node().lock();
        let children = state.children_activity();
        let recording = state.own_work > 0;
        // A started effect runs to its end, unless that would take an answer from a person.
        let stops = |stop: &&Stop| stop.cut || !shielded || children == Some(Activity::Waiting);
        if let Some(stop) = state.stop.as_ref().filter(stops) {
            return Poll::Ready(Err(Interruption::Stop(stop.clone())));
        }
        let own = if queued { Activity::Queued } else { children.unwrap_or(Activity::Working) };
        // Parking drops the handler, which must not happen in the middle of an effect or a record.
        let least = if shielded || recording { Activity::Queued } else { Activity::Waiting };
        let activity = own.max(children.unwrap_or(own)).max(least);
        state.publish(activity);
        state.waker = Some(cx.waker().clone());
        drop(state);

        if children.is_some() {
            frame.memory.lock().permit = None;
        }
        let now = Timestamp::now();
        let working = activity == Activity::Working && (children.is_none() || route.timeout_includes_calls);
        let halted = if route.timeout_includes_calls { frame.tree.log.lock().halted_for(now) } else { Duration::ZERO };
        let (timeout, deadline) = (self.clock.set(now, working, halted), frame.own_deadline());
        let first = crate::time::earliest(timeout, deadline);
        match self.alarm.rings(first, now, cx) {
            true if first == deadline => Poll::Ready(Err(Interruption::Deadline(deadline_passed()))),
            true => Poll::Ready(Err(Interruption::Timeout(self.clock.timeout("the attempt")))),
            false => Poll::Pending,
        }
    }

    fn has_permit(&mut self, cx: &mut task::Context) -> bool {
        let Some(gate) = &self.frame.route().gate else { return true };
        let mut memory = self.frame.memory.lock();
        if memory.permit.is_none() {
            let priority = self.frame.request().envelope.metadata.priority();
            if let Poll::Ready(permit) = self.returning.get_or_insert_with(|| gate.enter(priority, true)).poll_unpin(cx)
            {
                (memory.permit, self.returning) = (Some(Arc::new(permit)), None);
            }
        }
        memory.permit.is_some()
    }
}
