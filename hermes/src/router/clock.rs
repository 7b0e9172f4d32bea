//! Measures working time, and wakes a call when its time is up.

use std::pin::Pin;
use std::task::Context;
use std::time::Duration;

use tokio::time::Sleep;

use crate::error::{Error, ErrorKind};
use crate::time::Timestamp;

/// A stopwatch with a limit.
pub(crate) struct WorkClock {
    limit: Option<Duration>,
    worked: Duration,
    running_since: Option<Timestamp>,
    /// How long the run's store had been down, in all, when the clock was last read.
    halted: Option<Duration>,
}

impl WorkClock {
    pub fn start(at: Timestamp, worked: Duration, limit: Option<Duration>) -> Self {
        Self { limit, worked, running_since: Some(at), halted: None }
    }

    /// Runs or pauses the clock from `now`, and gives the instant at which it will reach its limit.
    ///
    /// What `halted` has grown by since the last reading was downtime, and does not count.
    pub fn set(&mut self, now: Timestamp, running: bool, halted: Duration) -> Option<Timestamp> {
        let downtime = halted.saturating_sub(self.halted.replace(halted).unwrap_or(halted));
        if let Some(since) = self.running_since {
            self.worked += now.since(since).saturating_sub(downtime);
        }
        self.running_since = running.then_some(now);
        let left = self.limit?.saturating_sub(self.worked);
        (running || left.is_zero()).then(|| now + left)
    }

    pub fn worked(&self) -> Duration {
        self.worked
    }

    /// The error for when `what` has used up its time.
    pub fn timeout(&self, what: &str) -> Error {
        let limit = humantime::format_duration(self.limit.unwrap_or_default());
        Error::new(ErrorKind::Timeout, format!("{what} timed out after {limit}"))
    }
}

/// A timer that is made only once it is needed.
#[derive(Default)]
pub(crate) struct Alarm(Option<(Timestamp, Pin<Box<Sleep>>)>);

impl Alarm {
    /// Whether `at` has come. If not, the task is woken then.
    pub fn rings(&mut self, at: Option<Timestamp>, now: Timestamp, cx: &mut Context) -> bool {
        let Some(at) = at else { return false };
        if at <= now {
            return true;
        }
        // An earlier timer is left to run out, which costs less than moving it every time.
        self.0.take_if(|(set, timer)| *set > at || timer.is_elapsed());
        let (set, timer) = self.0.get_or_insert_with(|| (at, Box::pin(at.sleep())));
        match timer.as_mut().poll(cx).is_ready() {
            true if *set < at => self.rings(Some(at), now, cx),
            rang => rang,
        }
    }
}
