//! A concurrency limit whose queue goes by priority.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;

pub(crate) struct Gate(Mutex<State>);

struct State {
    free: usize,
    queue: BTreeMap<Turn, Waker>,
    tickets: u64,
}

/// Sorts by priority, then work already begun before new work, then by arrival.
type Turn = (Reverse<i64>, Reverse<bool>, u64);

/// A place inside a gate, given up when it is dropped.
pub(crate) struct Permit(Arc<Gate>);

/// A place in a gate's queue. Dropping it leaves the queue.
pub(crate) struct Entering {
    gate: Option<Arc<Gate>>,
    priority: i64,
    returning: bool,
    turn: Option<Turn>,
}

impl Gate {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State { free: limit, queue: BTreeMap::new(), tickets: 0 })))
    }

    /// `returning` is for a call that gave up its permit in the middle of an attempt.
    pub fn enter(self: &Arc<Self>, priority: i64, returning: bool) -> Entering {
        Entering { gate: Some(self.clone()), priority, returning, turn: None }
    }
}

impl State {
    /// A freed place goes straight to the head of the queue, which learns of it by being gone from there.
    fn release(&mut self) {
        match self.queue.pop_first() {
            Some((_, waker)) => waker.wake(),
            None => self.free += 1,
        }
    }
}

impl Future for Entering {
    type Output = Permit;

    fn poll(self: Pin<&mut Self>, cx: &mut Context) -> Poll<Permit> {
        let this = self.get_mut();
        let mut state = this.gate.as_ref().expect("not polled after it has entered").0.lock();
        match this.turn {
            None if state.free > 0 => state.free -= 1,
            Some(turn) if !state.queue.contains_key(&turn) => {}
            turn => {
                state.tickets += 1;
                let turn = turn.unwrap_or((Reverse(this.priority), Reverse(this.returning), state.tickets));
                state.queue.insert(turn, cx.waker().clone());
                this.turn = Some(turn);
                return Poll::Pending;
            }
        }
        drop(state);
        this.gate.take().map(Permit).map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Entering {
    fn drop(&mut self) {
        if let (Some(gate), Some(turn)) = (&self.gate, self.turn) {
            let mut state = gate.0.lock();
            if state.queue.remove(&turn).is_none() {
                state.release();
            }
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.0.lock().release();
    }
}
