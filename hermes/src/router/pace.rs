//! Keeps requests to a model within its limits per minute, and pauses them all after a 429.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;

use crate::time::Timestamp;

const WINDOW: Duration = Duration::from_secs(60);

pub(super) struct Pace {
    requests: Option<u64>,
    tokens: Option<u64>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    paused_until: Option<Timestamp>,
    /// When each request of the last minute leaves the window, and its tokens.
    sent: VecDeque<(Timestamp, u64)>,
    tokens: u64,
}

impl Pace {
    pub fn new(requests_per_minute: Option<u64>, tokens_per_minute: Option<u64>) -> Self {
        Self { requests: requests_per_minute, tokens: tokens_per_minute, state: Mutex::default() }
    }

    pub fn pause(&self, until: Timestamp) {
        let mut state = self.state.lock();
        state.paused_until = state.paused_until.max(Some(until));
    }

    pub fn paused_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.state.lock().paused_until.filter(|&until| until > now)
    }

    /// Counts a request that is sent now, or says when to ask again. One that is larger than the limit goes alone.
    pub fn admit(&self, now: Timestamp, tokens: u64) -> Result<(), Timestamp> {
        let state = &mut *self.state.lock();
        if let Some(until) = state.paused_until.filter(|&until| until > now) {
            return Err(until);
        }
        if self.requests.is_none() && self.tokens.is_none() {
            return Ok(());
        }
        while let Some((_, tokens)) = state.sent.pop_front_if(|(leaves, _)| *leaves <= now) {
            state.tokens -= tokens;
        }
        let full = self.requests.is_some_and(|limit| state.sent.len() as u64 >= limit)
            || self.tokens.is_some_and(|limit| state.tokens + tokens > limit);
        if let Some(&(leaves, _)) = state.sent.front().filter(|_| full) {
            return Err(leaves);
        }
        state.sent.push_back((now + WINDOW, tokens));
        state.tokens += tokens;
        Ok(())
    }
}
