//! Limits, queues and priority, and that no arrangement of calls deadlocks on them.

use hermes::journal::Store;

use super::support::*;

fn alone(agent: Code) -> Code {
    agent.with(|card| card.concurrency(1))
}

/// Calls `next` with one less, until none is left.
fn countdown(name: &str, next: &'static str) -> Code {
    code(name, move |left, ctx| async move {
        match left.decode::<u32>()? {
            0 => Ok(json!("bottom")),
            left => ctx.call(next, left - 1).await,
        }
    })
}

#[tokio::test(start_paused = true)]
async fn a_concurrency_limit_holds_over_all_runs_and_drops_nothing() {
    let tool = ScriptedTool::new("tool").takes(secs(1)).policy(Policy::new().concurrency(3));
    let runtime = Runtime::builder().tool(tool.clone()).agent(relay("front", ["tool"])).in_memory().unwrap();
    let began = Instant::now();
    try_join_all((0..30).map(|_| runtime.run_once("front", json!({})))).await.unwrap();
    assert_took(began, 10);
    assert_eq!(tool.calls(), 30);
}

#[tokio::test(start_paused = true)]
async fn a_full_queue_goes_by_priority_and_then_by_arrival() {
    let limits: [fn(RuntimeBuilder) -> RuntimeBuilder; 2] =
        [|builder| builder.policy("desk", Policy::new().concurrency(1)), |builder| builder.max_runs(1)];
    for limit in limits {
        let desk = ScriptedAgent::new("desk").takes(secs(1));
        let runtime =
            limit(Runtime::builder().agent(desk.clone()).agent(relay("front", ["desk"]))).in_memory().unwrap();
        let orders = [("first", 0), ("low", -1), ("early", 0), ("late", 0), ("high", 5)];
        try_join_all(orders.map(|(name, priority)| runtime.run_once("front", name).priority(priority))).await.unwrap();
        let served: Vec<_> = desk.requests().into_iter().map(|request| request.content).collect();
        assert_eq!(served, ["first", "high", "early", "late", "low"]);
    }
}

