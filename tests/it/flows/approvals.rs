//! What approvals, sleeps and events do to the steps around them.

use hermes::WaitReason;
use hermes::flow::Step;
use hermes::prelude::*;
use hermes::testing::ScriptedAgent;
use tokio::time::Instant;

use super::support::*;

/// A runtime in which the run `r` of `flow` waits.
async fn waiting(flow: Flow, agents: &[&ScriptedAgent], input: Value) -> Runtime {
    let runtime = builder(agents).flow(flow).in_memory().unwrap();
    assert_eq!(runtime.run_once("f", input).id("r").await.unwrap_err().kind(), ErrorKind::Waiting);
    runtime
}

/// The steps that ran, in the order of their ids.
async fn ran(runtime: &Runtime) -> Vec<String> {
    runtime.wait("r").await.unwrap();
    let steps = statuses(runtime, "r").await.into_iter().filter(|(_, status)| *status == Status::Success);
    let mut steps: Vec<_> = steps.map(|(step, _)| step).collect();
    steps.sort();
    steps
}

fn refunds() -> Flow {
    yaml(&[
        "id: total, agent: echo",
        "id: review, agent: human_approver, action: refund, when: total.output.amount > 100, \
         inputs_from: total.output.amount, timeout: 3600, on_timeout: cancel_pipeline, next: pay",
        "id: pay, agent: pay, inputs_from: total.output",
    ])
}

fn with_fallback() -> Flow {
    yaml(&[
        "id: total, agent: echo, next: review",
        "id: review, agent: human_approver, timeout: 60, on_timeout: continue, on_reject: continue, next: pay",
        "id: pay, agent: echo, inputs_from: total.output, next: [receipt, log]",
        "id: receipt, agent: echo, inputs_from: total.output",
        "id: apologise, agent: echo, when: not review.output.approved, next: log",
        "id: log, agent: echo",
    ])
}

#[tokio::test(start_paused = true)]
async fn a_step_after_an_approval_runs_once_it_is_approved() {
    let pay = ScriptedAgent::new("pay");
    let runtime = waiting(refunds(), &[&pay], json!({ "amount": 500, "to": "T-1" })).await;
    assert_eq!((pay.calls(), &*runtime.waits("r").await.unwrap()[0].content), (0, &json!({ "amount": 500 })));

    runtime.approve("r").await.unwrap();

    assert_eq!(runtime.wait("r").await.unwrap().content, json!({ "amount": 500, "to": "T-1" }));
}

