//! A run and its outcome.

use serde::Serialize;

use crate::content::Content;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::journal::{Status, Wait};
use crate::runtime::Runtime;

/// A run and its outcome, as `GET /tasks/{id}` gives it and `hermes run --json` prints it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Task {
    /// The run's id.
    pub request_id: Id,
    /// Its state.
    pub status: Status,
    /// Its result, if it succeeded.
    pub output: Option<Content>,
    /// Why it failed, timed out or was cancelled.
    pub error: Option<Error>,
    /// What it waits for, the oldest first.
    pub waits: Vec<Wait>,
}

impl Task {
    /// Reads a run as it is now. It neither waits for the run nor takes it over.
    pub async fn read(runtime: &Runtime, id: impl AsRef<str>) -> Result<Self> {
        let trace = runtime.trace(id).await?;
        let (request_id, status) = (trace.request_id().clone(), trace.status());
        let ended = trace.calls().first().filter(|_| status.is_finished());
        let waits = if status.is_finished() { Vec::new() } else { runtime.waits(&request_id).await? };
        Ok(Self {
            request_id,
            status,
            output: ended.filter(|_| status == Status::Success).and_then(|call| call.output.clone()),
            error: ended.and_then(|call| call.error.clone()),
            waits,
        })
    }
}
