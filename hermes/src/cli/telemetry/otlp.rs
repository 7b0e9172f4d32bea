//! Exports calls over OTLP/HTTP, under OpenTelemetry's conventions for generative AI. No content is exported.

use std::time::{Duration, SystemTime};

use opentelemetry::trace::{SpanContext, SpanKind, Status, TraceFlags, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{BatchSpanProcessor, SpanData, SpanProcessor};
use serde_json::Value;

use super::call::Call;
use crate::cli::exit::bad_usage;
use crate::config::Services;
use crate::error::Result;

/// How long a collector that is down may hold up the process's end.
const LAST_EXPORT: Duration = Duration::from_secs(3);

/// A field of the span, and the attribute that it is exported as.
const OF_EVERY_CALL: [(&str, &str); 8] = [
    ("request_id", "hermes.request_id"),
    ("span_id", "hermes.span_id"),
    ("recipient", "hermes.recipient"),
    ("step", "hermes.step"),
    ("status", "hermes.status"),
    ("attempts", "hermes.attempts"),
    ("cost", "hermes.cost"),
    ("error_kind", "error.type"),
];
/// Only models' spans have tokens, so that a sum over spans counts each once.
const OF_A_MODEL: &[(&str, &str)] = &[
    ("model", "gen_ai.request.model"),
    ("provider", "gen_ai.provider.name"),
    ("input_tokens", "gen_ai.usage.input_tokens"),
    ("output_tokens", "gen_ai.usage.output_tokens"),
];

pub struct Exporter(BatchSpanProcessor);

impl Exporter {
    /// Gives `None` unless the configuration or the standard variables name a collector.
    pub fn new(Services { otlp, variables, .. }: &Services) -> Result<Option<Self>> {
        let traces_at =
            |base: String| format!("{}/v1/traces", base.trim_end_matches('/').trim_end_matches("/v1/traces"));
        let endpoint = (otlp.endpoint.clone().map(|url| traces_at(url.into())))
            .or_else(|| variables.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"))
            .or_else(|| variables.get("OTEL_EXPORTER_OTLP_ENDPOINT").map(traces_at));
        let is_disabled = variables.get("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let Some(endpoint) = endpoint.filter(|_| !is_disabled) else { return Ok(None) };

        let exporter = SpanExporter::builder().with_http().with_endpoint(endpoint);
        // The library's own message quotes the endpoint, which may hold a password.
        let exporter = exporter.with_headers(otlp.headers.clone().into_iter().collect()).build().map_err(|_| {
            bad_usage("cannot export over OTLP/HTTP: check the endpoint, and any `OTEL_EXPORTER_OTLP_*` variables")
        })?;
        let service = otlp.service_name.clone().or_else(|| variables.get("OTEL_SERVICE_NAME"));
        let mut processor = BatchSpanProcessor::builder(exporter).build();
        processor.set_resource(&Resource::builder().with_service_name(service.unwrap_or("hermes".into())).build());
        Ok(Some(Self(processor)))
    }

    /// Never blocks: a span that does not fit the queue is dropped.
    pub fn export(&self, call: &Call) {
        let fields = &call.fields;
        let (operation, subject, span_kind, own): (_, _, _, &[_]) = match fields.text("kind") {
            "agent" => (Some("invoke_agent"), "agent", SpanKind::Internal, &[("agent", "gen_ai.agent.name")]),
            "remote" => (Some("invoke_agent"), "agent", SpanKind::Client, &[("agent", "gen_ai.agent.name")]),
            "flow" => {
                (Some("invoke_workflow"), "recipient", SpanKind::Internal, &[("recipient", "gen_ai.workflow.name")])
            }
            "tool" => (Some("execute_tool"), "recipient", SpanKind::Internal, &[("recipient", "gen_ai.tool.name")]),
            kind @ ("chat" | "embeddings") => (Some(kind), "model", SpanKind::Client, OF_A_MODEL),
            _ => (None, "recipient", SpanKind::Internal, &[]),
        };
        let attributes =
            OF_EVERY_CALL.iter().chain(own).filter_map(|&(field, key)| attribute(key, fields.0.get(field)?));
        let named = operation.map(|operation| KeyValue::new("gen_ai.operation.name", operation.to_owned()));
        self.0.on_end(SpanData {
            span_context: SpanContext::new(
                call.trace.into(),
                call.span.into(),
                TraceFlags::SAMPLED,
                false,
                TraceState::NONE,
            ),
            parent_span_id: call.parent.unwrap_or_default().into(),
            parent_span_is_remote: call.has_remote_parent,
            span_kind,
            name: Vec::from_iter(operation.into_iter().chain([fields.text(subject)])).join(" ").into(),
            start_time: call.began,
            end_time: SystemTime::now(),
            attributes: attributes.chain(named).collect(),
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: if fields.text("error_kind").is_empty() { Status::Unset } else { Status::error("") },
            instrumentation_scope: InstrumentationScope::builder("hermes")
                .with_version(env!("CARGO_PKG_VERSION"))
                .build(),
        });
    }

    /// Blocks while it sends what is queued.
    pub fn shut_down(&self) {
        if self.0.shutdown_with_timeout(LAST_EXPORT).is_err() {
            tracing::warn!("the last spans did not reach the OpenTelemetry collector");
        }
    }
}

fn attribute(key: &'static str, value: &Value) -> Option<KeyValue> {
    let number =
        || value.as_i64().map(|it| KeyValue::new(key, it)).or_else(|| Some(KeyValue::new(key, value.as_f64()?)));
    value.as_str().map(|text| KeyValue::new(key, text.to_owned())).or_else(number)
}
