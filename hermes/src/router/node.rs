//! A live call's place in its run's tree. What a call is doing passes up the tree, and orders to stop pass down.
//!
//! A call joins the tree only once it has to wait, so one that ends at once costs its parent nothing.
//! Locks are taken from child to parent, never the other way.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use parking_lot::{Mutex, MutexGuard};
use slab::Slab;

use crate::error::{Error, ErrorKind};

/// What a call and all beneath it are doing. It is the busiest of those things.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Activity {
    /// Only waits for answers are left.
    Waiting,
    /// In a queue or a backoff, which is not working time.
    Queued,
    #[default]
    Working,
}

/// An order to end without a result.
#[derive(Clone, Debug)]
pub(crate) struct Stop {
    pub error: Error,
    /// Even a started call with effects is cut off.
    pub cut: bool,
}

impl Stop {
    pub fn cancel(why: &str) -> Self {
        Self { error: Error::new(ErrorKind::Cancelled, why), cut: false }
    }

    pub fn cut(self) -> Self {
        Self { cut: true, ..self }
    }
}

#[derive(Default)]
pub(super) struct Node(Mutex<State>);

#[derive(Default)]
pub(super) struct State {
    pub stop: Option<Stop>,
    pub activity: Activity,
    /// Set while the call's task sleeps, and empty while it is polled.
    pub waker: Option<Waker>,
    /// Something that the call waits for has changed, so it must look again before it rests.
    pub roused: bool,
    /// How many values its handler is making for `ctx.record`.
    pub own_work: u32,
    /// How many of its children are doing each thing. One counts until its result has been taken.
    counts: [u32; 3],
    /// The children whose tasks have not ended.
    running: Slab<Arc<Node>>,
    parent: Option<Link>,
}

struct Link {
    node: Arc<Node>,
    /// Its key in the parent's `running`, until its task ends.
    slot: Option<usize>,
    /// Nobody will take its result.
    released: bool,
}

impl Node {
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub fn adopt(self: &Arc<Self>, child: &Arc<Self>) {
        let mut state = child.lock();
        let mut parent = self.lock();
        state.parent =
            Some(Link { node: self.clone(), slot: Some(parent.running.insert(child.clone())), released: false });
        parent.count(None, Some(state.activity));
    }

    /// The call's task has ended.
    pub fn finish(&self) {
        let mut state = self.lock();
        // Until its result is taken, the parent has something to do and must not park.
        state.publish(Activity::Queued);
        if let Some(Link { node, slot, .. }) = &mut state.parent
            && let Some(slot) = slot.take()
        {
            let mut parent = node.lock();
            parent.running.remove(slot);
            parent.wake();
        }
        state.leave_if_done();
    }

    /// The caller has taken the call's result, or no longer wants it.
    pub fn release(&self) {
        let mut state = self.lock();
        if let Some(link) = &mut state.parent {
            link.released = true;
            if link.slot.is_some() {
                state.order(Stop::cancel("its caller stopped waiting for it"));
            }
        }
        state.leave_if_done();
    }

    pub fn stop(&self, stop: Stop) {
        self.lock().order(stop);
    }

    /// Makes a waiting call look again, and keeps the run from parking until it has.
    pub fn rouse(&self) {
        let mut state = self.lock();
        state.roused = true;
        state.publish(Activity::Working);
        state.wake();
    }

    /// Stops the calls that the handler left under way, and waits for them to end.
    pub async fn drain(&self, mut stop: Stop) {
        let mut told = false;
        poll_fn(|cx| {
            let mut state = self.lock();
            if state.running.is_empty() {
                return Poll::Ready(());
            }
            state.waker = Some(cx.waker().clone());
            state.publish(Activity::Working);
            let harsher = !stop.cut && state.stop.as_ref().is_some_and(|own| own.cut);
            if harsher || !std::mem::replace(&mut told, true) {
                stop.cut |= harsher;
                let children: Vec<_> = state.running.iter().map(|(_, child)| child.clone()).collect();
                drop(state);
                children.iter().for_each(|child| child.stop(stop.clone()));
            }
            Poll::Pending
        })
        .await;
    }
}

impl State {
    pub fn has_running_children(&self) -> bool {
        !self.running.is_empty()
    }

    /// The busiest thing that its children are doing, if it has any.
    pub fn children_activity(&self) -> Option<Activity> {
        [Activity::Working, Activity::Queued, Activity::Waiting]
            .into_iter()
            .find(|&doing| self.counts[doing as usize] > 0)
    }

    pub fn publish(&mut self, activity: Activity) {
        let before = std::mem::replace(&mut self.activity, activity);
        if let Some(link) = self.parent.as_ref().filter(|_| before != activity) {
            link.node.lock().count(Some(before), Some(activity));
        }
    }

    /// A child's getting busier reaches the root at once, so that the run never parks on stale news. Its
    /// getting idler waits for this call's own task, which alone knows whether the handler has more to do.
    fn count(&mut self, before: Option<Activity>, after: Option<Activity>) {
        before.into_iter().for_each(|activity| self.counts[activity as usize] -= 1);
        after.into_iter().for_each(|activity| self.counts[activity as usize] += 1);
        self.publish(after.map_or(self.activity, |after| after.max(self.activity)));
        self.wake();
    }

    fn order(&mut self, stop: Stop) {
        self.stop.get_or_insert_with(|| stop.clone()).cut |= stop.cut;
        self.wake();
    }

    fn leave_if_done(&mut self) {
        if let Some(link) = self.parent.take_if(|link| link.released && link.slot.is_none()) {
            link.node.lock().count(Some(self.activity), None);
        }
    }

    fn wake(&mut self) {
        self.waker.take().into_iter().for_each(Waker::wake);
    }
}
