//! `runtime:` the limits and defaults of every run.

use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::flow::file::tree::Tree;
use std::num::NonZeroUsize;
use std::time::Duration;

use serde::Deserialize;

use crate::budget::Budget;
use crate::policy::RetryPolicy;
use crate::runtime::RuntimeBuilder;
use crate::time::optional_duration;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    #[serde(with = "optional_duration")]
    timeout: Option<Duration>,
    retry: Option<RetryPolicy>,
    #[serde(with = "optional_duration")]
    run_timeout: Option<Duration>,
    budget: Option<Budget>,
    max_runs: Option<NonZeroUsize>,
    max_content_bytes: Option<NonZeroUsize>,
    max_depth: Option<NonZeroUsize>,
    #[serde(with = "optional_duration")]
    shutdown_grace: Option<Duration>,
}

pub fn read(tree: &Tree, document: &mut Document, draft: &mut Draft) {
    let Some(settings) = document.decode::<Settings>(tree) else { return };
    draft.set(settings.timeout, RuntimeBuilder::timeout);
    draft.set(settings.retry, RuntimeBuilder::retry);
    draft.set(settings.run_timeout, RuntimeBuilder::run_timeout);
    draft.set(settings.budget, RuntimeBuilder::budget);
    draft.set(settings.max_runs.map(usize::from), RuntimeBuilder::max_runs);
    draft.set(settings.max_content_bytes.map(usize::from), RuntimeBuilder::max_content_bytes);
    draft.set(settings.max_depth.map(usize::from), RuntimeBuilder::max_depth);
    draft.set(settings.shutdown_grace, RuntimeBuilder::shutdown_grace);
}
