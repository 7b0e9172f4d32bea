//! What runs wait for, and the answers to it.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Path, Query, RunPath, within};
use super::problem::{Answered, Problem};
use super::schemas;
use super::shared::App;
use crate::error::ErrorKind;
use crate::id::Id;
use crate::journal::{Answer, RunFilter, Status, Wait};

type Done = Result<StatusCode, Problem>;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct WaitPath {
    /// The wait's id, or its run's if that has only one, percent-encoded.
    id: String,
}

/// Lists every open request for approval, the oldest first.
///
/// It reads each unfinished run. `/waits` does that a page at a time.
#[utoipa::path(get, path = "/approvals", tag = "waits", responses((status = OK, body = Vec<schemas::Wait>)))]
pub(super) async fn list_approvals(app: App) -> Answered<Vec<Wait>> {
    Ok(Json(app.runtime.approvals().await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// The `next` of the page before.
    before: Option<String>,
    /// How many unfinished runs to look in. The default is 100.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
}

/// What some unfinished runs wait for.
#[derive(Serialize, ToSchema)]
pub(super) struct WaitPage {
    #[schema(value_type = Vec<schemas::Wait>)]
    waits: Vec<Wait>,
    /// Set if there may be older runs to look in.
    #[schema(value_type = Option<String>)]
    next: Option<Id>,
}

/// Lists waits of every sort, those of the newest runs first.
#[utoipa::path(get, path = "/waits", tag = "waits", params(Paging), responses((status = OK, body = WaitPage)))]
pub(super) async fn list_waits(app: App, Query(Paging { before, limit }): Query<Paging>) -> Answered<WaitPage> {
    let filter = RunFilter {
        statuses: vec![Status::Waiting, Status::Running, Status::Retry, Status::Pending],
        before: before.map(Id::from),
        limit: within("limit", limit.unwrap_or(100), 1..=1000)? as usize,
        ..RunFilter::default()
    };
    let (runs, mut waits) = (app.runtime.engine.list(&filter).await?, Vec::new());
    for run in &runs {
        match app.runtime.waits(&run.request_id).await {
            Err(gone) if gone.kind() == ErrorKind::NotFound => {}
            found => waits.extend(found?),
        }
    }
    Ok(Json(WaitPage { waits, next: runs.get(filter.limit - 1).map(|last| last.request_id.clone()) }))
}

/// Gives one open wait.
#[utoipa::path(
    get, path = "/waits/{id}", tag = "waits", params(WaitPath), responses((status = OK, body = schemas::Wait))
)]
pub(super) async fn get_wait(app: App, Path(WaitPath { id }): Path<WaitPath>) -> Answered<Wait> {
    Ok(Json(app.runtime.engine.find_wait(&id).await?.1))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Approval {
    /// Who decided.
    by: Option<String>,
    /// Why.
    reason: Option<String>,
    /// Approves this in place of what was asked, if the request is editable.
    #[serde(default, deserialize_with = "null_is_given")]
    content: Option<Value>,
}

fn null_is_given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// Approves a request. The first answer wins.
#[utoipa::path(
    post, path = "/approvals/{id}/approve", tag = "waits", params(WaitPath), request_body = Option<Approval>,
    responses((status = NO_CONTENT, description = "The answer is committed."))
)]
pub(super) async fn approve(app: App, Path(WaitPath { id }): Path<WaitPath>, Body(approval): Body<Approval>) -> Done {
    let decide = approval.by.into_iter().fold(app.runtime.approve(id), |decide, by| decide.by(by));
    let decide = approval.reason.into_iter().fold(decide, |decide, reason| decide.reason(reason));
    approval
        .content
        .into_iter()
        .fold(decide, |decide, edited| decide.content(edited))
        .await
        .map_err(Problem::of_answer)?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Rejection {
    /// Who decided.
    by: Option<String>,
    /// Why.
    reason: Option<String>,
}

/// Rejects a request. The first answer wins.
#[utoipa::path(
    post, path = "/approvals/{id}/reject", tag = "waits", params(WaitPath), request_body = Option<Rejection>,
    responses((status = NO_CONTENT, description = "The answer is committed."))
)]
pub(super) async fn reject(app: App, Path(WaitPath { id }): Path<WaitPath>, Body(rejection): Body<Rejection>) -> Done {
    let decide = app.runtime.reject(id, rejection.reason.unwrap_or_else(|| "no reason was given".into()));
    rejection.by.into_iter().fold(decide, |decide, by| decide.by(by)).await.map_err(Problem::of_answer)?;
    Ok(StatusCode::NO_CONTENT)
}

/// What to do about a call that is in doubt or has diverged.
#[derive(Deserialize, ToSchema)]
#[serde(tag = "answer", rename_all = "snake_case")]
pub(super) enum Resolution {
    /// Make the call.
    Repeat,
    /// Do not make it: it gives this result.
    Use { result: Value },
    /// Do not make it: it fails with this message.
    Fail { message: String },
}

/// Says what to do about a call that is in doubt or has diverged. The first answer wins.
#[utoipa::path(
    post, path = "/waits/{id}/resolve", tag = "waits", params(WaitPath), request_body = Resolution,
    responses((status = NO_CONTENT, description = "The answer is committed."))
)]
pub(super) async fn resolve(app: App, Path(WaitPath { id }): Path<WaitPath>, Body(said): Body<Resolution>) -> Done {
    let answer = match said {
        Resolution::Repeat => Answer::Repeat,
        Resolution::Use { result } => Answer::result(result),
        Resolution::Fail { message } => Answer::Fail(message),
    };
    app.runtime.resolve(id, answer).await.map_err(Problem::of_answer)?;
    Ok(StatusCode::NO_CONTENT)
}

/// An outside event.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Signal {
    /// The name that the run waits for.
    #[schema(max_length = 256)]
    name: String,
    /// Any JSON.
    #[serde(default)]
    content: Value,
}

/// Sends a run an event, which is kept until the run waits for it.
#[utoipa::path(
    post, path = "/tasks/{id}/signals", tag = "waits", params(RunPath), request_body = Signal,
    responses((status = NO_CONTENT, description = "The event is committed."))
)]
pub(super) async fn signal(app: App, Path(RunPath { id }): Path<RunPath>, Body(signal): Body<Signal>) -> Done {
    app.runtime.signal(id, &signal.name, signal.content).await?;
    Ok(StatusCode::NO_CONTENT)
}
