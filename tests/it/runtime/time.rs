//! Timeouts count working time, and deadlines count all of it.

use super::support::*;

#[tokio::test(start_paused = true)]
async fn an_agent_has_60_seconds_and_a_tool_30_and_a_timeout_is_final() {
    let (agent, tool) = (ScriptedAgent::new("agent").hang(), ScriptedTool::new("tool").idempotent().hang());
    let runtime = Runtime::builder().agent(agent.clone()).tool(tool.clone()).in_memory().unwrap();
    for (to, limit) in [("agent", 60), ("tool", 30)] {
        let began = Instant::now();
        assert_error(runtime.run_once(to, json!({})).id(to).await, ErrorKind::Timeout, &[to, "timed out"]);
        assert_took(began, limit);
        assert_eq!(runtime.status(to).await.unwrap(), Status::Timeout);
    }
    assert_eq!((agent.calls(), tool.calls()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_is_retried_if_the_policy_says_so() {
    let runtime = Runtime::builder().agent(ScriptedAgent::new("slow").hang().reply(json!(1))).in_memory().unwrap();
    let run = runtime.run_once("slow", ()).timeout(secs(1)).retry(RetryPolicy::retries(1).on_timeout());
    assert_eq!(run.await.unwrap().content, 1);
}

#[tokio::test(start_paused = true)]
async fn a_whole_run_has_20_minutes_and_is_never_retried() {
    let endless = code("endless", async |_, ctx| {
        loop {
            ctx.call::<(), _>("step", ()).await?;
        }
    });
    let step = ScriptedAgent::new("step").takes(secs(50));
    let runtime = Runtime::builder().agent(endless.clone()).agent(step).in_memory().unwrap();
    let began = Instant::now();
    assert_error(runtime.run_once("endless", ()).await, ErrorKind::Timeout, &["the run", "20m"]);
    assert_took(began, 20 * 60);
    assert_eq!(endless.calls(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_on_run_once_bounds_the_whole_run() {
    let builder = Runtime::builder().agent(relay("front", ["slow"])).agent(ScriptedAgent::new("slow").hang());
    let began = Instant::now();
    assert_error(builder.in_memory().unwrap().run_once("front", ()).timeout(secs(3)).await, ErrorKind::Timeout, &[]);
    assert_took(began, 3);
}

#[tokio::test(start_paused = true)]
async fn an_agents_clock_stops_while_it_awaits_a_call_and_then_goes_on() {
    let front = code("front", async |_, ctx| {
        sleep(secs(2)).await;
        ctx.call::<(), _>("slow", ()).await?;
        std::future::pending().await
    });
    let builder = Runtime::builder().agent(front.with(|card| card.timeout(secs(5))));
    let runtime = builder.agent(ScriptedAgent::new("slow").takes(secs(40))).in_memory().unwrap();
    let began = Instant::now();
    assert_error(runtime.run_once("front", ()).await, ErrorKind::Timeout, &["front"]);
    assert_took(began, 45);
}

#[tokio::test(start_paused = true)]
async fn time_in_a_queue_or_a_backoff_is_not_working_time() {
    let narrow = ScriptedAgent::with_card(AgentCard::new("narrow").concurrency(1)).takes(secs(2));
    let flaky = ScriptedAgent::new("flaky").fail(Error::transient("busy").with_retry_after(secs(100))).reply(json!(1));
    let builder = Runtime::builder().agent(narrow).agent(flaky).agent(relay("front", ["narrow", "flaky"]));
    let runtime = builder.timeout(secs(3)).run_timeout(secs(3)).in_memory().unwrap();
    try_join_all((0..10).map(|_| runtime.run_once("front", ()))).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_person_is_not_working_time() {
    let pay = ScriptedTool::new("pay").fail(connection_lost()).reply(json!("paid"));
    let runtime = Runtime::builder().tool(pay).agent(relay("shop", ["pay"])).in_memory().unwrap();
    runtime.run_once("shop", json!({})).id("run").await.unwrap_err();
    assert_error(runtime.resume("run").await, ErrorKind::Waiting, &[]);
    sleep(secs(86_400)).await;
    runtime.resolve("run", Answer::Repeat).await.unwrap();
    assert_eq!(runtime.wait("run").await.unwrap().content, "paid");
}

#[tokio::test(start_paused = true)]
async fn a_deadline_runs_on_through_a_queue() {
    let narrow = ScriptedAgent::with_card(AgentCard::new("narrow").concurrency(1)).takes(secs(20));
    let runtime = Runtime::builder().agent(narrow.clone()).in_memory().unwrap();
    runtime.start("narrow", ()).await.unwrap();
    settle().await;
    let began = Instant::now();
    assert_error(runtime.run_once("narrow", ()).deadline(secs(2)).await, ErrorKind::Timeout, &["deadline"]);
    assert_took(began, 2);
    assert_eq!(narrow.calls(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_deadline_runs_on_while_a_run_waits_for_admission() {
    let runtime = Runtime::builder().agent(ScriptedAgent::new("slow").takes(secs(20))).max_runs(1).in_memory().unwrap();
    runtime.start("slow", ()).await.unwrap();
    let began = Instant::now();
    assert_error(runtime.run_once("slow", ()).deadline(secs(2)).await, ErrorKind::Timeout, &["deadline"]);
    assert_took(began, 2);
}

#[tokio::test(start_paused = true)]
async fn a_deadline_runs_on_while_a_run_is_parked() {
    for backend in backends() {
        let pay = ScriptedTool::new("pay").fail(connection_lost());
        let runtime = backend.open(Runtime::builder().tool(pay).agent(relay("shop", ["pay"]))).await;
        runtime.run_once("shop", json!({})).id("run").await.unwrap_err();
        let began = Instant::now();
        assert_error(runtime.resume("run").deadline(secs(5)).await, ErrorKind::Waiting, &[]);
        assert_error(runtime.wait("run").await, ErrorKind::Timeout, &["deadline"]);
        assert_took(began, 5);
        assert!(runtime.waits("run").await.unwrap().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_calls_deadline_runs_on_through_a_crash() {
    for backend in durable_backends() {
        let front = code("front", async |_, ctx| ctx.call("slow", ()).deadline(secs(10)).await);
        let builder = || Runtime::builder().agent(front.clone()).agent(ScriptedAgent::new("slow").hang());
        let (store, began) = (backend.faulty().await, Instant::now());
        builder().store(store.clone()).await.unwrap().start("front", ()).id("run").await.unwrap();
        sleep(secs(3)).await;
        store.crash();
        sleep(secs(3)).await;

        assert_error(backend.open(builder()).await.wait("run").await, ErrorKind::Timeout, &["deadline"]);
        assert_took(began, 10);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deadline_can_only_tighten() {
    let front = code("front", async |seconds, ctx| ctx.call("slow", ()).deadline(secs(seconds.decode()?)).await);
    let runtime = Runtime::builder().agent(front).agent(ScriptedAgent::new("slow").hang()).in_memory().unwrap();
    for (inner, took) in [(2, 2), (50, 5)] {
        let began = Instant::now();
        assert_error(runtime.run_once("front", inner).deadline(secs(5)).await, ErrorKind::Timeout, &["deadline"]);
        assert_took(began, took);
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_starts_after_its_deadline() {
    let pay = ScriptedTool::new("pay");
    let runtime = Runtime::builder().tool(pay.clone()).in_memory().unwrap();
    let error = assert_error(runtime.run_once("pay", json!({})).deadline(secs(0)).await, ErrorKind::Timeout, &[]);
    assert_eq!((pay.calls(), error.is_in_doubt()), (0, false));
}

#[tokio::test(start_paused = true)]
async fn an_effect_does_not_start_if_its_deadline_passed_during_an_outage() {
    let (pay, store) = (ScriptedTool::new("pay"), FaultyStore::new(MemoryStore::new()));
    let runtime = Runtime::builder().tool(pay.clone()).store(store.clone()).await.unwrap();
    store.go_down();
    let error = runtime.run_once("pay", json!({})).deadline(secs(1)).await.unwrap_err();
    sleep(secs(10)).await;
    store.come_up();
    reach(&runtime, error.request_id().unwrap(), Status::Timeout).await;
    assert_eq!(pay.calls(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_deadline_cuts_off_a_started_effect_and_a_timeout_from_above_lets_it_finish() {
    let pay = ScriptedTool::new("pay").takes(secs(10));
    let runtime = Runtime::builder().tool(pay).agent(relay("shop", ["pay"])).in_memory().unwrap();

    let began = Instant::now();
    assert!(runtime.run_once("shop", json!({})).deadline(secs(2)).await.unwrap_err().is_in_doubt());
    assert_took(began, 2);

    assert!(!runtime.run_once("shop", json!({})).id("run").timeout(secs(2)).await.unwrap_err().is_in_doubt());
    assert_took(began, 12);
    runtime.trace("run").await.unwrap().assert_status(Status::Timeout).assert_call_status("pay", Status::Success);
}

#[tokio::test(start_paused = true)]
async fn the_most_specific_timeout_wins() {
    let stuck = |card: AgentCard| ScriptedAgent::with_card(card).hang();
    let runtime = Runtime::builder()
        .timeout(secs(1))
        .agent(stuck(AgentCard::new("bare")))
        .agent(stuck(AgentCard::new("carded").timeout(secs(2))))
        .agent(stuck(AgentCard::new("named").timeout(secs(2))))
        .policy("named", Policy::new().timeout(secs(3)))
        .flow(Flow::new("step").then(hermes::flow::Step::from("named").timeout(secs(4))))
        .agent(code("call", async |_, ctx| ctx.call("named", ()).timeout(secs(5)).await))
        .in_memory()
        .unwrap();
    for (to, limit) in [("bare", 1), ("carded", 2), ("named", 3), ("step", 4), ("call", 5)] {
        let began = Instant::now();
        assert_error(runtime.run_once(to, ()).await, ErrorKind::Timeout, &[]);
        assert_took(began, limit);
    }
}

#[tokio::test(start_paused = true)]
async fn the_longest_duration_means_no_limit() {
    let never = std::time::Duration::MAX;
    for backend in backends() {
        let runtime = backend.open(Runtime::builder().agent(ScriptedAgent::new("slow").takes(secs(1)))).await;
        runtime.run_once("slow", ()).id("run").timeout(never).deadline(never).await.unwrap();
        runtime.trace("run").await.unwrap().assert_status(Status::Success);
    }
}
