//! Fan-outs, loops and failures.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hermes::flow::{OnFailure, Step};
use hermes::prelude::*;
use hermes::testing::ScriptedAgent;
use tokio::time::Instant;

use super::support::*;

/// Takes as many seconds as its input says.
struct Waiter;

#[async_trait]
impl Agent for Waiter {
    fn card(&self) -> AgentCard {
        AgentCard::new("waiter")
    }

    async fn process(&self, envelope: MessageEnvelope, _: &Context) -> Result<MessageEnvelope> {
        tokio::time::sleep(SECOND * envelope.content.decode::<u32>()?).await;
        Ok(envelope.reply(envelope.content.clone()))
    }
}

fn add() -> ScriptedAgent {
    ScriptedAgent::new("add").reply_with(|n| Ok(json!(n.as_u64().unwrap() + 1)))
}

#[tokio::test(start_paused = true)]
async fn for_each_keeps_input_order_and_its_concurrency() {
    let flow = Flow::new("f").then(Step::from("waiter").for_each("input").concurrency(2));
    let (runtime, start) = (builder(&[]).agent(Waiter).flow(flow).in_memory().unwrap(), Instant::now());

    assert_eq!(runtime.run_once("f", [5, 1, 2, 3]).await.unwrap().content, json!([5, 1, 2, 3]));
    assert_eq!(start.elapsed().as_secs(), 6);
}

#[tokio::test]
async fn for_each_takes_closures_and_an_empty_list() {
    let step = Step::from("echo")
        .for_each_with("input", |count: usize| vec!["tea"; count])
        .input_with(["index", "item"], |(index, item): (u32, String)| format!("{item} {index}"));
    let flow = Flow::new("f").then(step);

    assert_eq!(run(flow.clone(), &[], json!(2)).await.unwrap(), json!(["tea 0", "tea 1"]));
    assert_eq!(run(flow, &[], json!(0)).await.unwrap(), json!([]));
}

#[tokio::test]
async fn retry_failed_runs_only_the_failed_items_and_what_follows_from_them() {
    let flaky = ScriptedAgent::new("flaky").reply(json!(1)).fail(Error::permanent("no")).reply(json!(3));
    let flow = Flow::new("f")
        .then(Step::from("flaky").for_each("input").concurrency(1).on_error(OnFailure::Continue))
        .then(Step::from("echo").input_with("flaky", |all: Vec<Option<u32>>| all));
    let runtime = builder(&[&flaky]).flow(flow).in_memory().unwrap();

    assert_eq!(runtime.run_once("f", ["a", "b", "c"]).id("r").await.unwrap().content, json!([1, null, 3]));
    assert_eq!(runtime.resume("r").retry_failed().await.unwrap().content, json!([1, 3, 3]));
    assert_eq!(inputs(&flaky), ["a", "b", "c", "b"]);
}

#[tokio::test]
async fn until_repeats_a_step_on_its_own_output() {
    let flow = Flow::new("f").then(Step::from("add").until("output", |n: u32| n >= 3).max_rounds(3));

    assert_eq!(run(flow.clone(), &[&add()], json!(0)).await.unwrap(), 3);
    assert_eq!(run(flow, &[&add()], json!(7)).await.unwrap(), 8);
}

#[tokio::test]
async fn running_out_of_rounds_fails_the_step() {
    let (add, step) = (add(), "id: grow, agent: add, max_rounds: 2, until: grow.output > 9");

    assert_says(run(yaml(&[step]), &[&add], json!(0)).await.unwrap_err(), "still false after round 2");
    assert_eq!(add.calls(), 2);
    assert_eq!(run(yaml(&[&format!("{step} or round == 2")]), &[&add], json!(0)).await.unwrap(), 2);
}

#[tokio::test]
async fn each_item_has_rounds_of_its_own() {
    let flow = yaml(&["id: a, agent: add, for_each: input, until: output >= item * 2, max_rounds: 9"]);

    assert_eq!(run(flow, &[&add()], json!([3, 1])).await.unwrap(), json!([6, 2]));
}

#[tokio::test(start_paused = true)]
async fn a_failure_cancels_its_siblings_and_resume_goes_on_from_it() {
    let done = ScriptedAgent::new("done");
    let flaky = ScriptedAgent::new("flaky").takes(SECOND).fail(Error::permanent("not yet")).reply(json!("now"));
    let slow = ScriptedAgent::new("slow").hang().reply(json!("late"));
    let flow = Flow::new("f").parallel(["done", "flaky", "slow"]);
    let runtime = builder(&[&done, &flaky, &slow]).flow(flow).in_memory().unwrap();

    let error = runtime.run_once("f", 1).id("r").await.unwrap_err();
    assert_eq!((error.kind(), error.recipient()), (ErrorKind::Permanent, Some("flaky")));
    assert!(statuses(&runtime, "r").await.contains(&("slow".into(), Status::Cancelled)));

    assert_eq!(runtime.resume("r").await.unwrap().content, json!({ "done": 1, "flaky": "now", "slow": "late" }));
    assert_eq!(done.calls(), 1);
}

