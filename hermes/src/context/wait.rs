//! Waits that outlast a process: for a person, an event or a time.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::scope::{Scope, WaitRequest};
use crate::card::{APPROVER, EVENT, SLEEP};
use crate::content::Content;
use crate::error::{Error, Result};
use crate::id::Name;
use crate::journal::{Answer, Decision, WaitReason};
use crate::time::Timestamp;

/// Where to ask, under which name, about what, and why.
type Question = (Arc<dyn Scope>, &'static str, Result<Content>, WaitReason);

/// A wait for something outside the run. Dropping it withdraws the request.
#[must_use = "nothing is asked until this is awaited"]
pub struct Waiting<T> {
    unasked: Option<Question>,
    timeout: Option<Duration>,
    answer: Option<BoxFuture<'static, Result<Answer>>>,
    read: fn(Answer) -> Result<T>,
}

impl<T> Waiting<T> {
    fn new(
        scope: Arc<dyn Scope>,
        name: &'static str,
        content: Result<Content>,
        reason: WaitReason,
        read: fn(Answer) -> Result<T>,
    ) -> Self {
        Self { unasked: Some((scope, name, content, reason)), timeout: None, answer: None, read }
    }

    /// Gives up after this long, with a `Timeout` error. The time runs on while the process is down.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }
}

impl Waiting<Decision> {
    pub(crate) fn approval(scope: Arc<dyn Scope>, label: Name, content: Result<Content>, editable: bool) -> Self {
        Self::new(scope, APPROVER, content, WaitReason::Approval { label, editable }, |answer| match answer {
            Answer::Decision(decision) => Ok(decision),
            other => Err(unsuited(&other)),
        })
    }
}

impl<T: DeserializeOwned + 'static> Waiting<T> {
    pub(super) fn event(scope: Arc<dyn Scope>, name: &str) -> Self {
        let (content, reason) = (json!({ "name": name }).into(), WaitReason::Event { name: name.into() });
        Self::new(scope, EVENT, Ok(content), reason, |answer| match answer {
            Answer::Use(content) => content.decode().map_err(|error| error.context("the event's content does not fit")),
            other => Err(unsuited(&other)),
        })
    }
}

impl Waiting<()> {
    /// Its length is no part of its identity, so a sleep until some instant is the same sleep on a replay.
    pub(super) fn sleep(scope: Arc<dyn Scope>, duration: Duration) -> Self {
        Self::new(scope, SLEEP, Ok(Content::default()), WaitReason::Sleep, |_| Ok(())).timeout(duration)
    }
}

fn unsuited(answer: &Answer) -> Error {
    Error::permanent(format!("the answer {answer:?} does not suit this wait"))
}

impl<T> Future for Waiting<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context) -> Poll<Result<T>> {
        if let Some((scope, name, content, reason)) = self.unasked.take() {
            let until = self.timeout.map(|timeout| Timestamp::now() + timeout);
            self.answer =
                Some(scope.wait(WaitRequest { name: name.into(), content: content?, place: None, reason, until }));
        }
        let answer = ready!(self.answer.as_mut().expect("a finished wait is not polled").poll_unpin(cx));
        Poll::Ready(answer.and_then(self.read))
    }
}