#[tokio::test(start_paused = true)]
async fn a_rejection_or_silence_cancels_the_run() {
    let pay = ScriptedAgent::new("pay");
    let (rejected, ignored) = (json!({ "amount": 500 }), json!({ "amount": 600 }));
    let (rejected, ignored) = (waiting(refunds(), &[&pay], rejected).await, waiting(refunds(), &[&pay], ignored).await);

    rejected.reject("r", "too much").by("finance").await.unwrap();

    assert_says(rejected.wait("r").await.unwrap_err(), "step `review` was rejected by finance: too much");
    ignored.wait("r").await.unwrap_err();
    for runtime in [rejected, ignored] {
        assert_eq!((runtime.status("r").await.unwrap(), pay.calls()), (Status::Cancelled, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn on_reject_fail_fails_the_run() {
    let flow = yaml(&["id: review, agent: human_approver, on_reject: fail, next: a", "id: a, agent: echo"]);
    let runtime = waiting(flow, &[], json!(1)).await;

    runtime.reject("r", "no").await.unwrap();

    assert_eq!(runtime.wait("r").await.unwrap_err().kind(), ErrorKind::Rejected);
}

#[tokio::test]
async fn an_approval_whose_when_is_false_lets_its_content_through() {
    let review = Step::approval("review").when("input", |amount: u32| amount > 100);
    let flow = Flow::new("f").then(review).then(Step::from("echo").input_at("review.output.content"));
    let runtime = builder(&[]).flow(flow).in_memory().unwrap();

    assert_eq!(runtime.run_once("f", 5).id("r").await.unwrap().content, 5);
    assert_eq!(statuses(&runtime, "r").await[0], ("review".into(), Status::Skipped));
}

#[tokio::test(start_paused = true)]
async fn after_a_refusal_only_steps_that_read_the_decision_run_and_those_after_them() {
    let approved = waiting(with_fallback(), &[], json!({})).await;
    approved.approve("r").await.unwrap();
    assert_eq!(ran(&approved).await, ["log", "pay", "receipt", "review", "total"]);

    let rejected = waiting(with_fallback(), &[], json!({})).await;
    rejected.reject("r", "no").await.unwrap();
    assert_eq!(ran(&rejected).await, ["apologise", "log", "review", "total"]);
}

#[tokio::test(start_paused = true)]
async fn silence_never_approves() {
    assert_eq!(ran(&waiting(with_fallback(), &[], json!({})).await).await, ["apologise", "log", "total"]);
}

#[tokio::test]
async fn an_approval_that_could_not_be_asked_approves_nothing() {
    let pay = ScriptedAgent::new("pay");
    for review in ["when: skipped.output > 1", "when: input.missing > 1, on_error: continue"] {
        let flow = yaml(&[
            "id: total, agent: echo, next: [review, pay]",
            "id: skipped, agent: echo, when: false",
            &format!("id: review, agent: human_approver, next: pay, {review}"),
            "id: pay, agent: pay",
        ]);
        run(flow, &[&pay], json!({})).await.unwrap();
        assert_eq!(pay.calls(), 0, "{review}");
    }
}

#[tokio::test(start_paused = true)]
async fn parallel_approvals_each_get_their_own_answer() {
    let flow = yaml(&[
        "id: first, agent: human_approver, inputs: 1, on_reject: continue, next: [a, both]",
        "id: second, agent: human_approver, inputs: 2, next: [b, both]",
        "id: a, agent: echo",
        "id: b, agent: echo",
        "id: both, agent: echo, when: second.output.approved",
    ]);
    let runtime = waiting(flow, &[], json!(0)).await;
    let waits = runtime.waits("r").await.unwrap();
    let asking = |content: u32| &waits.iter().find(|wait| wait.content == content).unwrap().id;

    runtime.approve(asking(2)).await.unwrap();
    runtime.reject(asking(1), "no").await.unwrap();

    assert_eq!(ran(&runtime).await, ["b", "first", "second"]);
}

#[tokio::test(start_paused = true)]
async fn one_answer_does_not_pass_two_approvals_in_a_sub_flow() {
    let ask = |id| Step::approval(id).input("same");
    let inner = Flow::new("inner").then(ask("first")).then(ask("second")).then("echo");
    let runtime = builder(&[]).flow(inner).flow(Flow::new("f").then("inner")).in_memory().unwrap();
    runtime.run_once("f", 0).id("r").await.unwrap_err();

    runtime.approve("r").await.unwrap();
    tokio::time::sleep(SECOND).await;
    assert_eq!(runtime.status("r").await.unwrap(), Status::Waiting);

    runtime.approve("r").await.unwrap();
    assert_eq!(runtime.wait("r").await.unwrap().content["content"], "same");
}

#[tokio::test(start_paused = true)]
async fn an_edit_is_offered_only_where_no_later_step_would_ignore_it() {
    for (inputs, expected) in [
        ("'{{ review.output.content }}'", true),
        ("['{{ review.output.content.x }}', '{{ draft.output.to }}', '{{ input }}']", true),
        ("'{{ draft.output.text }}'", false),
        ("['{{ review.output.content }}', '{{ draft.output }}']", false),
        ("['{{ review.output.content }}', '{{ summary.output }}']", false),
    ] {
        let flow = yaml(&[
            "id: draft, agent: echo",
            "id: summary, agent: echo, inputs_from: draft.output.text",
            "id: review, agent: human_approver, inputs: '{{ draft.output.text }}', next: send",
            &format!("id: send, agent: echo, inputs: {inputs}"),
        ]);
        let runtime = waiting(flow, &[], json!({ "text": "old", "to": "all" })).await;
        let reason = runtime.waits("r").await.unwrap().remove(0).reason;
        assert!(matches!(reason, WaitReason::Approval { editable, .. } if editable == expected), "{inputs}");
    }
}

#[tokio::test(start_paused = true)]
async fn later_steps_get_the_edit() {
    let flow = Flow::new("f").then(Step::approval("ok")).then(Step::from("echo").input_at("ok.output.content"));
    let runtime = waiting(flow, &[], json!("old")).await;

    runtime.approve("r").content("new").await.unwrap();

    assert_eq!(runtime.wait("r").await.unwrap().content, "new");
}

#[tokio::test(start_paused = true)]
async fn a_sleep_passes_on_what_came_before_it() {
    let in_code = Flow::new("f").then("echo").then(Step::sleep("nap", 7200 * SECOND)).then("echo");
    let in_file = yaml(&["id: nap, sleep: '{{ input }}', next: a", "id: a, agent: echo"]);
    for flow in [in_code, in_file] {
        let (runtime, start) = (builder(&[]).flow(flow).in_memory().unwrap(), Instant::now());

        assert_eq!(runtime.start("f", "2h").await.unwrap().wait().await.unwrap().content, "2h");
        assert_eq!((start.elapsed().as_secs_f64() / 60.0).round(), 120.0);
    }
}

#[tokio::test(start_paused = true)]
async fn wait_for_gives_the_events_content_or_times_out() {
    let flow = || yaml(&["id: paid, wait_for: 'paid-{{ input }}', timeout: 1h"]);
    let (paid, unpaid) = (waiting(flow(), &[], json!(7)).await, waiting(flow(), &[], json!(8)).await);

    paid.signal("r", "paid-7", json!({ "cents": 5 })).await.unwrap();

    assert_eq!(paid.wait("r").await.unwrap().content, json!({ "cents": 5 }));
    assert_eq!(unpaid.wait("r").await.unwrap_err().kind(), ErrorKind::Timeout);
}
