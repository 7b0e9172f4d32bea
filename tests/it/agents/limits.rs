//! Retries, pauses, rate limits and fallback.

use std::time::Duration;

use super::support::*;
use crate::providers::server::{Reply, Server};

fn too_fast(seconds: u64) -> Error {
    Error::new(ErrorKind::RateLimited, "slow down").with_retry_after(secs(seconds))
}

fn limited(model: &ScriptedModel, settings: ModelSettings) -> Runtime {
    with(model).model_settings("default", settings).agent(helper().max_output_tokens(100)).in_memory().unwrap()
}

/// When each of `count` runs that start at once ends, in whole seconds.
async fn endings(runtime: &Runtime, count: usize) -> Vec<u64> {
    let began = Instant::now();
    let run = async |_| runtime.run_once("helper", "go").await.map(|_| began.elapsed().as_secs()).unwrap();
    let mut endings = join_all((0..count).map(run)).await;
    endings.sort();
    endings
}

#[tokio::test]
async fn a_flow_an_agent_and_a_model_that_is_down_send_six_requests() {
    let server = Server::replying([Reply::error(503, "down")]).await;
    let quick = RetryPolicy::default().max_delay(Duration::ZERO);
    let builder = Runtime::builder().model("default", server.openai()).agent(helper()).retry(quick);
    let runtime = builder.flow(Flow::new("flow").then("helper")).in_memory().unwrap();

    assert_error(runtime.run_once("flow", "go").await, ErrorKind::Transient, &["down"]);
    assert_eq!(server.requests().len(), 6);
}

#[tokio::test]
async fn a_400_fails_at_once_with_the_providers_message() {
    let server = Server::replying([Reply::error(400, "unknown parameter")]).await;
    let builder = Runtime::builder().model("default", server.openai()).agent(helper());
    assert_error(run(builder).await, ErrorKind::Permanent, &["unknown parameter"]);
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_model_is_retried_on_the_agents_schedule() {
    let (model, began) = (ScriptedModel::new().fail(Error::transient("down")), Instant::now());
    assert_error(run(with(&model).agent(helper())).await, ErrorKind::Transient, &["down"]);
    assert_eq!(model.calls(), 6);
    assert!((110..=132).contains(&began.elapsed().as_secs()));
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_honoured_unless_it_passes_the_deadline() {
    let script = || limited(&ScriptedModel::new().fail(too_fast(7)).reply("done"), ModelSettings::new());
    assert_eq!(endings(&script(), 1).await, [7]);

    let began = Instant::now();
    assert_error(script().run_once("helper", "go").deadline(secs(5)).await, ErrorKind::RateLimited, &["slow down"]);
    assert_took(began, 0);
}

#[tokio::test(start_paused = true)]
async fn a_429_pauses_every_caller_and_uses_none_of_their_time() {
    let model = ScriptedModel::new().fail(too_fast(400)).reply("done");
    assert_eq!(endings(&limited(&model, ModelSettings::new()), 3).await, [400; 3]);
    assert_eq!(model.calls(), 4);
}

#[tokio::test(start_paused = true)]
async fn five_requests_are_in_flight_at_once_unless_set_otherwise() {
    let model = ScriptedModel::new().takes(secs(10));
    assert_eq!(endings(&limited(&model, ModelSettings::new()), 7).await, [10, 10, 10, 10, 10, 20, 20]);
    assert_eq!(endings(&limited(&model, ModelSettings::new().concurrency(2)), 3).await, [10, 10, 20]);
}

#[tokio::test(start_paused = true)]
async fn requests_and_tokens_per_minute_are_kept() {
    let model = ScriptedModel::new();
    assert_eq!(endings(&limited(&model, ModelSettings::new().requests_per_minute(2)), 5).await, [0, 0, 60, 60, 120]);
    assert_eq!(endings(&limited(&model, ModelSettings::new().tokens_per_minute(400)), 4).await, [0, 0, 0, 60]);
}

#[tokio::test(start_paused = true)]
async fn the_fallback_answers_when_a_model_is_down_but_not_when_the_request_is_bad() {
    let outcome = async |error| {
        let (model, backup) = (ScriptedModel::new().fail(error), ScriptedModel::new().reply("from backup"));
        let builder = with(&model).model("backup", backup.clone()).agent(helper());
        let reply = run(builder.model_settings("default", ModelSettings::new().fallback("backup"))).await;
        (reply.is_ok_and(|reply| reply.content == "from backup"), model.calls(), backup.calls())
    };
    assert_eq!(outcome(Error::transient("down")).await, (true, 1, 1));
    assert_eq!(outcome(too_fast(60)).await, (true, 1, 1));
    assert_eq!(outcome(Error::permanent("bad request")).await, (false, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_request_that_hangs_times_out_after_two_minutes() {
    let began = Instant::now();
    assert_error(run(with(&ScriptedModel::new().hang()).agent(helper())).await, ErrorKind::Timeout, &[]);
    assert_took(began, 120);
}
