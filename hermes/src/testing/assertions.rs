//! Assertions on a trace. One that fails prints the whole timeline.

use crate::journal::{CallTrace, Status, Trace};

/// Assertions on a [`Trace`], which chain. A name is a recipient, an `agent.action` or a step's id.
pub trait TraceAssertions {
    /// The run is in this state.
    fn assert_status(&self, status: Status) -> &Self;

    /// `name` was called this many times. Attempts and skipped steps do not count.
    fn assert_called(&self, name: &str, times: usize) -> &Self;

    /// `name` was called, and every call to it is in this state.
    fn assert_call_status(&self, name: &str, status: Status) -> &Self;

    /// The calls to `name` made this many attempts in all.
    fn assert_attempts(&self, name: &str, attempts: u32) -> &Self;

    /// Both were called, and every call to `first` had ended before any call to `then` was made.
    fn assert_before(&self, first: &str, then: &str) -> &Self;
}

impl TraceAssertions for Trace {
    #[track_caller]
    fn assert_status(&self, status: Status) -> &Self {
        assert!(self.status() == status, "the run is {}, not {status}\n{self}", self.status());
        self
    }

    #[track_caller]
    fn assert_called(&self, name: &str, times: usize) -> &Self {
        let called = made(self, name).len();
        assert!(called == times, "`{name}` was called {called} times, not {times}\n{self}");
        self
    }

    #[track_caller]
    fn assert_call_status(&self, name: &str, status: Status) -> &Self {
        let found: Vec<_> = self.calls_to(name).map(|call| call.status).collect();
        assert!(
            !found.is_empty() && found.iter().all(|&each| each == status),
            "the calls to `{name}` are {found:?}, not {status}\n{self}"
        );
        self
    }

    #[track_caller]
    fn assert_attempts(&self, name: &str, attempts: u32) -> &Self {
        let made: u32 = self.calls_to(name).map(|call| call.attempts).sum();
        assert!(made == attempts, "`{name}` made {made} attempts, not {attempts}\n{self}");
        self
    }

    #[track_caller]
    fn assert_before(&self, first: &str, then: &str) -> &Self {
        let ended = made(self, first).iter().map(|call| call.ended_seq.unwrap_or(u32::MAX)).max();
        let began = made(self, then).iter().map(|call| call.called_seq).min();
        assert!(
            ended.zip(began).is_some_and(|(ended, began)| ended < began),
            "`{first}` did not end before `{then}` began\n{self}"
        );
        self
    }
}

fn made<'a>(trace: &'a Trace, name: &'a str) -> Vec<&'a CallTrace> {
    trace.calls_to(name).filter(|call| call.status != Status::Skipped).collect()
}