#[tokio::test(start_paused = true)]
async fn agents_that_call_themselves_or_each_other_do_not_deadlock() {
    let agents = [countdown("own", "own"), countdown("ping", "pong"), countdown("pong", "flow")].map(alone);
    let builder = agents.into_iter().fold(Runtime::builder(), RuntimeBuilder::agent);
    let runtime = builder.flow(Flow::new("flow").then("ping")).max_runs(4).in_memory().unwrap();
    let runs = ["own", "ping", "pong", "flow"].repeat(3).into_iter().map(|to| runtime.run_once(to, 14));
    timeout(secs(1), try_join_all(runs)).await.unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_agent_gives_up_its_permit_for_a_call_a_backoff_or_a_person() {
    let front = code("front", async |mode, ctx| match mode.as_str().unwrap() {
        "call" => ctx.call("stuck", ()).await,
        "backoff" => Err(Error::transient("busy").with_retry_after(secs(60))),
        "person" => ctx.call("pay", json!({})).retry(RetryPolicy::retries(1).on_timeout()).timeout(millis(1)).await,
        _ => Ok(Value::Null),
    });
    let builder = Runtime::builder().agent(alone(front)).agent(ScriptedAgent::new("stuck").hang());
    let runtime = builder.tool(ScriptedTool::new("pay").hang()).in_memory().unwrap();
    for mode in ["call", "backoff", "person"] {
        runtime.start("front", mode).await.unwrap();
        sleep(secs(2)).await;
        timeout(millis(1), runtime.run_once("front", "free")).await.expect(mode).unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_takes_its_permit_back_before_it_goes_on() {
    let front = code("front", async |_, ctx| {
        ctx.call::<(), _>("slow", ()).await?;
        Ok(json!(sleep(secs(1)).await))
    });
    let builder = Runtime::builder().agent(alone(front)).agent(ScriptedAgent::new("slow").takes(secs(10)));
    let (runtime, began) = (builder.in_memory().unwrap(), Instant::now());
    try_join_all((0..5).map(|_| runtime.run_once("front", ()))).await.unwrap();
    assert_took(began, 15);
}

#[tokio::test(start_paused = true)]
async fn admission_does_not_hold_up_a_run_that_a_handler_starts_or_one_that_is_resumed() {
    let parent = code("parent", async |_, ctx| {
        ctx.start("flaky", ()).await?;
        std::future::pending().await
    });
    let flaky = ScriptedAgent::new("flaky").fail(Error::permanent("no")).reply(json!(1));
    let runtime = Runtime::builder().agent(parent).agent(flaky).max_runs(1).in_memory().unwrap();
    runtime.start("parent", ()).await.unwrap();
    settle().await;
    let child = runtime.runs().status(Status::Failed).await.unwrap().remove(0);
    timeout(secs(1), runtime.resume(child.request_id)).await.unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_id_that_exists_needs_no_admission() {
    let runtime = Runtime::builder().agent(ScriptedAgent::new("slow").takes(secs(9))).max_runs(1).in_memory().unwrap();
    let began = Instant::now();
    for _ in 0..2 {
        runtime.start("slow", ()).id("run").await.unwrap();
    }
    assert_took(began, 0);
}

#[tokio::test(start_paused = true)]
async fn siblings_of_a_waiting_call_go_on_and_then_the_run_parks_with_no_task() {
    let pay = ScriptedTool::new("pay")
        .hang()
        .policy(Policy::new().timeout(secs(1)).retry(RetryPolicy::retries(1).on_timeout()));
    let slow = ScriptedAgent::new("slow").takes(secs(20));
    let both = code("both", async |input, ctx| {
        try_join_all(["pay", "twice"].map(|to| ctx.call::<(), _>(to, &input))).await?;
        Ok(json!(ctx.attempt()))
    });
    let builder = Runtime::builder().tool(pay).agent(slow.clone()).agent(relay("twice", ["slow", "slow"])).agent(both);
    let runtime = builder.retry(RetryPolicy::none()).store(MemoryStore::new()).await.unwrap();
    let (idle, began) = (live_tasks(), Instant::now());

    assert_error(runtime.run_once("both", json!({})).id("run").await, ErrorKind::Waiting, &[]);

    assert_took(began, 40);
    assert_eq!(live_tasks(), idle);
    runtime.resolve("run", Answer::result(json!("paid"))).await.unwrap();
    assert_eq!(runtime.wait("run").await.unwrap().content, 1, "waking uses no attempt");
    assert_eq!(slow.calls(), 2);
}

#[tokio::test]
async fn content_is_at_most_16_mib() {
    let big = ScriptedAgent::new("big").reply_with(|length| Ok(json!("x".repeat(length.decode()?))));
    let runtime = Runtime::builder().agent(big.clone()).agent(ScriptedAgent::new("echo")).in_memory().unwrap();
    let names_the_limit = ["16777216", "max_content_bytes"];
    runtime.run_once("big", (16 << 20) - 2).await.unwrap();
    assert_error(runtime.run_once("big", 16 << 20).await, ErrorKind::Limit, &names_the_limit);
    assert_error(runtime.run_once("echo", "x".repeat(16 << 20)).await, ErrorKind::Limit, &names_the_limit);
    assert_eq!(big.calls(), 2);
}

#[tokio::test(start_paused = true)]
async fn the_content_limit_covers_calls_and_records() {
    let front = code("front", async |how, ctx| match how.as_str() {
        Some("call") => ctx.call("front", "x".repeat(200)).await,
        _ => ctx.record("big", async { json!("x".repeat(200)) }).await.map(|_| Value::Null),
    });
    let runtime = Runtime::builder().agent(front.clone()).max_content_bytes(100).in_memory().unwrap();
    for how in ["call", "record"] {
        assert_error(runtime.run_once("front", how).await, ErrorKind::Limit, &["max_content_bytes"]);
    }
    assert_eq!(front.calls(), 2);
}

#[tokio::test(start_paused = true)]
async fn calls_nest_at_most_32_deep() {
    let builder = || Runtime::builder().agent(countdown("deep", "deep"));
    let runtime = builder().in_memory().unwrap();
    runtime.run_once("deep", 31).await.unwrap();
    assert_error(runtime.run_once("deep", 32).await, ErrorKind::Limit, &["32", "max_depth"]);
    builder().max_depth(1000).in_memory().unwrap().run_once("deep", 999).await.unwrap();
}

#[tokio::test]
async fn the_memory_store_keeps_only_the_latest_finished_runs() {
    let runtime = Runtime::builder().agent(ScriptedAgent::new("echo")).keep_finished(2).in_memory().unwrap();
    for id in ["a", "b", "c"] {
        runtime.run_once("echo", ()).id(id).await.unwrap();
    }
    assert_eq!(runtime.runs().await.unwrap().len(), 2);
    assert_error(runtime.status("a").await, ErrorKind::NotFound, &["`a`"]);
}

/// The bytes stored, and the appends made, by an agent that makes `calls` calls and is recovered at its end.
async fn cost_of(calls: usize) -> (usize, usize) {
    let (echo, memory) = (ScriptedAgent::new("echo"), MemoryStore::new());
    let long = code("long", move |input, ctx| async move {
        for n in 0..calls {
            ctx.call::<(), _>("echo", n).await?;
        }
        ctx.call("last", input).await
    });
    let builder = || Runtime::builder().agent(long.clone()).agent(echo.clone()).agent(ScriptedAgent::new("last"));
    let (dying, next) =
        (FaultyStore::new(memory.clone()).fail_after_commit_of("last"), FaultyStore::new(memory.clone()));
    start_and_crash(builder(), dying.clone(), "long").await;
    builder().store(next.clone()).await.unwrap().wait("run").await.unwrap();
    assert_eq!((long.calls(), echo.calls()), (2, calls));
    (json!(memory.events("run", 0).await.unwrap()).to_string().len(), dying.appends() + next.appends())
}

#[tokio::test(start_paused = true)]
async fn stored_bytes_and_appends_grow_in_line_with_the_calls() {
    let (small, large) = (cost_of(500).await, cost_of(2000).await);
    assert!(large.0 < small.0 * 9 / 2 && large.1 < small.1 * 9 / 2, "{small:?} and then {large:?}");
}

#[tokio::test]
async fn a_value_that_is_passed_along_is_stored_once() {
    let memory = MemoryStore::new();
    let builder = Runtime::builder().agent(ScriptedAgent::new("echo")).agent(relay("front", ["echo"; 10]));
    builder.store(memory.clone()).await.unwrap().run_once("front", "x".repeat(100_000)).id("run").await.unwrap();
    assert!(json!(memory.events("run", 0).await.unwrap()).to_string().len() < 150_000);
}
