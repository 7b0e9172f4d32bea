use std::collections::HashSet;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value::{IntValue, StringValue};
use opentelemetry_proto::tonic::trace::v1::Span;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use prost::Message;
use serde_json::{Value, json};

use crate::support::{Ended, Project, Server};

const FAILURE: &str = r#"{"error": {"kind": "transient", "message": "busy", "retryable": true}}"#;

fn spans(collector: &Server) -> Vec<Span> {
    let requests = collector.requests.try_iter().inspect(|request| assert_eq!(request.path, "/v1/traces"));
    let resources =
        requests.flat_map(|request| ExportTraceServiceRequest::decode(request.body).unwrap().resource_spans);
    resources.flat_map(|resource| resource.scope_spans).flat_map(|scope| scope.spans).collect()
}

fn attribute(span: &Span, key: &str) -> Value {
    match span.attributes.iter().find(|pair| pair.key == key).and_then(|pair| pair.value.clone()?.value) {
        Some(StringValue(text)) => text.into(),
        Some(IntValue(number)) => number.into(),
        _ => Value::Null,
    }
}

fn exporting_to(collector: &Server) -> Project {
    Project::new().configured(&format!("telemetry: {{ otlp_endpoint: \"{}\" }}\n", collector.url))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn json_logs_name_the_run_the_call_and_the_agent() {
    let ended = Project::new().run(&["run", "hello", "--id", "a", "--json", "--log-format", "json"]).expect(0);

    let lines: Vec<Value> = ended.stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let calls: Vec<_> =
        lines.iter().map(|line| json!([line["request_id"], line["agent"], line["recipient"]])).collect();
    assert_eq!(
        json!(calls),
        json!([["a", "greeter", "model:default"], ["a", "greeter", "greeter"], ["a", "hello", "hello"]])
    );
    assert_eq!(lines.iter().filter_map(|line| line["span_id"].as_str()).collect::<HashSet<_>>().len(), 3);
}

#[test]
fn a_warning_names_its_call_at_the_default_level() {
    let agent = Server::replying(Some(FAILURE));
    let project = Project::new().configured(&agent.as_agent("retry: { max_retries: 1, delay: 0 }"));

    let line: Value = serde_json::from_str(&project.run(&["send", "remote", "--id", "a", "--json"]).stderr).unwrap();

    assert_eq!(json!([line["level"], line["request_id"], line["agent"]]), json!(["WARN", "a", "remote"]));
}

#[test]
fn spans_follow_the_conventions_and_hold_no_content() {
    let collector = Server::replying(Some(""));
    let project = exporting_to(&collector);
    project.run(&["run", "hello", "--id", "a", "--input", r#"{"name": "private"}"#]).expect(0);

    let [chat, agent, flow] = &spans(&collector)[..] else { panic!("there are three calls") };

    assert_eq!([&chat.name, &agent.name, &flow.name], ["chat echo", "invoke_agent greeter", "invoke_workflow hello"]);
    assert_eq!(
        [&chat.parent_span_id, &agent.parent_span_id, &flow.parent_span_id],
        [&agent.span_id, &flow.span_id, &vec![]]
    );
    assert_eq!((chat.kind(), agent.kind()), (SpanKind::Client, SpanKind::Internal));
    assert_eq!(attribute(agent, "gen_ai.agent.name"), "greeter");
    assert_eq!(attribute(chat, "gen_ai.operation.name"), "chat");
    assert_eq!(attribute(chat, "gen_ai.request.model"), "echo");
    let spent = project.json(&["trace", "a"], 0)["calls"][0]["spent"].take();
    assert!(spent["input_tokens"].as_u64() > Some(0));
    assert_eq!(attribute(chat, "gen_ai.usage.input_tokens"), spent["input_tokens"]);
    assert_eq!(attribute(chat, "gen_ai.usage.output_tokens"), spent["output_tokens"]);
    assert!(!format!("{chat:?}{agent:?}{flow:?}").contains("private"));
}

#[test]
fn a_run_is_one_trace_across_processes() {
    let collector = Server::replying(Some(""));
    let project = exporting_to(&collector);
    project.run(&["run", "review", "--id", "a"]).expect(3);
    project.run(&["approve", "a"]).expect(0);
    project.run(&["resume", "a"]).expect(0);

    let spans = spans(&collector);

    let roots = spans.iter().filter(|span| span.parent_span_id.is_empty());
    assert_eq!(Vec::from_iter(roots.map(|span| attribute(span, "hermes.status"))), ["WAITING", "SUCCESS"]);
    assert_eq!(spans.iter().map(|span| &span.trace_id).collect::<HashSet<_>>().len(), 1);
    assert_eq!(spans.iter().map(|span| &span.span_id).collect::<HashSet<_>>().len(), spans.len());
}

#[test]
fn a_remote_agent_is_told_its_span_and_its_failure_is_recorded() {
    let (collector, agent) = (Server::replying(Some("")), Server::replying(Some(FAILURE)));
    let project = Project::new().configured(&agent.as_agent("retry: { max_retries: 0 }"));
    Ended::of(project.command(&["send", "remote"]).env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)).expect(1);

    let [span] = &spans(&collector)[..] else { panic!("there is one call") };

    let traceparent = format!("00-{}-{}-01", hex(&span.trace_id), hex(&span.span_id));
    assert_eq!(agent.next().headers["traceparent"], traceparent);
    assert_eq!(span.status.as_ref().unwrap().code(), StatusCode::Error);
    assert_eq!(attribute(span, "error.type"), "transient");
}

#[test]
fn the_debug_webhook_gets_every_envelope_in_order() {
    let receiver = Server::replying(Some(""));
    let project = Project::new().configured(&format!("telemetry: {{ debug_webhook: \"{}\" }}", receiver.url));
    project.run(&["run", "hello"]).expect(0);

    let envelopes = receiver.requests.try_iter().map(|request| serde_json::from_slice::<Value>(&request.body).unwrap());

    let recipients: Vec<_> = envelopes.map(|mut envelope| envelope["recipient"].take()).collect();
    assert_eq!(recipients, ["hello", "greeter", "model:default", "greeter", "hello", "caller"]);
}

#[tokio::test(start_paused = true)]
async fn a_webhook_that_never_answers_neither_slows_nor_fails_runs() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let webhook = hermes::config::DebugWebhook::new(format!("http://{}", silent.local_addr().unwrap())).unwrap();
    let agent = (0..40).fold(hermes::testing::ScriptedAgent::new("agent"), |agent, _| agent.reply(json!(1)));
    let runtime = hermes::Runtime::builder().agent(agent).hook(webhook.clone()).in_memory().unwrap();
    let began = tokio::time::Instant::now();

    for _ in 0..40 {
        runtime.run_once("agent", json!("x".repeat(1 << 20))).await.unwrap();
    }

    assert!(began.elapsed().is_zero());
    assert_eq!(webhook.dropped(), 9);
}
