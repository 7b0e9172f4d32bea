//! Runs, tokens and cost over time.

use std::collections::BTreeMap;

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::digests::{Digest, MOST_RUNS};
use super::extract::{Query, within};
use super::problem::Answered;
use super::schemas;
use super::shared::App;
use crate::budget::Spending;
use crate::id::Name;
use crate::journal::Status;
use crate::time::Timestamp;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Window {
    /// The length of a period, in minutes. The default is 60.
    #[param(minimum = 1, maximum = 44640)]
    minutes: Option<u32>,
    /// How many periods, of which the last holds the present. The default is 24.
    #[param(minimum = 1, maximum = 1000)]
    periods: Option<u32>,
}

/// What the runs of a stretch of time came to. A run counts in the period in which it was created.
#[derive(Default, Serialize, ToSchema)]
pub(super) struct Usage {
    /// The oldest first.
    periods: Vec<Period>,
    total: Totals,
    /// Set if there were over 20,000 runs. Those created before this are not counted.
    #[schema(value_type = Option<schemas::Timestamp>)]
    cut_at: Option<Timestamp>,
    /// By the flow, agent or tool that was run.
    #[schema(value_type = BTreeMap<String, Totals>)]
    by_recipient: BTreeMap<Name, Totals>,
    #[schema(value_type = BTreeMap<String, schemas::Spending>)]
    by_model: BTreeMap<Name, Spending>,
    /// What each agent spent in its own calls to models.
    #[schema(value_type = BTreeMap<String, schemas::Spending>)]
    by_agent: BTreeMap<Name, Spending>,
}

#[derive(Serialize, ToSchema)]
struct Period {
    #[schema(value_type = schemas::Timestamp)]
    start: Timestamp,
    #[serde(flatten)]
    totals: Totals,
}

#[derive(Default, Serialize, ToSchema)]
struct Totals {
    runs: u64,
    succeeded: u64,
    /// Those that timed out too.
    failed: u64,
    #[schema(value_type = schemas::Spending)]
    spent: Spending,
}

/// Adds up runs, tokens and cost over time.
#[utoipa::path(get, path = "/usage", tag = "agents", params(Window), responses((status = OK, body = Usage)))]
pub(super) async fn get_usage(app: App, Query(Window { minutes, periods }): Query<Window>) -> Answered<Usage> {
    let length = i64::from(within("minutes", minutes.unwrap_or(60), 1..=44_640)?) * 60_000_000;
    let count = i64::from(within("periods", periods.unwrap_or(24), 1..=1000)?);
    let present = Timestamp::now().as_micros() / length;
    let first = (present + 1 - count).max(0);
    let period = |index| Period { start: Timestamp::from_micros(index * length), totals: Totals::default() };
    let mut usage = Usage { periods: (first..=present).map(period).collect(), ..Usage::default() };
    let digests = app.digests.recent(&app.runtime, usage.periods[0].start, MOST_RUNS).await?;
    usage.cut_at = digests.get(MOST_RUNS - 1).map(|oldest| oldest.run.created_at);
    for digest in digests {
        // Another process's clock may be ahead.
        let index = (digest.run.created_at.as_micros() / length).min(present) - first;
        usage.periods[index as usize].totals.add(&digest);
        usage.total.add(&digest);
        usage.by_recipient.entry(digest.run.recipient.clone()).or_default().add(&digest);
        for (totals, parts) in [(&mut usage.by_model, &digest.by_model), (&mut usage.by_agent, &digest.by_agent)] {
            parts.iter().for_each(|(name, spent)| *totals.entry(name.clone()).or_default() += *spent);
        }
    }
    Ok(Json(usage))
}

impl Totals {
    fn add(&mut self, digest: &Digest) {
        self.runs += 1;
        self.succeeded += u64::from(digest.run.status == Status::Success);
        self.failed += u64::from(matches!(digest.run.status, Status::Failed | Status::Timeout));
        self.spent += digest.spent;
    }
}
