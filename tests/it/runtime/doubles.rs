//! What `hermes::testing` gives to an application's own tests.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hermes::Trace;
use hermes::testing::TestContext;

use super::support::*;

#[tokio::test(start_paused = true)]
async fn a_script_has_an_entry_for_each_attempt_and_its_last_serves_from_then_on() {
    let desk = ScriptedAgent::new("desk").fail(plain("busy")).reply(json!(0)).reply_with(|input| Ok(json!([input])));
    let runtime = Runtime::builder().agent(desk.clone()).in_memory().unwrap();
    for (input, output) in [(1, json!(0)), (2, json!([2])), (3, json!([3]))] {
        assert_eq!(runtime.run_once("desk", input).await.unwrap().content, output);
    }
    assert_eq!(desk.requests().into_iter().map(|request| request.content).collect::<Vec<_>>(), [1, 1, 2, 3]);
}

#[tokio::test]
async fn a_test_context_gives_its_replies_in_order_and_remembers_the_calls() {
    let ctx = TestContext::new().with_tenant("acme").with_metadata("scene", "news");
    let ctx = ctx.fail("count", Error::transient("busy")).reply("count", json!(2));

    let counts = ctx.call_each::<u32, _, _>("count", ["a", "b", "c"]).await;
    ctx.notify("audit", "seen").await.unwrap();

    assert_eq!(counts, [Err(Error::transient("busy")), Ok(2), Ok(2)]);
    assert_eq!(ctx.calls_to("count"), ["a", "b", "c"]);
    assert_eq!(ctx.calls_to("audit"), ["seen"]);
    assert_eq!((ctx.tenant(), ctx.metadata().scene()), (Some("acme"), Some("news")));
    assert_eq!(ctx.record("dice", async { 4 }).await.unwrap(), 4);
    assert_error(ctx.call::<(), _>("cuont", ()).await, ErrorKind::UnknownRecipient, &["cuont", "count"]);
}

#[tokio::test]
async fn each_assertion_on_a_trace_can_fail_and_then_prints_the_timeline() {
    let builder = Runtime::builder().agent(ScriptedAgent::new("a")).agent(ScriptedAgent::new("b"));
    let runtime = builder.agent(relay("front", ["a", "b"])).in_memory().unwrap();
    runtime.run_once("front", ()).id("run").await.unwrap();
    let trace = runtime.trace("run").await.unwrap();

    trace.assert_status(Status::Success).assert_called("a", 1).assert_attempts("b", 1).assert_before("a", "b");
    let untrue: [fn(&Trace) -> &Trace; 7] = [
        |trace| trace.assert_status(Status::Failed),
        |trace| trace.assert_called("a", 2),
        |trace| trace.assert_attempts("a", 2),
        |trace| trace.assert_call_status("a", Status::Failed),
        |trace| trace.assert_call_status("absent", Status::Success),
        |trace| trace.assert_before("b", "a"),
        |trace| trace.assert_before("absent", "b"),
    ];
    for assertion in untrue {
        let panic = catch_unwind(AssertUnwindSafe(|| _ = assertion(&trace))).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains("└─ b"));
    }
}
