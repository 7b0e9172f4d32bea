//! What recent runs came to, kept so that a journal is read again only if its run has moved.
//!
//! They come from the store, so they cover every process that shares it, and outlast a restart.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use serde::Serialize;
use tokio::sync::Mutex;
use utoipa::ToSchema;

use super::schemas;
use crate::budget::Spending;
use crate::error::{ErrorKind, Result};
use crate::id::{Id, Name};
use crate::journal::tally::is_delivered;
use crate::journal::{Change, Event, RunFilter, RunSummary, Status, Trace, brief};
use crate::runtime::Runtime;
use crate::time::Timestamp;

/// The most runs that one question looks at. Twice as many digests may be kept.
pub(super) const MOST_RUNS: usize = 20_000;
const PAGE: usize = 1_000;

#[derive(Default)]
pub(super) struct Digests(Mutex<HashMap<Id, Arc<Digest>>>);

pub(super) struct Digest {
    pub run: RunSummary,
    pub spent: Spending,
    pub by_model: Vec<(Name, Spending)>,
    pub by_agent: Vec<(Name, Spending)>,
    /// By address.
    pub attempts: Vec<(Name, Attempts)>,
}

/// How the attempts of one recipient ended. Those that were cancelled say nothing of it, and are left out.
#[derive(Clone, Default)]
pub(super) struct Attempts {
    pub succeeded: u64,
    pub failed: u64,
    /// The time of those that succeeded.
    pub busy: Duration,
    pub last_success: Option<Timestamp>,
    pub last_failure: Option<Arc<Failure>>,
}

/// An attempt that failed.
#[derive(Clone, Serialize, ToSchema)]
pub(super) struct Failure {
    #[schema(value_type = schemas::Timestamp)]
    pub at: Timestamp,
    #[schema(value_type = String)]
    request_id: Id,
    /// The start of its error.
    message: String,
}

impl Digests {
    /// The newest runs that were created from `since` on, the newest first.
    pub async fn recent(&self, runtime: &Runtime, since: Timestamp, limit: usize) -> Result<Vec<Arc<Digest>>> {
        // Held throughout, so that viewers who ask at once do not each read the same journals.
        let mut known = self.0.lock().await;
        let mut digests = Vec::new();
        for run in list(runtime, since, limit).await? {
            let is_still = run.status.is_finished() || run.status == Status::Waiting;
            if let Some(digest) = known.get(&run.request_id).filter(|digest| is_still && digest.run == run) {
                digests.push(digest.clone());
                continue;
            }
            let digest = match runtime.engine.journal(&run.request_id).await {
                Err(pruned) if pruned.kind() == ErrorKind::NotFound => continue,
                events => Arc::new(Digest::new(run, &events?)),
            };
            known.insert(digest.run.request_id.clone(), digest.clone());
            digests.push(digest);
            // A store in memory never makes this wait.
            tokio::task::coop::consume_budget().await;
        }
        if known.len() > 2 * MOST_RUNS {
            *known = digests.iter().map(|digest| (digest.run.request_id.clone(), digest.clone())).collect();
        }
        Ok(digests)
    }
}

async fn list(runtime: &Runtime, since: Timestamp, limit: usize) -> Result<Vec<RunSummary>> {
    let mut runs: Vec<RunSummary> = Vec::new();
    loop {
        let (had, before) = (runs.len(), runs.last().map(|run| run.request_id.clone()));
        let filter = RunFilter { before, limit: PAGE.min(limit - had), ..RunFilter::default() };
        runs.extend(runtime.engine.list(&filter).await?.into_iter().filter(|run| run.created_at >= since));
        if runs.len() < had + PAGE || runs.len() == limit {
            return Ok(runs);
        }
    }
}

impl Digest {
    fn new(run: RunSummary, events: &[Event]) -> Self {
        let trace = Trace::new(run.request_id.clone(), events);
        let (mut attempts, mut began) = (HashMap::<Name, Attempts>::default(), HashMap::default());
        for event in events {
            let Some(call) = trace.calls().get(event.call as usize).filter(|call| is_delivered(call.kind)) else {
                continue;
            };
            let ended = match &event.change {
                Change::Started => {
                    began.insert(event.call, event.at);
                    continue;
                }
                Change::Succeeded { .. } => {
                    let busy = began.remove(&event.call).map_or(Duration::ZERO, |began| event.at.since(began));
                    Attempts { succeeded: 1, busy, last_success: Some(event.at), ..Attempts::default() }
                }
                Change::Retrying { error, .. } | Change::Failed { error, .. } => {
                    let (request_id, message) = (run.request_id.clone(), brief(&error.message()));
                    let last_failure = Some(Arc::new(Failure { at: event.at, request_id, message }));
                    Attempts { failed: 1, last_failure, ..Attempts::default() }
                }
                _ => continue,
            };
            attempts.entry(call.recipient.clone()).or_default().merge(&ended);
        }
        let owned = |(name, spent): (&str, Spending)| (Name::new(name), spent);
        Self {
            run,
            spent: trace.usage(),
            by_model: trace.usage_by_model().into_iter().map(owned).collect(),
            by_agent: trace.usage_by_agent().into_iter().map(owned).collect(),
            attempts: attempts.into_iter().collect(),
        }
    }
}

impl Attempts {
    pub fn merge(&mut self, other: &Self) {
        self.succeeded += other.succeeded;
        self.failed += other.failed;
        self.busy += other.busy;
        self.last_success = self.last_success.max(other.last_success);
        let failures = self.last_failure.iter().chain(&other.last_failure);
        self.last_failure = failures.max_by_key(|failure| failure.at).cloned();
    }
}
