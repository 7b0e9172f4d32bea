//! The application's handle on hermes.

use std::fmt;
use std::sync::Arc;

use futures_util::stream::BoxStream;

use super::invocation::{Invocation, Request, Resume, RunHandle, envelope};
use super::runs::Runs;
use crate::address::Takes;
use crate::card::Directory;
use crate::envelope::{MessageEnvelope, MessageType};
use crate::error::Result;
use crate::id::Id;
use crate::journal::{Event, Status, Trace, Update};
use crate::run::{Engine, Patience};

/// Runs agents, tools and flows, and keeps their journal. It is cheap to clone.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) engine: Arc<Engine>,
}

impl Runtime {
    /// Calls an agent, tool or flow as a new run, and gives its reply.
    ///
    /// The run belongs to this future. If that is dropped, or the process dies, the run is CANCELLED and can be
    /// resumed. If the run reaches WAITING it passes to the runtime, and the error's kind is `Waiting`.
    pub fn run_once<I, A: Takes<I>>(&self, to: A, input: I) -> Invocation<MessageEnvelope<A::Reply>> {
        self.request(to, input).run_once()
    }

    /// Starts a run, and gives its handle once it is committed.
    ///
    /// The run belongs to the runtime: after a crash, any process that has its recipient takes it over. If the
    /// future is dropped, the run may or may not have started, so give it an id to be able to ask again.
    pub fn start<I, A: Takes<I>>(&self, to: A, input: I) -> Invocation<RunHandle<A::Reply>> {
        self.request(to, input).start()
    }

    /// As [`start`](Self::start), with an `event.report` in place of a request.
    pub fn notify<I, A: Takes<I>>(&self, to: A, content: I) -> Invocation<RunHandle<A::Reply>> {
        let mut request = self.request(to, content);
        request.opening.message_type = MessageType::EventReport;
        request.start()
    }

    /// Gives what `run_once` gives, but waits through WAITING. Dropping the future does nothing to the run.
    pub async fn wait(&self, id: impl AsRef<str>) -> Result<MessageEnvelope> {
        let id = Id::from(id.as_ref());
        let (opening, _) = self.engine.opening(&id).await?;
        let reply = self.engine.result(&id, None, Patience::UntilFinished).await?;
        envelope(&self.engine, id, opening.recipient, opening.sender, reply)
    }

    /// Makes a run go on from where it stopped, with fresh attempts and timeouts, and gives what `run_once` gives.
    ///
    /// A run that is going is joined, and one that succeeded is returned. It keeps the owner that it had: if that
    /// was a caller, dropping the future cancels it.
    pub fn resume(&self, id: impl AsRef<str>) -> Resume {
        Resume::new(self.engine.clone(), id.as_ref().into())
    }

    /// Cancels a run, unless it has finished. A started tool that is not idempotent finishes first.
    ///
    /// It returns once the run has ended, or, if another process has the run, once the order is committed.
    pub async fn cancel(&self, id: impl AsRef<str>) -> Result<()> {
        self.engine.cancel(id.as_ref()).await
    }

    /// A run's state.
    pub async fn status(&self, id: impl AsRef<str>) -> Result<Status> {
        self.engine.status(id.as_ref()).await
    }

    /// Lists runs, the newest first.
    pub fn runs(&self) -> Runs {
        Runs::new(self.engine.clone())
    }

    /// What a run has done so far. It prints as a timeline of the call tree.
    pub async fn trace(&self, id: impl AsRef<str>) -> Result<Trace> {
        Ok(Trace::new(id.as_ref().into(), &self.engine.journal(id.as_ref()).await?))
    }

    /// A run's events from its first, until it has finished. A slow reader slows no run.
    pub fn events(&self, id: impl AsRef<str>) -> BoxStream<'static, Result<Event>> {
        self.events_from(id, 0)
    }

    /// As [`events`](Self::events), from the event with this `seq`.
    pub fn events_from(&self, id: impl AsRef<str>, seq: u32) -> BoxStream<'static, Result<Event>> {
        self.engine.clone().events(id.as_ref().into(), seq)
    }

    /// A run's events with its models' words as they are written, nested agents included, until it has finished.
    ///
    /// A slow reader slows no run, and misses no text.
    pub fn stream(&self, id: impl AsRef<str>) -> BoxStream<'static, Result<Update>> {
        self.engine.clone().updates(id.as_ref().into())
    }

    /// Every agent, tool and flow, with its schemas.
    pub fn directory(&self) -> &Directory {
        &self.engine.router.directory
    }

    /// Refuses new runs, lets live ones go on for the grace period, and leaves the rest resumable.
    pub async fn shutdown(&self) -> Result<()> {
        self.engine.shutdown().await
    }

    fn request<I, A: Takes<I>>(&self, to: A, input: I) -> Request {
        Request::new(self.engine.clone(), to.to_name(), A::encode(input))
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Runtime").finish_non_exhaustive()
    }
}
