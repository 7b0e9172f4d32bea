use hermes::flow::Step;
use hermes::prelude::*;
use hermes::testing::ScriptedTool;
use reqwest::Method;

use super::support::{Server, assert_refused, builder, column, encoded, send};

#[tokio::test]
async fn an_approval_carries_its_edit_and_only_the_first_answer_counts() {
    let server = Server::of(builder()).await;
    server.park("r", "gated").await;
    let approvals = server.get("/approvals").await;
    let wait = encoded(approvals[0]["id"].as_str().unwrap());

    let first = server.post(&format!("/approvals/{wait}/approve"), json!({ "by": "ops", "content": { "n": 2 } })).await;
    let second = server.post(&format!("/approvals/{wait}/reject"), json!({})).await;

    assert_eq!(column(&approvals, "content"), json!([{ "n": 1 }]));
    assert_eq!((first.0, second.0), (204, 409));
    assert_eq!(server.runtime.wait("r").await.unwrap().content, json!({ "n": 2 }));
    assert!(server.runtime.trace("r").await.unwrap().to_string().contains("approved by ops"));
}

#[tokio::test]
async fn a_rejection_cancels_the_run_with_its_reason() {
    let server = Server::of(builder()).await;
    server.park("r", "gated").await;

    assert_refused(server.post("/waits/r/resolve", json!({ "answer": "repeat" })).await, 409, "`reject` it");
    server.post("/approvals/r/reject", json!({ "reason": "too much" })).await;

    assert!(server.runtime.wait("r").await.unwrap_err().to_string().contains("too much"));
    assert_eq!(server.get("/tasks/r").await["status"], "CANCELLED");
}

#[tokio::test]
async fn opening_a_link_never_approves() {
    let server = Server::of(builder()).await;
    server.park("r", "gated").await;

    assert_refused(send(server.request(Method::GET, "/approvals/r/approve")).await, 405, "GET");
    assert_eq!(server.get("/waits/r").await["reason"]["type"], "approval");
}

#[tokio::test]
async fn a_call_in_doubt_is_listed_and_resolved() {
    let wire = ScriptedTool::new("wire").fail(Error::new(ErrorKind::ConnectionLost, "hung up"));
    let server = Server::of(builder().tool(wire.clone())).await;
    server.runtime.run_once("wire", json!({})).id("r").await.unwrap_err();
    server.runtime.resume("r").await.unwrap_err();
    let page = server.get("/waits").await;

    let (status, _) = server.post("/waits/r/resolve", json!({ "answer": "use", "result": "sent" })).await;

    assert_eq!((status, &page["waits"][0]["reason"]["type"]), (204, &json!("in_doubt")));
    assert_eq!(server.runtime.wait("r").await.unwrap().content, json!("sent"));
    assert_eq!(wire.calls(), 1);
}

#[tokio::test]
async fn waits_are_paged() {
    let server = Server::of(builder()).await;
    for id in ["a", "b", "c"] {
        server.park(id, "gated").await;
    }

    let (first, second) = (server.get("/waits?limit=2").await, server.get("/waits?limit=2&before=b").await);

    assert_eq!(json!([column(&first["waits"], "request_id"), first["next"]]), json!([["c", "b"], "b"]));
    assert_eq!(json!([column(&second["waits"], "request_id"), second["next"]]), json!([["a"], null]));
}

#[tokio::test]
async fn a_signal_wakes_the_step_that_waits_for_it() {
    let server = Server::of(builder().flow(Flow::new("order").then(Step::wait_for("payment", "paid")))).await;
    server.park("r", "order").await;

    server.post("/tasks/r/signals", json!({ "name": "paid", "content": 12 })).await;

    assert_eq!(server.runtime.wait("r").await.unwrap().content, json!(12));
}
