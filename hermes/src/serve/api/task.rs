//! A run and its outcome.

use serde::Serialize;
use utoipa::ToSchema;

use super::schemas;
use crate::budget::Spending;
use crate::content::Content;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::journal::{Change, Event, Ledger, Status, Wait};
use crate::runtime::Runtime;

/// A run and its outcome, as `GET /tasks/{id}` gives it and `hermes run --json` prints it.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Task {
    /// The run's id.
    #[schema(value_type = String)]
    pub request_id: Id,
    /// Its state.
    #[schema(value_type = schemas::Status)]
    pub status: Status,
    /// Its result, if it succeeded.
    #[schema(value_type = Value)]
    pub output: Option<Content>,
    /// Why it failed, timed out or was cancelled.
    #[schema(value_type = Option<schemas::Error>, required)]
    pub error: Option<Error>,
    /// What it has spent on models.
    #[schema(value_type = schemas::Spending)]
    pub usage: Spending,
    /// What it waits for, the oldest first.
    #[schema(value_type = Vec<schemas::Wait>)]
    pub waits: Vec<Wait>,
}

impl Task {
    /// Reads a run as it is now. It neither waits for the run nor takes it over.
    pub async fn read(runtime: &Runtime, id: impl AsRef<str>) -> Result<Self> {
        let request_id = Id::from(id.as_ref());
        let events = runtime.engine.journal(&request_id).await?;
        let latest = events.iter().rfind(|event| event.run_status().is_some());
        let status = latest.and_then(Event::run_status).unwrap_or(Status::Pending);
        let (output, error) = match latest.map(|event| (&event.change, &event.content)) {
            Some((Change::Succeeded { .. }, output)) => (output.clone(), None),
            Some((Change::Failed { error, .. } | Change::Stopped { error }, _)) => (None, Some(error.clone())),
            _ => (None, None),
        };
        let has_waited = events.iter().any(|event| matches!(event.change, Change::Waiting { .. }));
        let waits = if has_waited && !status.is_finished() { runtime.waits(&request_id).await? } else { Vec::new() };
        let mut ledger = Ledger::default();
        ledger.catch_up(&events);
        Ok(Self { request_id, status, output, error, usage: ledger.spent(0), waits })
    }
}
