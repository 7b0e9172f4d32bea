//! Which failures are tried again, how often, and when.

use std::io;

use hermes::flow::Step;

use super::support::*;

/// How many attempts a tool gets when each fails with `error`.
async fn attempts_of(tool: ScriptedTool, error: Error) -> usize {
    let runtime = Runtime::builder().tool(tool.clone().fail(error)).in_memory().unwrap();
    runtime.run_once("tool", json!({})).await.unwrap_err();
    tool.calls()
}

/// The seconds from each failed attempt of the run's own call to the next attempt.
async fn delays(runtime: &Runtime) -> Vec<f64> {
    let trace = runtime.trace("run").await.unwrap();
    let backoffs = trace.calls()[0].states.windows(2).filter(|pair| pair[0].0 == Status::Retry);
    backoffs.map(|pair| pair[1].1.since(pair[0].1).as_secs_f64()).collect()
}

#[track_caller]
fn assert_jittered(delays: &[f64], schedule: &[f64]) {
    let fits = |(delay, due): (&f64, &f64)| (*due..=due * 1.2 + 0.002).contains(delay);
    assert!(delays.len() == schedule.len() && delays.iter().zip(schedule).all(fits), "{delays:?}");
}

#[tokio::test(start_paused = true)]
async fn an_agent_is_retried_five_times_after_1_4_15_30_and_60_seconds_with_jitter() {
    let runtime = Runtime::builder().agent(ScriptedAgent::new("down").fail(plain("503"))).in_memory().unwrap();
    assert_error(runtime.run_once("down", ()).id("run").await, ErrorKind::Failed, &["down", "503"]);
    let delays = delays(&runtime).await;
    assert_jittered(&delays, &[1.0, 4.0, 15.0, 30.0, 60.0]);
    assert!(delays.iter().sum::<f64>() > 110.02, "there is no jitter in {delays:?}");
}

#[tokio::test(start_paused = true)]
async fn a_chosen_delay_doubles_up_to_its_cap() {
    let retry = RetryPolicy::retries(4).delay(secs(2)).max_delay(secs(10));
    let runtime = Runtime::builder().agent(ScriptedAgent::new("down").fail(plain("503"))).in_memory().unwrap();
    runtime.run_once("down", ()).id("run").retry(retry).await.unwrap_err();
    assert_jittered(&delays(&runtime).await, &[2.0, 4.0, 8.0, 10.0]);
}

