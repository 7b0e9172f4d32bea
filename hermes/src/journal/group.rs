//! Group commit: writes that arrive while one batch is being committed share the next.
//!
//! There is no writer thread. The first write starts a blocking task, which commits until the queue is
//! empty. An idle store thus costs nothing, and tokio's paused clock stands still while a commit is under way.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{mem, thread};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::error::{Error, ErrorKind, Result};

/// How long the task waits for the callers that it has just answered. It is about the cost of starting another.
const LINGER: Duration = Duration::from_micros(100);

/// A database that can make many writes durable at once.
pub(crate) trait Commit: Send + Sync + 'static {
    type Write: Send;
    type Outcome: Send;

    /// Blocks until all of `batch` is durable, or none of it. Gives an outcome for each write, in order.
    fn commit(&self, batch: &[Self::Write]) -> Result<Vec<Self::Outcome>>;
}

/// The queue in front of a [`Commit`]. It holds one write for each caller that waits.
pub(crate) struct Group<C: Commit> {
    target: C,
    queue: Mutex<Queue<C>>,
}

struct Queue<C: Commit> {
    writes: Vec<C::Write>,
    replies: Vec<oneshot::Sender<Result<C::Outcome>>>,
    is_draining: bool,
}

impl<C: Commit> Group<C> {
    pub fn new(target: C) -> Arc<Self> {
        let queue = Queue { writes: Vec::new(), replies: Vec::new(), is_draining: false };
        Arc::new(Self { target, queue: Mutex::new(queue) })
    }

    pub fn target(&self) -> &C {
        &self.target
    }

    /// Commits `write` after all that came before it. Once polled, it goes ahead even if the future is dropped.
    pub async fn write(self: &Arc<Self>, write: C::Write) -> Result<C::Outcome> {
        let (reply, outcome) = oneshot::channel();
        let was_draining = {
            let mut queue = self.queue.lock();
            queue.writes.push(write);
            queue.replies.push(reply);
            mem::replace(&mut queue.is_draining, true)
        };
        if !was_draining {
            let drain = Drain { group: self.clone(), is_done: false };
            tokio::task::spawn_blocking(|| drain.run());
        }
        outcome.await.unwrap_or_else(|_| Err(Error::new(ErrorKind::Store, "the store's writer was stopped")))
    }
}

/// The duty to empty the queue.
struct Drain<C: Commit> {
    group: Arc<Group<C>>,
    is_done: bool,
}

impl<C: Commit> Drain<C> {
    fn run(mut self) {
        let (mut writes, mut replies) = (Vec::new(), Vec::new());
        loop {
            let mut queue = self.group.queue.lock();
            if queue.writes.is_empty() {
                queue.is_draining = false;
                self.is_done = true;
                return;
            }
            mem::swap(&mut queue.writes, &mut writes);
            mem::swap(&mut queue.replies, &mut replies);
            drop(queue);

            match self.group.target.commit(&writes) {
                Ok(outcomes) => {
                    replies.drain(..).zip(outcomes).for_each(|(reply, outcome)| _ = reply.send(Ok(outcome)))
                }
                Err(error) => replies.drain(..).for_each(|reply| _ = reply.send(Err(error.clone()))),
            }
            writes.clear();
            self.linger();
        }
    }

    fn linger(&self) {
        let start = Instant::now();
        while self.group.queue.lock().writes.is_empty() && start.elapsed() < LINGER {
            thread::yield_now();
        }
    }
}

/// A task that panics, or whose runtime shuts down before it runs, fails the queued writes. The next starts afresh.
impl<C: Commit> Drop for Drain<C> {
    fn drop(&mut self) {
        if !self.is_done {
            let mut queue = self.group.queue.lock();
            queue.writes.clear();
            queue.replies.clear();
            queue.is_draining = false;
        }
    }
}
