//! A run keeps the flow definition that it started with.

use hermes::WaitReason;
use hermes::flow::Step;
use hermes::prelude::*;
use hermes::store::MemoryStore;
use hermes::testing::ScriptedAgent;

use super::support::*;

/// A store with the run `r` of the flow `f`, which failed at the agent `gate`.
async fn stopped_at_gate(flows: &[Flow], agents: &[&ScriptedAgent]) -> MemoryStore {
    let (store, shut) = (MemoryStore::new(), ScriptedAgent::new("gate").fail(Error::permanent("shut")));
    let builder = flows.iter().cloned().fold(builder(agents).agent(shut), |builder, flow| builder.flow(flow));
    let runtime = builder.store(store.clone()).await.unwrap();
    assert_says(runtime.run_once("f", 1).id("r").await.unwrap_err(), "shut");
    runtime.shutdown().await.unwrap();
    store
}

async fn reopen(store: &MemoryStore, flows: &[Flow], agents: &[&ScriptedAgent]) -> Runtime {
    let builder = builder(agents).agent(ScriptedAgent::new("gate"));
    flows.iter().cloned().fold(builder, |builder, flow| builder.flow(flow)).store(store.clone()).await.unwrap()
}

async fn what_is_missing(runtime: &Runtime) -> String {
    assert_eq!(runtime.resume("r").await.unwrap_err().kind(), ErrorKind::Waiting);
    let WaitReason::Missing { what } = runtime.waits("r").await.unwrap().remove(0).reason else {
        panic!("not missing")
    };
    runtime.shutdown().await.unwrap();
    what
}

#[tokio::test(start_paused = true)]
async fn a_run_finishes_on_the_file_that_it_started_with() {
    let edition =
        |n| yaml(&["id: gate, agent: gate", &format!("id: b, agent: echo, inputs: '{{{{ gate.output + {n} }}}}'")]);
    let store = stopped_at_gate(&[edition(10)], &[]).await;

    let runtime = reopen(&store, &[edition(20)], &[]).await;

    assert_eq!(runtime.resume("r").await.unwrap().content, 11);
    assert_eq!(runtime.run_once("f", 1).await.unwrap().content, 21);
}

#[tokio::test(start_paused = true)]
async fn a_sub_flow_that_was_not_yet_reached_is_kept_too() {
    let edition = |text| {
        let inner = Flow::new("inner").then(Step::from("echo").input(text)).then("echo").then("gate");
        [Flow::new("f").then("gate").then("middle"), Flow::new("middle").then("inner"), inner]
    };
    let store = stopped_at_gate(&edition("old"), &[]).await;

    assert_eq!(reopen(&store, &edition("new"), &[]).await.resume("r").await.unwrap().content, "old");
}

#[tokio::test(start_paused = true)]
async fn a_recipient_that_is_gone_is_named_and_waited_for() {
    let (retired, edited) = (ScriptedAgent::new("retired").reply(json!("back")), [Flow::new("f").then("gate")]);
    let store = stopped_at_gate(&[Flow::new("f").then("gate").then("retired")], &[&retired]).await;

    assert_eq!(what_is_missing(&reopen(&store, &edited, &[]).await).await, "the recipient `retired`");

    assert_eq!(reopen(&store, &edited, &[&retired]).await.resume("r").await.unwrap().content, "back");
}

#[tokio::test(start_paused = true)]
async fn closures_are_found_again_by_step_id_and_a_missing_one_is_named() {
    let double = |id| Flow::new("f").then("gate").then(Step::new(id, "echo").input_with("gate", |n: u32| n * 2));
    let store = stopped_at_gate(&[double("twice")], &[]).await;

    let missing = what_is_missing(&reopen(&store, &[double("renamed")], &[]).await).await;
    assert_eq!(missing, "the `inputs` closure of step `twice` of `f` that reads \"gate\"");

    let longer = double("twice").then("broken");
    assert_eq!(reopen(&store, &[longer], &[]).await.resume("r").await.unwrap().content, 2);
}