#[tokio::test]
async fn after_continue_later_steps_see_the_failure_and_no_output() {
    let flow = yaml(&[
        "id: a, agent: broken, on_error: continue, next: [regardless, needs]",
        "id: regardless, agent: echo, inputs: 1",
        "id: needs, agent: echo",
        "id: alert, agent: echo, when: a.status == 'FAILED', inputs: '{{ a.error.message }}'",
    ]);

    assert_eq!(run(flow, &[], json!(0)).await.unwrap(), json!({ "regardless": 1, "alert": "out of tea" }));
}

#[tokio::test(start_paused = true)]
async fn on_timeout_and_on_error_each_govern_their_own_kind() {
    let stuck = ScriptedAgent::new("stuck").hang();
    for (step, expected) in [
        ("agent: stuck, timeout: 5", Status::Timeout),
        ("agent: stuck, timeout: 5, on_error: continue", Status::Timeout),
        ("agent: stuck, timeout: 5, on_timeout: continue", Status::Success),
        ("agent: stuck, timeout: 5, on_timeout: cancel_pipeline", Status::Cancelled),
        ("agent: broken, on_timeout: continue", Status::Failed),
        ("agent: broken, on_error: cancel_pipeline", Status::Cancelled),
    ] {
        let runtime = builder(&[&stuck]).flow(yaml(&[&format!("id: a, {step}")])).in_memory().unwrap();
        _ = runtime.run_once("f", 0).id("r").await;
        assert_eq!(runtime.status("r").await.unwrap(), expected, "{step}");
    }
}

#[tokio::test]
async fn cancel_pipeline_in_a_sub_flow_cancels_the_whole_run() {
    let inner = Flow::new("inner").then(Step::from("broken").on_error(OnFailure::CancelPipeline));
    let outer = Flow::new("outer").then(Step::from("inner").on_error(OnFailure::Continue));
    let runtime = builder(&[]).flow(inner).flow(outer).in_memory().unwrap();

    assert_eq!(runtime.run_once("outer", 0).await.unwrap_err().kind(), ErrorKind::Cancelled);
}

#[tokio::test(start_paused = true)]
async fn a_deadline_ends_the_steps_and_keeps_finished_outputs_readable() {
    let stuck = ScriptedAgent::new("stuck").hang();
    let flow = Flow::new("f").then("echo").then(Step::from("stuck").on_timeout(OnFailure::Continue));
    let runtime = builder(&[&stuck]).flow(flow).in_memory().unwrap();

    let error = runtime.run_once("f", "kept").id("r").deadline(5 * SECOND).await.unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Timeout);
    let trace = runtime.trace("r").await.unwrap();
    assert!(trace.calls().iter().all(|call| call.status.is_finished()));
    assert_eq!(trace.calls().iter().find(|call| call.recipient == "echo").unwrap().output.clone().unwrap(), "kept");
}

#[tokio::test]
async fn a_closure_that_panics_errs_or_cannot_read_its_value_fails_its_step() {
    let step = || Step::new("a", "echo");
    for (step, expected) in [
        (step().when("input", |_: Value| panic!("no tea")), "step `a`: `when`: panicked: no tea"),
        (step().try_input_with("input.n", |n: String| n.parse::<u32>()), "step `a`: `inputs`: invalid digit"),
        (step().when("input.n", |n: u32| n > 0), "the closure cannot take \"input.n\": invalid type: string"),
        (step().when("input.m", |n: u32| n > 0), "`input` has no field `m`; its fields are `n`"),
    ] {
        assert_says(run(Flow::new("f").then(step), &[], json!({ "n": "x" })).await.unwrap_err(), expected);
    }
}

#[tokio::test]
async fn a_closures_result_is_recorded() {
    let count = Arc::new(AtomicUsize::new(0));
    let flaky = ScriptedAgent::new("flaky").fail(Error::permanent("not yet")).reply(json!("ok"));
    let step = Step::from("flaky").input_with("input", move |_: Value| count.fetch_add(1, Relaxed));
    let runtime = builder(&[&flaky]).flow(Flow::new("f").then(step)).in_memory().unwrap();

    runtime.run_once("f", 0).id("r").await.unwrap_err();
    runtime.resume("r").await.unwrap();

    assert_eq!(inputs(&flaky), [0, 0]);
}

#[tokio::test]
async fn a_failed_expression_shows_in_the_trace_at_its_step() {
    let flow = yaml(&["id: a, agent: echo, when: input.missing, on_error: continue"]);
    let runtime = builder(&[]).flow(flow).in_memory().unwrap();

    runtime.run_once("f", json!({})).id("r").await.unwrap();

    assert_says(runtime.trace("r").await.unwrap(), "`input` has no field `missing`");
}
