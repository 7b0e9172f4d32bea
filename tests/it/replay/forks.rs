//! A replay from one step on.

use hermes::DifferenceKind::{Input, Outcome, Output, Recipient};
use hermes::flow::Step;
use hermes::{Replayed, WaitReason};

use super::shop::{assert_differs, run};
use crate::runtime::support::*;

struct Report {
    steps: [ScriptedAgent; 3],
    send: ScriptedTool,
    runtime: Runtime,
}

/// `fetch`, then `write` beside `archive`, and `send` after `write`. It has run once.
async fn report() -> Report {
    let steps = ["fetch", "write", "archive"].map(ScriptedAgent::new);
    let send = ScriptedTool::new("send");
    let flow = Flow::new("report").then("fetch").then("write").then("send").output("send.output");
    let builder = Runtime::builder().flow(flow.step(Step::new("archive", "archive").depends_on(["fetch"])));
    let runtime = steps.iter().cloned().fold(builder, RuntimeBuilder::agent).tool(send.clone()).in_memory().unwrap();
    run(&runtime, "report").await;
    Report { steps, send, runtime }
}

#[tokio::test(start_paused = true)]
async fn a_fork_runs_its_step_and_those_that_depend_on_it_and_repeats_no_effect_unasked() {
    let Report { steps, send, runtime } = report().await;

    let forked = runtime.replay("run").from("write").await.unwrap();

    assert_eq!((steps.each_ref().map(|step| step.calls()), send.calls()), ([1, 2, 1], 1));
    assert_eq!((forked.status, forked.difference), (Status::Waiting, None));
    assert_eq!(runtime.waits(&forked.request_id).await.unwrap()[0].reason, WaitReason::Unrecorded);
    runtime.resolve(&forked.request_id, Answer::Repeat).await.unwrap();
    runtime.replayed(&forked.request_id).await.unwrap().assert_same();
    assert_eq!((steps.map(|step| step.calls()), send.calls()), ([1, 2, 1], 2));
    assert_ne!(send.requests()[0].message_id, send.requests()[1].message_id);
}

#[tokio::test(start_paused = true)]
async fn a_fork_gives_its_step_the_changed_input() {
    let Report { runtime, .. } = report().await;

    let forked = runtime.replay("run").from("write").input(json!({ "item": "tea" })).await.unwrap();
    runtime.resolve(&forked.request_id, Answer::Repeat).await.unwrap();

    assert_differs(&forked, ("report > write", Input, "item"), [Some(json!("茶")), Some(json!("tea"))]);
    assert_eq!(runtime.wait(&forked.request_id).await.unwrap().content, json!({ "item": "tea" }));
}

#[tokio::test(start_paused = true)]
async fn a_fork_from_a_step_that_does_not_exist_names_those_that_do() {
    let Report { runtime, .. } = report().await;
    let error = runtime.replay("run").from("wirte").await.unwrap_err();
    assert_eq!(
        error.message(),
        "cannot fork from `wirte`: the steps of `report` are `fetch`, `write`, `send`, `archive`"
    );

    runtime.run_once("fetch", json!({})).id("alone").await.unwrap();
    let error = runtime.replay("alone").from("write").await.unwrap_err();
    assert!(error.message().contains("only a flow has steps"), "{error}");
    assert_eq!(runtime.runs().await.unwrap().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_fork_gets_past_a_failure_that_a_replay_repeats() {
    let look = ScriptedTool::new("look").idempotent().fail(plain("down")).reply(json!("up"));
    let runtime = Runtime::builder().tool(look).flow(Flow::new("f").then("look")).in_memory().unwrap();
    run(&runtime, "f").await;

    let replayed = runtime.replay("run").await.unwrap();
    let forked = runtime.replay("run").from("look").await.unwrap();

    replayed.assert_same();
    assert_eq!((replayed.status, forked.status), (Status::Failed, Status::Success));
    assert_differs(&forked, ("f > look", Outcome, ""), [Some(json!("FAILED: `look`: down")), Some(json!("SUCCESS"))]);
}

#[tokio::test(start_paused = true)]
async fn a_replay_runs_todays_flow_and_names_the_item_that_differs() {
    let (store, pay) = (MemoryStore::new(), ScriptedTool::new("pay"));
    let open = async |tool: &str, factor: u64| {
        let double = code("double", move |n, _| async move { Ok(json!({ "n": n.as_u64().unwrap() * factor })) });
        let flow = Flow::new("f").then(Step::new("each", "double").for_each("input"));
        let flow = flow.then(Step::new("last", tool).input(json!({})));
        let builder = Runtime::builder().agent(double).tool(pay.clone()).tool(ScriptedTool::new("bill")).flow(flow);
        builder.store(store.clone()).await.unwrap()
    };
    let replay = async |tool, factor| -> Replayed { open(tool, factor).await.replay("run").await.unwrap() };
    open("pay", 2).await.run_once("f", [0, 5]).id("run").await.unwrap();

    replay("pay", 2).await.assert_same();
    assert_differs(&replay("pay", 3).await, ("f > each[1]: double", Output, "n"), [Some(json!(10)), Some(json!(15))]);
    assert_differs(
        &replay("bill", 2).await,
        ("f > last: bill", Recipient, ""),
        [Some(json!("pay")), Some(json!("bill"))],
    );
    assert_eq!(pay.calls(), 1);
}
