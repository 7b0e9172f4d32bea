//! `telemetry:` logs, OpenTelemetry and the debug webhook.

use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::flow::file::tree::Tree;
use std::collections::BTreeMap;

use serde::Deserialize;

use crate::config::debug_webhook::{DebugWebhook, http_url};
use crate::config::draft::Otlp;
use crate::config::logging::{LogFormat, LogLevel};
use crate::config::secret::Secret;
use crate::runtime::RuntimeBuilder;

#[derive(Deserialize)]
struct Telemetry {
    log_format: Option<LogFormat>,
    log_level: Option<LogLevel>,
    otlp_endpoint: Option<Secret>,
    #[serde(default)]
    otlp_headers: BTreeMap<String, Secret>,
    service_name: Option<String>,
    debug_webhook: Option<Secret>,
}

pub fn read(tree: &Tree, document: &mut Document, draft: &mut Draft) {
    let Some(given) = document.decode::<Telemetry>(tree) else { return };
    let at = |key| tree.get(key).unwrap_or(tree).span;
    // So that `${URL:-}` leaves it to the environment whether these are on.
    let url = |given: Option<Secret>| given.map(|Secret(url)| url).filter(|url| !url.is_empty());

    let webhook = url(given.debug_webhook).and_then(|url| document.accept(at("debug_webhook"), DebugWebhook::new(url)));
    draft.set(webhook.clone(), RuntimeBuilder::hook);
    let endpoint = url(given.otlp_endpoint).and_then(|url| document.accept(at("otlp_endpoint"), http_url(&url)));
    let headers = given.otlp_headers.into_iter().map(|(name, Secret(value))| (name, value)).collect();

    let services = &mut draft.services;
    services.otlp = Otlp { endpoint, headers, service_name: given.service_name };
    (services.log_format, services.log_level, services.debug_webhook) = (given.log_format, given.log_level, webhook);
}
