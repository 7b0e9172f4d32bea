//! Replays, exports and prunes stored runs.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::StreamExt;
use serde::Serialize;

use super::deferred::Deferred;
use super::handle::Runtime;
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::id::{Id, Name};
use crate::journal::{Difference, Export, Original, Status, Trace};
use crate::run::{Engine, Fork, Patience};
use crate::time::Timestamp;

impl Runtime {
    /// Runs a stored run again as a new run, against today's code, and gives how the two compare.
    ///
    /// Agents and flows really run. Calls to models, tools and remote agents, records and answered waits get the
    /// stored results, and cost nothing. A call that has none is really made, but before an effect the replay is
    /// WAITING until someone [`resolve`](Self::resolve)s it. The future ends then too.
    ///
    /// The replay belongs to the runtime, and holds its own copy of the stored run.
    pub fn replay(&self, id: impl AsRef<str>) -> Replay {
        let request = Request { engine: self.engine.clone(), of: id.as_ref().into(), from: None, input: None };
        Replay(Deferred::new(request, |request| {
            Box::pin(async move {
                let runtime = Runtime { engine: request.engine.clone() };
                runtime.replayed(request.start().await?).await
            })
        }))
    }

    /// Waits until the replay with this id has finished or is WAITING, and gives how it compares.
    pub async fn replayed(&self, id: impl AsRef<str>) -> Result<Replayed> {
        let id = Id::from(id.as_ref());
        let original = Original::read(&self.engine.journal(&id).await?).filter(|copy| !copy.events.is_empty());
        let original =
            original.ok_or_else(|| Error::new(ErrorKind::BadInput, format!("run `{id}` is not a replay")))?;
        let (result, trace) = loop {
            let result = match self.engine.result(&id, None, Patience::UntilWaiting).await {
                Err(error) if matches!(error.kind(), ErrorKind::Store | ErrorKind::Shutdown) => return Err(error),
                result => result.map(|reply| reply.content),
            };
            // A run that has its answer stays WAITING until it is woken.
            let is_waiting = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Waiting);
            let events = self.engine.journal(&id).await?;
            let trace = Trace::new(id.clone(), &events);
            match is_waiting {
                true if trace.status() != Status::Waiting => {}
                true if self.waits(&id).await?.is_empty() => {
                    self.events_from(&id, events.len() as u32).next().await.transpose()?;
                }
                _ => break (result, trace),
            }
        };
        let difference = Difference::between(&Trace::new(original.how.of.clone(), &original.events), &trace);
        Ok(Replayed { request_id: id, original: original.how.of, status: trace.status(), result, difference, trace })
    }

    /// A run as JSON Lines: a header with the format's version, and then its events.
    ///
    /// [`Recording`](crate::testing::Recording) reads it back. It holds every input and output of the run.
    pub async fn export(&self, id: impl AsRef<str>) -> Result<String> {
        let events = self.engine.journal(id.as_ref()).await?;
        Export::new(id.as_ref().into(), self.directory().listings(), events).write()
    }

    /// Deletes the runs that finished more than `older_than` ago, a few at a time, and gives how many.
    ///
    /// Their ids are free again. Unfinished runs and sessions stay, and no replay needs its original.
    pub async fn prune(&self, older_than: Duration) -> Result<usize> {
        let age = i64::try_from(older_than.as_micros()).unwrap_or(i64::MAX);
        self.engine.prune(Timestamp::from_micros(Timestamp::now().as_micros().saturating_sub(age))).await
    }
}

/// A request for a replay. Options chain on before it is first polled.
#[must_use = "nothing is replayed until this is awaited"]
pub struct Replay(Deferred<Request, Result<Replayed>>);

#[derive(Clone)]
struct Request {
    engine: Arc<Engine>,
    of: Id,
    from: Option<Name>,
    input: Option<Result<Content>>,
}

impl Replay {
    /// Forks a flow's run: this step and all that depend on it run afresh, and the others keep their results.
    pub fn from(mut self, step: impl Into<Name>) -> Self {
        self.0.arguments().from = Some(step.into());
        self
    }

    /// Changes the input of the step that is forked [`from`](Self::from), or without one, of the run.
    pub fn input(mut self, input: impl Serialize) -> Self {
        self.0.arguments().input = Some(Content::encode(&input));
        self
    }

    /// Only starts the replay, and gives its id once it is committed. [`Runtime::replayed`] gives the rest.
    pub fn start(mut self) -> impl Future<Output = Result<Id>> + Send + use<> {
        self.0.arguments().clone().start()
    }
}

impl Request {
    async fn start(self) -> Result<Id> {
        let fork = Fork { from: self.from, input: self.input.transpose()?, sealed: false };
        let events = self.engine.journal(&self.of).await?;
        self.engine.replay(self.of, events, fork).await
    }
}

impl Future for Replay {
    type Output = Result<Replayed>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Self::Output> {
        self.0.poll(cx)
    }
}

/// How a replay went. It prints as a short report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replayed {
    /// The replay's own id.
    pub request_id: Id,
    /// The run that it follows.
    pub original: Id,
    /// The replay's state: finished, or WAITING.
    pub status: Status,
    /// Its output, or the error that `run_once` would give.
    pub result: Result<Content>,
    /// The first thing that it did differently, so far.
    pub difference: Option<Difference>,
    /// All that it did.
    pub trace: Trace,
}

impl Replayed {
    /// Checks that the replay finished, and did just what the stored run did.
    ///
    /// # Panics
    ///
    /// If not, with the report.
    #[track_caller]
    pub fn assert_same(&self) {
        assert!(self.status.is_finished() && self.difference.is_none(), "{self}");
    }
}

impl fmt::Display for Replayed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "replay {} of run {} is {}, ", self.request_id, self.original, self.status)?;
        match (&self.difference, &self.result) {
            (Some(difference), _) => write!(f, "and differs first at\n{difference}"),
            (None, Err(waiting)) if self.status == Status::Waiting => write!(f, "and the same so far\n{waiting}"),
            (None, _) => f.write_str("and the same"),
        }
    }
}
