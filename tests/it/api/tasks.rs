use hermes::prelude::*;
use hermes::serve::Task;
use hermes::testing::ScriptedAgent;
use reqwest::Method;

use super::support::{Server, assert_refused, builder, column, encoded, send};

#[tokio::test]
async fn a_posted_task_runs_and_is_read_as_the_command_prints_it() {
    let server = Server::of(builder()).await;
    let (status, body) = server.post("/tasks", json!({ "flow": "echo", "input": { "tea": "茶" } })).await;
    let id = body["request_id"].as_str().unwrap();
    server.runtime.wait(id).await.unwrap();

    let task = server.get(&format!("/tasks/{id}")).await;

    assert_eq!(status, 202);
    assert_eq!(json!([task["status"], task["output"], task["error"]]), json!(["SUCCESS", { "tea": "茶" }, null]));
    assert_eq!(task, json!(Task::read(&server.runtime, id).await.unwrap()));
}

#[tokio::test]
async fn an_idempotency_key_runs_a_task_once_and_refuses_other_input() {
    let agent = ScriptedAgent::new("pay").reply(json!("paid"));
    let server = Server::of(builder().agent(agent.clone())).await;
    let post = |input: u32| {
        let request = server.request(Method::POST, "/tasks").header("Idempotency-Key", "order-7");
        send(request.json(&json!({ "flow": "pay", "input": input })))
    };

    let replies = join_all([post(1), post(1), post(1)]).await;
    server.runtime.wait("order-7").await.unwrap();

    assert_eq!(replies, vec![(202, json!({ "request_id": "order-7" })); 3]);
    assert_eq!(post(1).await.0, 202);
    assert_refused(post(2).await, 409, "other input");
    assert_eq!(agent.calls(), 1);
}

#[tokio::test]
async fn an_id_may_hold_any_text() {
    let server = Server::of(builder()).await;
    for id in ["a/trace", "a#1", "茶 ?&%2F", "check"] {
        server.park(id, "gated").await;
        let task = server.get(&format!("/tasks/{}", encoded(id))).await;
        let wait = encoded(task["waits"][0]["id"].as_str().unwrap());

        assert_eq!(task["request_id"], id);
        assert_eq!(server.post(&format!("/approvals/{wait}/approve"), json!({})).await.0, 204);
        server.runtime.wait(id).await.unwrap();
    }
}

#[tokio::test]
async fn runs_are_filtered_and_paged() {
    let server = Server::of(builder()).await;
    server.runtime.run_once("echo", 1).id("a1").await.unwrap();
    server.runtime.run_once("echo", 1).id("a2").tenant("t").await.unwrap();
    server.park("b", "gated").await;

    for (query, ids) in [
        ("", json!(["b", "t/a2", "a1"])),
        ("status=WAITING,FAILED", json!(["b"])),
        ("recipient=echo&limit=1", json!(["t/a2"])),
        ("before=t%2Fa2", json!(["a1"])),
        ("tenant=t", json!(["t/a2"])),
        ("id_prefix=a", json!(["a1"])),
    ] {
        assert_eq!(column(&server.get(&format!("/tasks?{query}")).await, "request_id"), ids, "{query}");
    }
}

#[tokio::test]
async fn a_cancelled_run_can_be_resumed_and_outlives_the_request() {
    let agent = ScriptedAgent::new("slow").hang().reply(json!("done"));
    let server = Server::of(builder().agent(agent.clone())).await;
    server.runtime.start("slow", 1).id("r").await.unwrap();
    while agent.calls() == 0 {
        tokio::task::yield_now().await;
    }

    let (_, cancelled) = server.post("/tasks/r/cancel", json!({})).await;
    let (status, _) = send(server.request(Method::POST, "/tasks/r/resume")).await;

    assert_eq!(json!([cancelled["status"], cancelled["error"]["kind"]]), json!(["CANCELLED", "cancelled"]));
    assert_eq!(status, 202);
    assert_eq!(server.runtime.wait("r").await.unwrap().content, json!("done"));
}

#[tokio::test]
async fn an_outline_gives_only_what_has_changed_and_a_call_gives_its_envelope() {
    let server = Server::of(builder().flow(Flow::new("outer").then("echo").then("gated"))).await;
    server.park("r", "outer").await;
    let before = server.get("/tasks/r/outline").await;
    server.runtime.approve("r").await.unwrap();
    server.runtime.wait("r").await.unwrap();

    let after = server.get(&format!("/tasks/r/outline?from={}", before["next"])).await;
    let (trace, call) = (server.get("/tasks/r/trace").await, server.get("/tasks/r/calls/1").await);

    assert_eq!(column(&before["flows"]["gated"], "after"), json!([[], [0]]));
    assert_eq!(json!([before["run"]["status"], after["run"]["status"]]), json!(["WAITING", "SUCCESS"]));
    assert_eq!(column(&after["calls"], "number"), json!([0, 2, 3, 4, 5]));
    assert_eq!(trace, json!(server.runtime.trace("r").await.unwrap()));
    assert_eq!(json!([call["sender"], call["recipient"], call["input"]]), json!(["outer", "echo", { "n": 1 }]));
    assert_eq!(call["parent_span_id"], trace["calls"][0]["message_id"]);
}

#[tokio::test]
async fn a_bad_request_gets_a_reason_in_json() {
    let server = Server::of(builder()).await;
    let deep = format!(r#"{{"flow": "echo", "input": {}{}}}"#, "[".repeat(5000), "]".repeat(5000));
    for (method, path, body, status, words) in [
        (Method::POST, "/tasks", "{", 400, "EOF"),
        (Method::POST, "/tasks", "[]", 400, "JSON object"),
        (Method::POST, "/tasks", "{}", 400, "`flow`"),
        (Method::POST, "/tasks", &deep, 400, "recursion"),
        (Method::POST, "/tasks", r#"{"flow": "echo", "inptu": 1}"#, 400, "inptu"),
        (Method::POST, "/tasks", r#"{"flow": "echo", "timeout": "soon"}"#, 400, "timeout"),
        (Method::POST, "/tasks", r#"{"flow": "ecco"}"#, 404, "nearest name is `echo`"),
        (Method::POST, "/tasks", r#"{"goal": "make tea"}"#, 422, "planner"),
        (Method::GET, "/tasks?status=DONE", "", 400, "SUCCESS"),
        (Method::GET, "/tasks?limit=0", "", 400, "1 to 1000"),
        (Method::GET, "/tasks/%FF", "", 400, "UTF-8"),
        (Method::GET, "/tasks/nobody", "", 404, "no run `nobody`"),
        (Method::GET, "/tasks/nobody/events", "", 404, "no run"),
        (Method::POST, "/tasks/nobody/resume", "", 404, "no run"),
        (Method::GET, "/nowhere", "", 404, "openapi.json"),
        (Method::DELETE, "/tasks", "", 405, "DELETE"),
    ] {
        assert_refused(send(server.request(method, path).body(body.to_owned())).await, status, words);
    }
}
