//! The failing store fails where it is told to.

use std::time::Duration;

use hermes::journal::{Change, Store};
use hermes::prelude::*;
use hermes::store::MemoryStore;
use hermes::testing::{FaultyStore, ScriptedTool};

/// Starts a run of `reserve`, `charge` and `ship`, whatever becomes of it.
async fn start_order(store: &FaultyStore) -> (Runtime, [ScriptedTool; 3]) {
    let tools = ["reserve", "charge", "ship"].map(|name| ScriptedTool::new(name).reply(json!({ "done": name })));
    let builder = tools.iter().fold(Runtime::builder(), |builder, tool| builder.tool(tool.clone()));
    let flow = Flow::new("order").then("reserve").then("charge").then("ship");
    let runtime = builder.flow(flow).store(store.clone()).await.unwrap();
    _ = runtime.start("order", json!({})).id("order-7").await;
    (runtime, tools)
}

async fn results_in(store: &MemoryStore) -> usize {
    let events = store.events("order-7", 0).await.unwrap();
    events.iter().filter(|event| matches!(event.change, Change::Succeeded { .. })).count()
}

#[tokio::test(start_paused = true)]
async fn a_crash_falls_on_the_chosen_side_of_a_result() {
    for (fault, results) in [FaultyStore::fail_before_commit_of, FaultyStore::fail_after_commit_of].iter().zip([1, 2]) {
        let store = MemoryStore::new();
        let dying = fault(FaultyStore::new(store.clone()), "charge");
        let (_runtime, tools) = start_order(&dying).await;
        dying.crashed().await;
        tokio::time::sleep(Duration::from_secs(5)).await;
        assert_eq!((results_in(&store).await, tools.map(|tool| tool.calls())), (results, [1, 1, 0]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_after_one_append_leaves_what_a_crash_before_the_next_does() {
    let left_by = async |fault: fn(FaultyStore, usize) -> FaultyStore, n| {
        let store = MemoryStore::new();
        let dying = fault(FaultyStore::new(store.clone()), n);
        let _runtime = start_order(&dying).await;
        dying.crashed().await;
        assert_eq!(dying.appends(), n);
        store.events("order-7", 0).await.unwrap().len()
    };
    assert_eq!(left_by(FaultyStore::crash_before_append, 1).await, 0);
    for n in 1..4 {
        let after = left_by(FaultyStore::crash_after_append, n).await;
        assert!(after > left_by(FaultyStore::crash_before_append, n).await);
        assert_eq!(after, left_by(FaultyStore::crash_before_append, n + 1).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_is_for_good_and_frees_the_runs_but_an_outage_is_not() {
    let (store, heir) = (MemoryStore::new(), Id::generate());
    let faulty = FaultyStore::new(store.clone());
    let ((runtime, _), owner) = (start_order(&faulty).await, Id::generate());
    runtime.wait("order-7").await.unwrap();
    let _presence = faulty.join(&owner).await.unwrap();
    faulty.claim("order-7", &owner).await.unwrap().unwrap();

    faulty.go_down();
    assert_eq!(faulty.summary("order-7").await.unwrap_err().kind(), ErrorKind::Store);
    assert_eq!(store.claim("order-7", &heir).await.unwrap(), None);
    faulty.come_up();
    assert!(faulty.summary("order-7").await.is_ok() && !faulty.has_crashed());

    faulty.crash();
    faulty.come_up();
    assert_eq!(faulty.summary("order-7").await.unwrap_err().kind(), ErrorKind::Store);
    assert!(store.claim("order-7", &heir).await.unwrap().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_lost_acknowledgement_costs_an_append_and_repeats_nothing() {
    let finish = async |store: FaultyStore| {
        let (runtime, tools) = start_order(&store).await;
        tokio::time::sleep(Duration::from_secs(60)).await;
        assert_eq!(runtime.status("order-7").await.unwrap(), Status::Success);
        assert_eq!(tools.map(|tool| tool.calls()), [1, 1, 1]);
        store.appends()
    };
    let appends = finish(FaultyStore::new(MemoryStore::new())).await;
    for n in 1..=appends {
        assert!(finish(FaultyStore::new(MemoryStore::new()).lose_acknowledgement_of(n)).await > appends, "append {n}");
    }
}