#[tokio::test(start_paused = true)]
async fn an_agent_is_not_retried_on_a_permanent_error_or_bad_input() {
    for kind in [ErrorKind::Permanent, ErrorKind::BadInput] {
        let agent = ScriptedAgent::new("agent").fail(Error::new(kind, "no"));
        let runtime = Runtime::builder().agent(agent.clone()).in_memory().unwrap();
        assert_error(runtime.run_once("agent", ()).await, kind, &[]);
        assert_eq!(agent.calls(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_is_retried_once_on_a_transient_error_or_a_failure_to_connect() {
    let refused = io::Error::from(io::ErrorKind::ConnectionRefused).into();
    for (error, attempts) in [(Error::transient("busy"), 2), (refused, 2), (plain("odd"), 1), (connection_lost(), 1)] {
        assert_eq!(attempts_of(ScriptedTool::new("tool"), error.clone()).await, attempts, "{error:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_idempotent_tool_is_retried_once_on_any_network_error() {
    for (error, attempts) in [(connection_lost(), 2), (plain("odd"), 1)] {
        assert_eq!(attempts_of(ScriptedTool::new("tool").idempotent(), error).await, attempts);
    }
}

#[tokio::test(start_paused = true)]
async fn attempts_never_multiply_across_layers() {
    let down = ScriptedAgent::new("down").fail(Error::transient("503"));
    let (outer, inner) = (relay("outer", ["inner"]), relay("inner", ["down"]));
    let builder = Runtime::builder().agent(down.clone()).agent(outer.clone()).agent(inner.clone());
    let runtime = builder.flow(Flow::new("flow").then("outer")).in_memory().unwrap();

    let error = runtime.run_once("flow", ()).await.unwrap_err();

    assert_eq!((outer.calls(), inner.calls(), down.calls()), (1, 1, 6));
    assert_eq!((error.recipient(), error.is_retryable()), (Some("down"), false));
}

#[tokio::test(start_paused = true)]
async fn an_error_passed_up_through_anyhow_or_as_text_is_not_retried_again() {
    let wrappers: [fn(Error) -> Error; 2] =
        [|error| anyhow::Error::new(error).context("fetching").into(), |error| plain(&format!("fetching: {error}"))];
    for wrap in wrappers {
        let down = ScriptedAgent::new("down").fail(plain("503"));
        let front = code("front", move |_, ctx| async move { ctx.call("down", ()).await.map_err(wrap) });
        let runtime = Runtime::builder().agent(down.clone()).agent(front.clone()).in_memory().unwrap();
        assert_error(runtime.run_once("front", ()).await, ErrorKind::Failed, &["fetching", "503"]);
        assert_eq!((front.calls(), down.calls()), (1, 6));
    }
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_waited_out_or_fails_the_call_if_it_passes_the_deadline() {
    let busy = ScriptedAgent::new("busy").fail(Error::new(ErrorKind::RateLimited, "429").with_retry_after(secs(7)));
    let runtime = Runtime::builder().agent(busy.clone()).retry(RetryPolicy::retries(1)).in_memory().unwrap();
    let began = Instant::now();
    assert_error(runtime.run_once("busy", ()).deadline(secs(5)).await, ErrorKind::RateLimited, &[]);
    assert_took(began, 0);
    runtime.run_once("busy", ()).await.unwrap_err();
    assert_took(began, 7);
    assert_eq!(busy.calls(), 3);
}

#[tokio::test(start_paused = true)]
async fn the_most_specific_retry_policy_wins() {
    let retries = RetryPolicy::retries;
    let down = |card: AgentCard| ScriptedAgent::with_card(card).fail(plain("503"));
    let runtime = Runtime::builder()
        .retry(retries(1))
        .agent(down(AgentCard::new("bare")))
        .agent(down(AgentCard::new("carded").retry(retries(2))))
        .agent(down(AgentCard::new("named").retry(retries(2))))
        .policy("named", Policy::new().retry(retries(3)))
        .flow(Flow::new("step").then(Step::from("named").retry(retries(4))))
        .agent(code("call", move |_, ctx| async move { ctx.call("named", ()).retry(retries(0)).await }))
        .in_memory()
        .unwrap();
    for (to, attempts) in [("bare", 2), ("carded", 3), ("named", 4), ("step", 5), ("call", 1)] {
        runtime.run_once(to, ()).id(to).await.unwrap_err();
        assert_eq!(runtime.trace(to).await.unwrap().calls().last().unwrap().attempts, attempts, "{to}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_handler_knows_which_attempt_it_is() {
    let third = code("third", async |_, ctx| if ctx.attempt() < 3 { Err(plain("not yet")) } else { Ok(json!("now")) });
    let runtime = Runtime::builder().agent(third.clone()).in_memory().unwrap();
    runtime.run_once("third", ()).await.unwrap();
    assert_eq!(third.calls(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_backoff_and_the_count_of_attempts_run_on_through_a_crash() {
    for backend in durable_backends() {
        let down = ScriptedAgent::new("down").fail(Error::transient("503").with_retry_after(secs(10)));
        let builder = || Runtime::builder().agent(down.clone()).retry(RetryPolicy::retries(1));
        let (store, began) = (backend.faulty().await, Instant::now());
        builder().store(store.clone()).await.unwrap().start("down", ()).id("run").await.unwrap();
        sleep(secs(4)).await;
        store.crash();

        backend.open(builder()).await.wait("run").await.unwrap_err();

        assert_took(began, 10);
        assert_eq!(down.calls(), 2);
    }
}
