use std::time::Duration;

use hermes::chat::{ChatRequest, ChatResponse, Message, Usage};
use hermes::model::{DeltaSink, Model, ModelSettings};
use hermes::prelude::*;
use hermes::testing::ScriptedAgent;
use hermes::{Price, RuntimeBuilder};
use reqwest::Method;

use super::support::{Server, builder};

struct Metered;

#[async_trait]
impl Model for Metered {
    fn name(&self) -> &str {
        "metered"
    }

    async fn chat(&self, _: &ChatRequest, _: Option<DeltaSink<'_>>) -> Result<ChatResponse> {
        Ok(ChatResponse::new(Message::assistant("yes")).usage(Usage::new(30, 10)))
    }
}

struct Asker;

#[agent(name = "asker")]
impl Asker {
    async fn process(&self, _: Value, ctx: &Context) -> Result<String> {
        Ok(ctx.model("default").chat(ChatRequest::new([Message::user("well?")])).await?.text().into())
    }
}

/// Each run of `asker` costs 40 tokens and 0.5.
fn spending() -> RuntimeBuilder {
    let price = Price::per_million(12_500.0, 12_500.0);
    builder().agent(Asker).model("default", Metered).model_settings("default", ModelSettings::new().price(price))
}

async fn assert_metrics(server: &Server, lines: &[&str]) {
    let text = server.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    for line in lines {
        assert!(text.lines().any(|it| it == *line), "no `{line}` in:\n{text}");
    }
}

#[tokio::test]
async fn metrics_count_each_call_once_through_scrapes_and_waits() {
    let slow = ScriptedAgent::new("slow").hang();
    let flow = Flow::new("all").then("asker").then("gated").then("slow");
    let server = Server::of(spending().agent(slow.clone()).flow(flow)).await;
    server.park("r", "all").await;
    server.runtime.approve("r").await.unwrap();
    while slow.calls() == 0 {
        tokio::task::yield_now().await;
    }
    let settled = [
        "hermes_runs_started_total 1",
        r#"hermes_calls_total{recipient="asker",status="SUCCESS"} 1"#,
        r#"hermes_calls_total{recipient="echo",status="SUCCESS"} 1"#,
        r#"hermes_calls_total{recipient="human_approver",status="SUCCESS"} 1"#,
        r#"hermes_attempt_seconds_bucket{recipient="echo",le="300"} 1"#,
        r#"hermes_tokens_total{recipient="model:default",direction="input"} 30"#,
        r#"hermes_cost_total{recipient="model:default"} 0.5"#,
    ];

    assert_metrics(&server, &["hermes_runs_live 1"]).await;
    assert_metrics(&server, &settled).await;
    server.runtime.cancel("r").await.unwrap();
    assert_metrics(&server, &settled).await;
    assert_metrics(&server, &["hermes_runs_live 0", r#"hermes_runs_finished_total{status="CANCELLED"} 1"#]).await;
}

#[tokio::test]
async fn usage_covers_runs_from_before_the_server_and_follows_new_ones() {
    let store = hermes::store::MemoryStore::new();
    let earlier = spending().store(store.clone()).await.unwrap();
    earlier.run_once("asker", 1).await.unwrap();
    let server = Server::with(spending().store(store).await.unwrap(), |api| api).await;
    let first = server.get("/usage").await;
    server.runtime.run_once("asker", 1).await.unwrap();

    let usage = server.get("/usage?minutes=5&periods=3").await;

    let spent = json!({ "input_tokens": 60, "output_tokens": 20, "cost": 1.0 });
    let periods = usage["periods"].as_array().unwrap();
    assert_eq!(first["total"]["spent"]["cost"], 0.5);
    assert_eq!(usage["total"], json!({ "runs": 2, "succeeded": 2, "failed": 0, "spent": spent }));
    assert_eq!(json!([usage["by_model"], usage["by_agent"]]), json!([{ "default": spent }, { "asker": spent }]));
    assert_eq!((periods.len(), periods.iter().filter_map(|period| period["runs"].as_u64()).sum::<u64>()), (3, 2));
}

#[tokio::test]
async fn health_tells_idle_healthy_degraded_and_failing_agents_apart() {
    let flaky = ScriptedAgent::new("flaky").fail(Error::transient("busy")).reply(json!(1));
    let broken = ScriptedAgent::new("broken").fail(Error::permanent("no disk"));
    let retry = RetryPolicy::retries(1).delay(Duration::from_millis(1));
    let server = Server::of(builder().agent(flaky).agent(broken).agent(Asker).retry(retry)).await;
    for name in ["echo", "flaky", "broken"] {
        _ = server.runtime.run_once(name, 1).id(name).await;
    }

    let agents = server.get("/agents").await;

    let states: Value =
        agents.as_array().unwrap().iter().map(|it| json!([it["name"], it["health"]["state"]])).collect();
    assert_eq!(states, json!([["echo", "healthy"], ["flaky", "degraded"], ["broken", "failing"], ["asker", "idle"]]));
    let failure = &agents[2]["health"]["last_failure"];
    assert_eq!(json!([failure["request_id"], failure["message"]]), json!(["broken", "no disk"]));
    assert_metrics(&server, &[r#"hermes_retries_total{recipient="flaky"} 1"#]).await;
}
