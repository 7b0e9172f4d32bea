//! The states of a run, and resuming one that has stopped.

use Status::*;
use hermes::flow::Step;

use super::support::*;

#[tokio::test(start_paused = true)]
async fn every_change_of_state_is_journaled_with_its_time() {
    for backend in backends() {
        let flaky = ScriptedAgent::new("flaky").fail(plain("busy")).reply(json!(1)).takes(secs(2));
        let runtime = backend.open(Runtime::builder().agent(flaky)).await;
        runtime.run_once("flaky", ()).id("run").await.unwrap();

        let trace = runtime.trace("run").await.unwrap();
        let call = &trace.calls()[0];
        let states: Vec<_> =
            call.states.iter().map(|(status, at)| (*status, at.since(call.called_at()).as_secs())).collect();
        assert_eq!(states, [(Pending, 0), (Running, 0), (Retry, 2), (Running, 3), (Success, 5)]);
    }
}

#[tokio::test(start_paused = true)]
async fn status_follows_a_live_run() {
    for backend in backends() {
        let flaky = ScriptedAgent::new("flaky").fail(plain("busy")).fail(Error::permanent("gone")).takes(secs(2));
        let runtime = backend.open(Runtime::builder().agent(flaky)).await;
        let run = runtime.start("flaky", ()).await.unwrap();
        for status in [Running, Retry, Running, Failed] {
            reach(&runtime, run.id(), status).await;
        }
        assert_error(run.wait().await, ErrorKind::Permanent, &["flaky", "gone"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_that_need_not_run_is_skipped() {
    let flow = Flow::new("flow").then("first").then(Step::new("second", "first").when("input", |go: bool| go));
    let runtime = Runtime::builder().agent(ScriptedAgent::new("first")).flow(flow).in_memory().unwrap();
    runtime.run_once("flow", false).id("run").await.unwrap();
    runtime.trace("run").await.unwrap().assert_status(Success).assert_call_status("second", Skipped);
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_failed_and_harms_nothing_else() {
    for backend in backends() {
        let brittle = code("brittle", async |input, _| {
            if input == "late" {
                sleep(secs(1)).await;
            }
            assert!(input == "fine", "cannot take {input}");
            Ok(json!("ok"))
        });
        let runtime = backend.open(Runtime::builder().agent(brittle.clone().with(|card| card.concurrency(1)))).await;
        for input in ["early", "late"] {
            assert_error(runtime.run_once("brittle", input).id(input).await, ErrorKind::Panic, &["cannot take", input]);
            assert_eq!(runtime.status(input).await.unwrap(), Failed);
        }
        assert_eq!(runtime.run_once("brittle", "fine").await.unwrap().content, "ok");
        assert_eq!(brittle.calls(), 3);
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_can_catch_a_panic_beneath_it() {
    let careful = code("careful", async |_, ctx| Ok(json!(ctx.call::<(), _>("brittle", ()).await.unwrap_err().kind())));
    let brittle = code("brittle", async |_, _| panic!("snap"));
    let runtime = Runtime::builder().agent(careful).agent(brittle).in_memory().unwrap();
    assert_eq!(runtime.run_once("careful", ()).await.unwrap().content, "panic");
}

#[tokio::test(start_paused = true)]
async fn a_failed_timed_out_or_cancelled_run_resumes_where_it_stopped() {
    for status in [Failed, Timeout, Cancelled] {
        for backend in backends() {
            let (pay, ship) = (ScriptedTool::new("pay"), ScriptedAgent::new("ship"));
            let ship = if status == Failed { ship.fail(Error::permanent("no van")) } else { ship.hang() };
            let builder = Runtime::builder().tool(pay.clone()).agent(ship.clone().reply(json!("sent")));
            let runtime = backend.open(builder.agent(relay("order", ["pay", "ship"])).timeout(secs(2))).await;
            runtime.start("order", json!({})).id("run").await.unwrap();
            if status == Cancelled {
                settle().await;
                runtime.cancel("run").await.unwrap();
            }
            runtime.wait("run").await.unwrap_err();
            assert_eq!(runtime.status("run").await.unwrap(), status);

            assert_eq!(runtime.resume("run").await.unwrap().content, "sent");
            assert_eq!((pay.calls(), ship.calls()), (1, 2));
            assert_eq!(runtime.status("run").await.unwrap(), Success);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_resumed_run_has_fresh_attempts() {
    let down = ScriptedAgent::new("down").fail(plain("503"));
    let builder = Runtime::builder().agent(down.clone()).agent(relay("front", ["down"]));
    let runtime = builder.retry(RetryPolicy::retries(2)).in_memory().unwrap();
    runtime.run_once("front", ()).id("run").await.unwrap_err();
    runtime.resume("run").await.unwrap_err();
    assert_eq!(down.calls(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_resumed_run_has_a_fresh_timeout() {
    let tools = ["a", "b"].map(|name| ScriptedTool::new(name).idempotent().takes(secs(6)));
    let builder = tools.into_iter().fold(Runtime::builder(), RuntimeBuilder::tool);
    let runtime = builder.agent(relay("both", ["a", "b"])).run_timeout(secs(10)).in_memory().unwrap();
    assert_error(runtime.run_once("both", json!({})).id("run").await, ErrorKind::Timeout, &["the run", "10s"]);
    runtime.resume("run").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_resumed_run_takes_a_new_deadline_and_drops_one_that_has_passed() {
    let runtime = Runtime::builder().agent(ScriptedAgent::new("slow").takes(secs(10))).in_memory().unwrap();
    assert_error(runtime.run_once("slow", ()).id("run").deadline(secs(1)).await, ErrorKind::Timeout, &["deadline"]);
    let began = Instant::now();
    assert_error(runtime.resume("run").deadline(secs(3)).await, ErrorKind::Timeout, &["deadline"]);
    assert_took(began, 3);
    runtime.resume("run").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn resuming_a_run_that_succeeded_returns_it() {
    for backend in backends() {
        let echo = ScriptedAgent::new("echo");
        let runtime = backend.open(Runtime::builder().agent(echo.clone())).await;
        runtime.run_once("echo", 7).id("run").await.unwrap();
        assert_eq!(runtime.resume("run").await.unwrap().content, 7);
        assert_eq!(echo.calls(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_handle_gives_the_result_of_its_run_after_a_resume() {
    let flaky = ScriptedAgent::new("flaky").fail(Error::permanent("no")).reply(json!("yes"));
    let runtime = Runtime::builder().agent(flaky).in_memory().unwrap();
    let run = runtime.start("flaky", ()).await.unwrap();
    run.wait().await.unwrap_err();
    runtime.resume(run.id()).await.unwrap();
    assert_eq!(run.wait().await.unwrap().content, "yes");
}
