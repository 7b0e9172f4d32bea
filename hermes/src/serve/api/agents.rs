//! The registered agents, tools and models, and how they have been doing.

use std::time::Duration;

use axum::Json;
use foldhash::HashMap;
use serde::Serialize;
use utoipa::ToSchema;

use super::digests::{Attempts, Failure};
use super::problem::Answered;
use super::schemas;
use super::shared::App;
use crate::card::{APPROVER, EVENT, SLEEP};
use crate::card::{Listing, RecipientKind};
use crate::time::Timestamp;

const RECENT_RUNS: usize = 1_000;
const RECENT: Duration = Duration::from_secs(24 * 60 * 60);

/// An agent, one action of an agent, a tool or a model.
#[derive(Serialize, ToSchema)]
pub(super) struct Recipient {
    #[serde(flatten)]
    #[schema(value_type = schemas::Listing)]
    listing: Listing,
    health: Health,
}

/// How its attempts ended, in the newest 1,000 runs of the last day.
#[derive(Serialize, ToSchema)]
struct Health {
    state: Condition,
    succeeded: u64,
    failed: u64,
    /// The mean time of an attempt that succeeded.
    mean_seconds: Option<f64>,
    #[schema(value_type = Option<schemas::Timestamp>)]
    last_success: Option<Timestamp>,
    last_failure: Option<Failure>,
}

/// `failing` if the latest attempt failed, `degraded` if more than one in twenty did, and `idle` if none ended.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Condition {
    Idle,
    Healthy,
    Degraded,
    Failing,
}

/// Lists the agents, tools and models, with their schemas and health.
#[utoipa::path(get, path = "/agents", tag = "agents", responses((status = OK, body = Vec<Recipient>)))]
pub(super) async fn list_agents(app: App) -> Answered<Vec<Recipient>> {
    let (directory, since) = (app.runtime.directory(), Timestamp::now().as_micros() - RECENT.as_micros() as i64);
    let mut totals = HashMap::<_, Attempts>::default();
    for digest in app.digests.recent(&app.runtime, Timestamp::from_micros(since), RECENT_RUNS).await? {
        for (address, attempts) in digest.attempts.iter().filter(|(address, _)| directory.has(address)) {
            totals.entry(directory.find(address)?.index).or_default().merge(attempts);
        }
    }
    let is_shown = |it: &&Listing| it.kind != RecipientKind::Flow && ![APPROVER, EVENT, SLEEP].contains(&&*it.name);
    let recipient = |listing: &Listing| Recipient {
        listing: listing.clone(),
        health: totals.remove(&listing.index).unwrap_or_default().into(),
    };
    Ok(Json(directory.listings().iter().filter(is_shown).map(recipient).collect()))
}

impl From<Attempts> for Health {
    fn from(Attempts { succeeded, failed, busy, last_success, last_failure }: Attempts) -> Self {
        let state = match () {
            () if succeeded + failed == 0 => Condition::Idle,
            () if last_failure.as_ref().map(|failure| failure.at) > last_success => Condition::Failing,
            () if 20 * failed > succeeded + failed => Condition::Degraded,
            () => Condition::Healthy,
        };
        let mean_seconds = (succeeded > 0).then(|| busy.as_secs_f64() / succeeded as f64);
        Self { state, succeeded, failed, mean_seconds, last_success, last_failure: last_failure.as_deref().cloned() }
    }
}
