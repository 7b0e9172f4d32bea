//! Cancelling calls and runs, and shutting down.

use std::sync::{Arc, OnceLock};

use super::support::*;

fn looping() -> ScriptedTool {
    ScriptedTool::new("loop").idempotent().hang().reply(json!("free")).policy(Policy::new().concurrency(1))
}

#[tokio::test(start_paused = true)]
async fn cancelling_stops_an_idempotent_tool_and_frees_its_permit() {
    for backend in backends() {
        let runtime = backend.open(Runtime::builder().tool(looping()).agent(relay("front", ["loop"]))).await;
        let (run, began) = (runtime.start("front", json!({})).await.unwrap(), Instant::now());
        settle().await;
        runtime.cancel(run.id()).await.unwrap();

        runtime.trace(run.id()).await.unwrap().assert_call_status("loop", Status::Cancelled);
        assert_error(run.wait().await, ErrorKind::Cancelled, &[]);
        assert_eq!(runtime.run_once("loop", json!({})).await.unwrap().content, "free");
        assert_took(began, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failing_sibling_stops_an_idempotent_tool_and_frees_its_permit() {
    let both = code("both", async |input, ctx| {
        Ok(json!(try_join_all(["loop", "bad"].map(|to| ctx.call::<(), _>(to, &input))).await?))
    });
    for to in ["both", "flow"] {
        let bad = ScriptedAgent::new("bad").fail(Error::permanent("no")).takes(secs(1));
        let builder = Runtime::builder().tool(looping()).agent(bad).agent(both.clone());
        let runtime = builder.flow(Flow::new("flow").parallel(["loop", "bad"])).in_memory().unwrap();
        let began = Instant::now();
        assert_error(runtime.run_once(to, json!({})).await, ErrorKind::Permanent, &["bad"]);
        assert_eq!(runtime.run_once("loop", json!({})).await.unwrap().content, "free");
        assert_took(began, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn cancelling_lets_a_started_effect_finish_and_be_recorded() {
    for backend in backends() {
        let (pay, mail) = (ScriptedTool::new("pay").takes(secs(5)), ScriptedTool::new("mail"));
        let builder = Runtime::builder().tool(pay.clone()).tool(mail.clone()).agent(relay("shop", ["pay", "mail"]));
        let (runtime, began) = (backend.open(builder).await, Instant::now());
        runtime.start("shop", json!({})).id("run").await.unwrap();
        settle().await;
        runtime.cancel("run").await.unwrap();

        assert_took(began, 5);
        runtime.trace("run").await.unwrap().assert_status(Status::Cancelled).assert_call_status("pay", Status::Success);
        assert_eq!(mail.calls(), 0);
        runtime.resume("run").await.unwrap();
        assert_eq!((pay.calls(), mail.calls()), (1, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn an_effect_that_is_still_queued_when_its_run_is_cancelled_never_starts() {
    let pay = ScriptedTool::new("pay").takes(secs(5)).policy(Policy::new().concurrency(1));
    let runtime = Runtime::builder().tool(pay.clone()).in_memory().unwrap();
    let first = runtime.start("pay", json!({})).await.unwrap();
    let second = runtime.start("pay", json!({})).await.unwrap();
    settle().await;
    runtime.cancel(second.id()).await.unwrap();
    first.wait().await.unwrap();
    settle().await;
    assert_eq!((pay.calls(), second.wait().await.unwrap_err().is_in_doubt()), (1, false));
}

#[tokio::test(start_paused = true)]
async fn no_task_outlives_its_run() {
    let wide = code("wide", async |_, ctx| Ok(json!(ctx.call_each::<(), _, _>("front", 0..40).await.len())));
    let builder = Runtime::builder().agent(wide).agent(relay("front", ["stuck"]));
    let runtime = builder.agent(ScriptedAgent::new("stuck").hang()).store(MemoryStore::new()).await.unwrap();
    let idle = live_tasks();
    let run = runtime.start("wide", ()).await.unwrap();
    settle().await;
    assert!(live_tasks() > idle);
    runtime.cancel(run.id()).await.unwrap();
    assert_eq!(live_tasks(), idle);
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_never_waits_can_still_be_cancelled() {
    let busy = code("busy", async |_, ctx| {
        for n in 0..100_000 {
            ctx.call::<(), _>("echo", n).await?;
        }
        Ok(Value::Null)
    });
    let runtime = Runtime::builder().agent(busy).agent(ScriptedAgent::new("echo")).in_memory().unwrap();
    let run = runtime.start("busy", ()).await.unwrap();
    runtime.cancel(run.id()).await.unwrap();
    assert_error(run.wait().await, ErrorKind::Cancelled, &[]);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_call_is_cancelled_unless_it_is_an_effect_that_has_started() {
    let hasty = code("hasty", async |to, ctx| {
        let call = ctx.call::<(), _>(to.as_str().unwrap(), json!({}));
        Ok(json!(timeout(secs(1), call).await.is_err()))
    });
    let builder = Runtime::builder().agent(hasty).tool(looping()).tool(ScriptedTool::new("pay").takes(secs(5)));
    let runtime = builder.in_memory().unwrap();
    for (to, status) in [("loop", Status::Cancelled), ("pay", Status::Success)] {
        assert_eq!(runtime.run_once("hasty", to).id(to).await.unwrap().content, true);
        runtime.trace(to).await.unwrap().assert_call_status(to, status);
    }
}

#[tokio::test(start_paused = true)]
async fn a_context_that_outlives_its_handler_makes_no_calls() {
    let (kept, pay) = (Arc::new(OnceLock::new()), ScriptedTool::new("pay"));
    let keep = kept.clone();
    let leaky = code("leaky", move |_, ctx| std::future::ready(Ok(json!(keep.set(ctx).is_ok()))));
    Runtime::builder().agent(leaky).tool(pay.clone()).in_memory().unwrap().run_once("leaky", ()).await.unwrap();
    assert_error(kept.get().unwrap().call::<(), _>("pay", json!({})).await, ErrorKind::Cancelled, &["ctx.start"]);
    assert_eq!(pay.calls(), 0);
}

#[tokio::test(start_paused = true)]
async fn cancelling_a_finished_run_changes_nothing() {
    let runtime = Runtime::builder().agent(ScriptedAgent::new("echo")).in_memory().unwrap();
    runtime.run_once("echo", 7).id("run").await.unwrap();
    runtime.cancel("run").await.unwrap();
    assert_eq!(runtime.wait("run").await.unwrap().content, 7);
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_reaches_a_run_in_another_process() {
    for backend in durable_backends() {
        let (owner, console) = (backend.open(Runtime::builder().tool(looping())).await, Runtime::builder());
        let run = owner.start("loop", json!({})).await.unwrap();
        backend.open(console).await.cancel(run.id()).await.unwrap();
        assert_error(run.wait().await, ErrorKind::Cancelled, &[]);
    }
}

#[tokio::test(start_paused = true)]
async fn shutdown_drains_for_its_grace_and_leaves_the_rest_resumable() {
    for backend in durable_backends() {
        let nap = code("nap", async |seconds, _| Ok(json!(sleep(secs(seconds.decode()?)).await)));
        let builder = || Runtime::builder().agent(nap.clone()).shutdown_grace(secs(3));
        let (runtime, began) = (backend.open(builder()).await, Instant::now());
        let quick = runtime.start("nap", 2).await.unwrap();
        let slow = runtime.start("nap", 9).await.unwrap();
        let own = tokio::spawn(runtime.run_once("nap", 9).id("own"));
        settle().await;

        runtime.shutdown().await.unwrap();

        assert_took(began, 3);
        quick.wait().await.unwrap();
        assert_error(slow.wait().await, ErrorKind::Shutdown, &["resumed"]);
        assert_error(own.await.unwrap(), ErrorKind::Shutdown, &[]);
        assert_error(runtime.run_once("nap", 0).await, ErrorKind::Shutdown, &[]);
        let next = backend.open(builder()).await;
        next.wait(slow.id()).await.unwrap();
        assert_eq!(next.status("own").await.unwrap(), Status::Cancelled);
        next.resume("own").await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn an_effect_that_outlasts_the_grace_is_in_doubt() {
    for backend in durable_backends() {
        let pay = ScriptedTool::new("pay").hang();
        let builder = || Runtime::builder().tool(pay.clone()).agent(relay("shop", ["pay"])).shutdown_grace(secs(1));
        let runtime = backend.open(builder()).await;
        runtime.start("shop", json!({})).id("run").await.unwrap();
        runtime.shutdown().await.unwrap();
        assert_eq!(backend.open(builder()).await.status("run").await.unwrap(), Status::Waiting);
        assert_eq!(pay.calls(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn shutdown_ends_and_says_so_when_the_store_stays_down() {
    let store = FaultyStore::new(MemoryStore::new());
    let runtime = Runtime::builder().tool(looping()).store(store.clone()).await.unwrap();
    runtime.start("loop", json!({})).await.unwrap();
    settle().await;
    store.go_down();
    assert_error(runtime.shutdown().await, ErrorKind::Store, &["not written"]);
    settle().await;
    assert_eq!(live_tasks(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_runtime_that_is_dropped_leaves_no_task() {
    let runtime = Runtime::builder().agent(ScriptedAgent::new("echo")).store(MemoryStore::new()).await.unwrap();
    runtime.start("echo", ()).await.unwrap().wait().await.unwrap();
    drop(runtime);
    settle().await;
    assert_eq!(live_tasks(), 0);
}
