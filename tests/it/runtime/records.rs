//! Handlers run again from their top, and what they finished returns its record.

use std::sync::{Arc, OnceLock};

use super::support::*;

/// Fails the first attempt, so that the handler runs again.
fn stumble(ctx: &Context) -> Result<()> {
    if ctx.attempt() == 1 { Err(plain("stumbled")) } else { Ok(()) }
}

#[tokio::test(start_paused = true)]
async fn after_a_crash_a_handler_runs_again_from_its_top_and_uses_no_attempt() {
    for backend in durable_backends() {
        let pay = ScriptedTool::new("pay").reply(json!("first")).reply(json!("second"));
        let shop =
            code("shop", async |input, ctx| Ok(json!([ctx.call::<Value, _>("pay", input).await?, ctx.attempt()])));
        let builder = || Runtime::builder().tool(pay.clone()).agent(shop.clone());
        start_and_crash(builder(), backend.faulty().await.fail_after_commit_of("pay"), "shop").await;

        assert_eq!(backend.open(builder()).await.wait("run").await.unwrap().content, json!(["first", 1]));
        assert_eq!((shop.calls(), pay.calls()), (2, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_in_a_sub_flow_mails_once_though_it_is_retried_and_waits() {
    for backend in backends() {
        let (mail, pay) = (ScriptedTool::new("mail"), ScriptedTool::new("pay").fail(connection_lost()));
        let clerk = code("clerk", async |input, ctx| {
            ctx.call::<(), _>("mail", &input).await?;
            stumble(&ctx)?;
            ctx.call("pay", input).await.map_err(Error::transient)
        });
        let builder = Runtime::builder().tool(mail.clone()).tool(pay).agent(clerk.clone());
        let flows = builder.flow(Flow::new("inner").then("clerk")).flow(Flow::new("outer").then("inner"));
        let runtime = backend.open(flows).await;

        assert_error(runtime.run_once("outer", json!({})).id("run").await, ErrorKind::Waiting, &["pay"]);
        runtime.resolve("run", Answer::result(json!("paid"))).await.unwrap();

        assert_eq!(runtime.wait("run").await.unwrap().content, "paid");
        assert_eq!((clerk.calls(), mail.calls()), (4, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_was_handled_returns_its_record() {
    let lookup = ScriptedAgent::new("lookup").fail(Error::permanent("unknown")).reply(json!("found"));
    let front = code("front", async |_, ctx| {
        let found = ctx.call::<Value, _>("lookup", ()).await;
        stumble(&ctx)?;
        Ok(json!(found.unwrap_err().message()))
    });
    let runtime = Runtime::builder().agent(lookup.clone()).agent(front).in_memory().unwrap();
    assert_eq!(runtime.run_once("front", ()).await.unwrap().content, "unknown");
    assert_eq!(lookup.calls(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_resume_runs_again_only_the_failed_call_that_ended_the_attempt() {
    let [handled, fatal] = ["handled", "fatal"].map(|name| ScriptedTool::new(name).fail(plain("no")).reply(json!(1)));
    let front = code("front", async |input, ctx| {
        _ = ctx.call::<(), _>("handled", &input).await;
        ctx.call("fatal", input).await
    });
    let runtime = Runtime::builder().tool(handled.clone()).tool(fatal.clone()).agent(front).in_memory().unwrap();
    runtime.run_once("front", json!({})).id("run").await.unwrap_err();
    runtime.resume("run").await.unwrap();
    assert_eq!((handled.calls(), fatal.calls()), (1, 2));
}

#[tokio::test(start_paused = true)]
async fn an_error_kept_from_another_run_reopens_no_call_of_this_one() {
    let (pay, cache) = (ScriptedTool::new("pay"), Arc::new(OnceLock::<Error>::new()));
    let front = code("front", move |input, ctx| {
        let cache = cache.clone();
        async move {
            if let Some(error) = cache.get() {
                ctx.call::<(), _>("pay", input).await?;
                return Err(error.clone());
            }
            ctx.call("rates", ()).await.inspect_err(|error| _ = cache.set(error.clone()))
        }
    });
    let rates = ScriptedAgent::new("rates").fail(Error::permanent("closed"));
    let runtime = Runtime::builder().tool(pay.clone()).agent(rates).agent(front).in_memory().unwrap();
    runtime.run_once("front", json!({})).await.unwrap_err();
    runtime.run_once("front", json!({})).id("run").await.unwrap_err();
    runtime.resume("run").await.unwrap_err();
    assert_eq!(pay.calls(), 1);
}

#[tokio::test(start_paused = true)]
async fn start_over_forgets_idempotent_records_and_values_but_no_effect() {
    let (read, pay) = (ScriptedTool::new("read").idempotent(), ScriptedTool::new("pay"));
    let front = code("front", async |input, ctx| {
        let attempt = ctx.record("attempt", async { ctx.attempt() }).await?;
        ctx.call::<(), _>("read", &input).await?;
        ctx.call::<(), _>("pay", &input).await?;
        stumble(&ctx).map_err(Error::start_over)?;
        Ok(json!(attempt))
    });
    let runtime = Runtime::builder().tool(read.clone()).tool(pay.clone()).agent(front).in_memory().unwrap();
    assert_eq!(runtime.run_once("front", json!({})).await.unwrap().content, 2);
    assert_eq!((read.calls(), pay.calls()), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn a_calls_identity_ignores_its_order_metadata_and_attempt() {
    let pay = ScriptedTool::new("pay").takes(secs(1));
    let front = code("front", async |_, ctx| {
        let order = if ctx.attempt() == 1 { [1, 2, 3] } else { [3, 1, 2] };
        let pay = |n| ctx.call::<Value, _>("pay", json!({ "n": n })).metadata("attempt", ctx.attempt());
        let paid = try_join_all(order.map(pay)).await?;
        stumble(&ctx).map(|()| json!(paid))
    });
    let runtime = Runtime::builder().tool(pay.clone()).agent(front).in_memory().unwrap();
    assert_eq!(runtime.run_once("front", ()).await.unwrap().content, json!([{ "n": 3 }, { "n": 1 }, { "n": 2 }]));
    assert_eq!(pay.calls(), 3);
}

#[tokio::test(start_paused = true)]
async fn equal_calls_are_told_apart_by_occurrence_parent_action_and_run() {
    let desk = ScriptedAgent::new("desk");
    let front = relay("front", ["desk.a", "desk.a", "desk.b", "other"]);
    let runtime = Runtime::builder().agent(desk.clone()).agent(front).agent(relay("other", ["desk.a"]));
    let runtime = runtime.in_memory().unwrap();
    try_join_all([runtime.run_once("front", ()), runtime.run_once("front", ())]).await.unwrap();
    let ids: std::collections::HashSet<_> = desk.requests().into_iter().map(|request| request.message_id).collect();
    assert_eq!(ids.len(), 8);
}

#[tokio::test(start_paused = true)]
async fn a_message_id_is_the_same_after_a_retry_a_crash_and_a_resume() {
    for backend in durable_backends() {
        let read = ScriptedTool::new("read").idempotent().fail(Error::transient("busy"));
        let builder = || Runtime::builder().tool(read.clone()).agent(relay("front", ["read"]));
        start_and_crash(builder(), backend.faulty().await.fail_before_commit_of("read"), "front").await;
        let runtime = backend.open(builder()).await;
        runtime.wait("run").await.unwrap_err();
        runtime.resume("run").await.unwrap_err();

        let requests = read.requests();
        assert_eq!(requests.len(), 5);
        assert!(requests.iter().all(|request| request.message_id == requests[0].message_id));
    }
}

#[tokio::test(start_paused = true)]
async fn record_gives_the_first_value_on_every_attempt() {
    for backend in backends() {
        let front = code("front", async |_, ctx| {
            let first = ctx.record("dice", async { ctx.attempt() }).await?;
            let second = ctx.record("dice", async { f64::from(ctx.attempt()) / 3.0 }).await?;
            stumble(&ctx).map(|()| json!([first, second]))
        });
        let runtime = backend.open(Runtime::builder().agent(front)).await;
        assert_eq!(runtime.run_once("front", ()).await.unwrap().content, json!([1, 1.0 / 3.0]));
    }
}

#[tokio::test(start_paused = true)]
async fn try_record_keeps_only_a_success() {
    let front = code("front", async |_, ctx| {
        let attempt = ctx.try_record("read", async { stumble(&ctx).map(|()| ctx.attempt()) }).await?;
        if ctx.attempt() < 3 { Err(plain("again")) } else { Ok(json!(attempt)) }
    });
    assert_eq!(Runtime::builder().agent(front).in_memory().unwrap().run_once("front", ()).await.unwrap().content, 2);
}

fn each(concurrency: usize) -> Code {
    code("each", move |items, ctx| async move {
        let results = ctx.call_each::<Value, _, _>("item", items.decode::<Vec<u64>>()?).concurrency(concurrency).await;
        Ok(results.into_iter().map(|result| result.unwrap_or_else(|error| json!(error.message()))).collect())
    })
}

#[tokio::test(start_paused = true)]
async fn call_each_gives_a_result_for_each_item_in_order_a_few_at_a_time() {
    let item = code("item", async |seconds, _| {
        sleep(secs(seconds.decode()?)).await;
        if seconds == 2 { Err(Error::permanent("two")) } else { Ok(seconds.into()) }
    });
    let runtime = Runtime::builder().agent(each(2)).agent(item).in_memory().unwrap();
    let began = Instant::now();
    assert_eq!(runtime.run_once("each", [5, 2, 1, 4]).await.unwrap().content, json!([5, "two", 1, 4]));
    assert_took(began, 7);
    assert_eq!(runtime.run_once("each", [0; 0]).await.unwrap().content, json!([]));
}

#[tokio::test(start_paused = true)]
async fn retry_failed_runs_only_the_collected_failures_again() {
    for backend in backends() {
        let item = ScriptedAgent::new("item").reply(json!("a")).fail(Error::permanent("no")).reply(json!("c"));
        let item = item.reply(json!("b"));
        let runtime = backend.open(Runtime::builder().agent(each(1)).agent(item.clone())).await;
        assert_eq!(runtime.run_once("each", [1, 2, 3]).id("run").await.unwrap().content, json!(["a", "no", "c"]));
        assert_eq!(runtime.resume("run").await.unwrap().content, json!(["a", "no", "c"]));
        assert_eq!(runtime.resume("run").retry_failed().await.unwrap().content, json!(["a", "b", "c"]));
        assert_eq!(runtime.wait("run").await.unwrap().content, json!(["a", "b", "c"]));
        assert_eq!(item.calls(), 4);
    }
}
