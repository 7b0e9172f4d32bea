//! `notify:` the chat webhook that is told of the runs that need someone.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::config::debug_webhook::http_url;
use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::config::secret::Secret;
use crate::flow::file::tree::{Branch, Tree};
use crate::notify::Notifier;
use crate::policy::RetryPolicy;
use crate::runtime::RuntimeBuilder;
use crate::time::optional_duration;

#[derive(Deserialize)]
struct Notify {
    url: Secret,
    #[serde(default)]
    format: Format,
    dashboard: Option<String>,
    #[serde(default, with = "optional_duration")]
    overdue_after: Option<Duration>,
    retry: Option<RetryPolicy>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Json,
    Slack,
    Feishu,
}

pub fn read(tree: &Tree, document: &mut Document, draft: &mut Draft) {
    if !matches!(tree.branch, Branch::Scalar(Value::Null)) {
        draft.set(notifier(tree, document), RuntimeBuilder::notifier);
    }
}

fn notifier(tree: &Tree, document: &mut Document) -> Option<Notifier> {
    let notify = document.decode::<Notify>(tree).filter(|notify| !notify.url.0.is_empty())?;
    let url = document.accept(tree.get("url").unwrap_or(tree).span, http_url(&notify.url.0))?;
    let notifier = match notify.format {
        Format::Json => Notifier::json(url),
        Format::Slack => Notifier::slack(url),
        Format::Feishu => Notifier::feishu(url),
    };
    let notifier = notify.dashboard.into_iter().fold(notifier, Notifier::dashboard);
    let notifier = notify.overdue_after.into_iter().fold(notifier, Notifier::overdue_after);
    Some(notify.retry.into_iter().fold(notifier, Notifier::retry))
}
