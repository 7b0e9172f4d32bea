//! When steps start, and what they are sent.

use hermes::flow::Step;
use hermes::prelude::*;
use hermes::testing::ScriptedAgent;
use tokio::time::Instant;

use super::support::*;

#[tokio::test]
async fn a_step_gets_its_one_predecessors_output() {
    let add = ScriptedAgent::new("add").reply_with(|n| Ok(json!(n.as_u64().unwrap() + 1)));
    let flow = Flow::new("f").then("add").then("add").then("add");

    assert_eq!(flow.steps().iter().map(Step::id).collect::<Vec<_>>(), ["add", "add_2", "add_3"]);
    assert_eq!(run(flow, &[&add], json!(0)).await.unwrap(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_join_of_unequal_branches_starts_once_after_both() {
    let slow = ScriptedAgent::new("slow").takes(SECOND).reply(json!("slow"));
    let join = ScriptedAgent::new("join");
    let flow = Flow::new("f")
        .step(Step::new("short", "echo").next("join"))
        .step("slow")
        .then("slow")
        .then(Step::new("long", "slow"))
        .then("join");

    run(flow, &[&slow, &join], json!(1)).await.unwrap();

    assert_eq!(inputs(&join), [json!({ "short": 1, "long": "slow" })]);
}

#[tokio::test]
async fn a_join_of_exclusive_branches_runs_after_the_one_taken() {
    let branch = |id, wanted| Step::new(id, "echo").when("input", move |n: u32| (n > 100) == wanted);
    let flow = Flow::new("f").parallel([branch("large", true), branch("small", false)]).then("echo");
    let runtime = builder(&[]).flow(flow).in_memory().unwrap();

    let reply = runtime.run_once("f", 7).await.unwrap();

    assert_eq!(reply.content, json!({ "small": 7 }));
    assert!(statuses(&runtime, &reply.request_id).await.contains(&("large".into(), Status::Skipped)));
}

#[tokio::test(start_paused = true)]
async fn a_step_starts_when_its_own_inputs_are_ready() {
    let start = Instant::now();
    let (a, slow) = (ScriptedAgent::new("a").takes(SECOND), ScriptedAgent::new("slow").takes(20 * SECOND));
    let b = ScriptedAgent::new("b").reply_with(move |_| Ok(json!(start.elapsed().as_secs())));

    let output = run(Flow::new("f").then("a").then("b").step("slow"), &[&a, &b, &slow], json!("x")).await;

    assert_eq!(output.unwrap(), json!({ "b": 1, "slow": "x" }));
}

#[tokio::test(start_paused = true)]
async fn five_independent_seconds_and_a_join_take_one_second() {
    let (slow, start) = (ScriptedAgent::new("slow").takes(SECOND), Instant::now());

    let output = run(Flow::new("f").parallel(["slow"; 5]).then("echo"), &[&slow], json!(0)).await.unwrap();

    assert_eq!(output.as_object().unwrap().len(), 5);
    assert_eq!(start.elapsed().as_secs(), 1);
}

#[tokio::test]
async fn a_step_that_needs_a_skipped_output_is_skipped_unless_it_has_a_default() {
    let flow = Flow::new("f")
        .parallel([Step::new("ran", "echo"), Step::new("not", "echo").when("input", |_: u32| false)])
        .step(Step::new("needs", "echo").input_with(["ran", "not"], |(a, b): (u32, u32)| a + b))
        .step(Step::new("copes", "echo").input_with(["ran", "not?"], |(a, b): (u32, Option<u32>)| a + b.unwrap_or(10)))
        .step(Step::new("only_after", "echo").depends_on(["not"]).input(0));

    assert_eq!(run(flow, &[], json!(1)).await.unwrap(), json!({ "copes": 11 }));
}

#[tokio::test]
async fn inputs_from_takes_fields_and_wholes_and_merges_them() {
    let flow = Flow::new("f")
        .step(Step::new("a", "echo").input(json!({ "urls": [1], "other": 2 })))
        .step(Step::new("b", "echo").input(json!({ "x": 3 })))
        .step(Step::new("c", "echo").inputs_from(["a.output.urls", "b.output", "input.q"]));

    assert_eq!(run(flow, &[], json!({ "q": 4 })).await.unwrap(), json!({ "urls": [1], "x": 3, "q": 4 }));
}

#[tokio::test]
async fn the_result_is_the_output_if_one_is_named() {
    let flow = || Flow::new("f").then(Step::new("a", "echo")).then(Step::new("b", "echo").input(5));

    assert_eq!(run(flow().output("a.output[1]"), &[], json!([1, 2])).await.unwrap(), 2);
    let total = flow().output_with(["a", "b"], |(a, b): (Vec<u32>, u32)| a.iter().sum::<u32>() + b);
    assert_eq!(run(total, &[], json!([1, 2])).await.unwrap(), 8);
}

#[tokio::test]
async fn a_flow_is_a_step_of_another() {
    let inner = Flow::new("inner").parallel(["echo", "echo"]);
    let runtime = builder(&[]).flow(Flow::new("outer").then("inner").then("echo")).flow(inner).in_memory().unwrap();

    assert_eq!(runtime.run_once("outer", 1).await.unwrap().content, json!({ "echo": 1, "echo_2": 1 }));
}

#[tokio::test]
async fn a_step_passes_its_options_to_its_call() {
    let flaky = ScriptedAgent::new("flaky").fail(Error::transient("busy")).reply(json!("ok"));
    let retry = RetryPolicy::retries(1).delay(std::time::Duration::ZERO);
    let step = Step::from("flaky").retry(retry).priority(3).metadata("scene", "billing");

    assert_eq!(run(Flow::new("f").then(step), &[&flaky], json!(0)).await.unwrap(), "ok");
    let metadata = &flaky.requests()[1].metadata;
    assert_eq!((metadata.priority(), metadata.scene()), (3, Some("billing")));
}

#[tokio::test]
async fn five_thousand_steps_are_checked_and_run() {
    let flow = (0..5000).fold(Flow::new("f"), |flow, _| flow.then("echo"));

    assert_eq!(run(flow, &[], json!("x")).await.unwrap(), "x");
}

#[test]
fn a_flow_draws_itself() {
    let flow = yaml(&[
        "id: 抓取, agent: crawler",
        "id: review, name: 'Is it \"fine\"?', agent: human_approver, when: 抓取.output.n > 1, next: send",
        "id: send, flow: mail, for_each: 抓取.output.list",
    ]);

    insta::assert_snapshot!(flow.to_mermaid(), @r#"
    flowchart TD
        s0["抓取: crawler"]
        s1{{"Is it #34;fine#34;?: human_approver<br>when 抓取.output.n #62; 1"}}
        s2[["send: mail<br>for each 抓取.output.list"]]
        s0 -.-> s1
        s1 --> s2
        s0 --> s2
    "#);
}
