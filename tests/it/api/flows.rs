use hermes::flow::Step;
use hermes::prelude::*;

use super::support::{Server, builder, column};

const YAML: &str = "# Kept.
flow:
  id: pair
  steps:
    - { id: a, agent: echo }
    - { id: b, agent: echo, when: a.output.n > 0 }
";

#[tokio::test]
async fn a_flow_comes_with_its_text_and_its_graph() {
    let server = Server::of(builder().flow(Flow::from_yaml(YAML).unwrap())).await;

    let flow = server.get("/flows/pair").await;

    assert_eq!(column(&server.get("/flows").await, "name"), json!(["gated", "pair"]));
    assert_eq!(flow["yaml"], YAML);
    assert_eq!(column(&flow["steps"], "after"), json!([[], [0]]));
    assert_eq!(column(&flow["steps"], "when"), json!([null, "a.output.n > 0"]));
}

#[tokio::test]
async fn a_draft_is_checked_against_the_recipients_and_drawn_despite_its_problems() {
    let server = Server::of(builder()).await;
    let check = async |yaml: &str| server.post("/check", json!({ "yaml": yaml })).await.1;

    let verdict = check(&YAML.replace("b, agent: echo", "b, agent: ecco")).await;

    assert_eq!(column(&verdict["findings"], "step"), json!(["b"]));
    assert_eq!(verdict["findings"][0]["position"]["line"], 6);
    assert_eq!(column(&verdict["steps"], "id"), json!(["a", "b"]));
    assert_eq!(check(YAML).await["findings"], json!([]));
    assert_eq!(check("flow: [").await["steps"], Value::Null);
}

#[tokio::test]
async fn a_stored_run_is_drawn_as_it_was_pinned_without_its_closures() {
    let store = hermes::store::MemoryStore::new();
    let guarded = Step::new("b", "echo").when("a.output", |n: u32| n > 0);
    let flow = Flow::new("coded").step(Step::new("a", "echo")).step(guarded);
    let first = builder().flow(flow).store(store.clone()).await.unwrap();
    first.run_once("coded", 1).id("r").await.unwrap();
    let server = Server::with(Runtime::builder().store(store).await.unwrap(), |api| api).await;

    let steps = &server.get("/tasks/r/outline").await["flows"]["coded"];

    assert_eq!(json!([column(steps, "after"), column(steps, "when")]), json!([[[], [0]], [null, "(in code)"]]));
}
