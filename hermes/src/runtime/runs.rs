//! Lists runs.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::deferred::Deferred;
use crate::error::Result;
use crate::id::{Id, Name};
use crate::journal::{RunFilter, RunSummary, Status};
use crate::run::Engine;

/// A page of runs, the newest first. Filters chain on before it is first polled.
#[must_use = "nothing is listed until this is awaited"]
pub struct Runs(Deferred<(Arc<Engine>, RunFilter), Result<Vec<RunSummary>>>);

impl Runs {
    pub(super) fn new(engine: Arc<Engine>) -> Self {
        Self(Deferred::new((engine, RunFilter::default()), |(engine, filter)| {
            Box::pin(async move { engine.list(&filter).await })
        }))
    }

    /// Only runs in this state, or in any of those given by further calls.
    pub fn status(self, status: Status) -> Self {
        self.filter(|filter| filter.statuses.push(status))
    }

    /// Only runs for this tenant.
    pub fn tenant(self, tenant: impl Into<Name>) -> Self {
        self.filter(|filter| filter.tenant = Some(tenant.into()))
    }

    /// Only runs of this agent, tool, flow or `agent.action`.
    pub fn recipient(self, recipient: impl Into<Name>) -> Self {
        self.filter(|filter| filter.recipient = Some(recipient.into()))
    }

    /// Only runs whose id starts with `prefix`.
    pub fn id_prefix(self, prefix: impl Into<String>) -> Self {
        self.filter(|filter| filter.id_prefix = Some(prefix.into()))
    }

    /// Only runs older than this one. The last run of a page gives the next page.
    pub fn before(self, id: impl Into<Id>) -> Self {
        self.filter(|filter| filter.before = Some(id.into()))
    }

    /// At most this many. The default is 100.
    pub fn limit(self, limit: usize) -> Self {
        self.filter(|filter| filter.limit = limit)
    }

    fn filter(mut self, change: impl FnOnce(&mut RunFilter)) -> Self {
        change(&mut self.0.arguments().1);
        self
    }
}

impl Future for Runs {
    type Output = Result<Vec<RunSummary>>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Self::Output> {
        self.0.poll(cx)
    }
}
