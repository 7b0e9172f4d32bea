//! Sets up the process's subscriber from flags and the configuration.

use std::sync::Arc;

use tracing::level_filters::LevelFilter;
use tracing::{Level, Metadata};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;

use super::layer::CallLayer;
use super::otlp::Exporter;
use crate::cli::options::Options;
use crate::config::{LogFormat, LogLevel, Services};
use crate::error::Result;

pub struct Telemetry(Option<Arc<Exporter>>);

impl Telemetry {
    pub fn install(options: &Options, services: &Services) -> Result<Self> {
        let chosen = options.log_format.or(services.log_format);
        let format = chosen.unwrap_or(if options.json { LogFormat::Json } else { LogFormat::Text });
        let usual = if chosen == Some(LogFormat::Json) { LevelFilter::INFO } else { LevelFilter::WARN };
        let levels = options.log_level.clone().or_else(|| services.log_level.clone());
        let targets: Targets =
            levels.map_or_else(|| vec![(String::new(), usual)], |LogLevel(it)| it).into_iter().collect();

        let exporter = Exporter::new(services)?.map(Arc::new);
        // A warning needs its call's ids too.
        let needs_calls = exporter.is_some() || targets.would_enable("hermes::router", &Level::ERROR);
        let is_wanted = move |metadata: &Metadata| match metadata.is_span() {
            true => needs_calls && metadata.name() == "call" && metadata.target().starts_with("hermes::router"),
            false => targets.would_enable(metadata.target(), metadata.level()),
        };
        let layer = CallLayer { format, exporter: exporter.clone() };
        // An application that has a subscriber of its own keeps it.
        _ = tracing::subscriber::set_global_default(
            tracing_subscriber::registry().with(layer).with(filter_fn(is_wanted)),
        );
        Ok(Self(exporter))
    }

    pub async fn flush(self) {
        if let Some(exporter) = self.0 {
            _ = tokio::task::spawn_blocking(move || exporter.shut_down()).await;
        }
    }
}
