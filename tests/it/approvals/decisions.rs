//! Requests for approval that are made in code.

use hermes::{Decision, Timestamp, WaitReason};

use crate::runtime::support::*;

fn asker() -> Code {
    code("asker", |input, ctx| async move { Ok(json!(ctx.approve(input).timeout(secs(86_400)).await?)) })
}

async fn ask(runtime: &Runtime, to: &str) {
    let error = runtime.run_once(to, json!({ "amount": 120 })).id("run").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Waiting, "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_request_survives_a_restart_and_its_answer_records_who_when_and_the_edit() {
    for backend in durable_backends() {
        let first = backend.open(Runtime::builder().agent(asker())).await;
        ask(&first, "asker").await;
        let asked = first.approvals().await.unwrap();
        first.shutdown().await.unwrap();
        let runtime = backend.open(Runtime::builder().agent(asker())).await;
        assert_eq!((&runtime.approvals().await.unwrap(), &*asked[0].content), (&asked, &json!({ "amount": 120 })));

        let before = Timestamp::now();
        runtime.approve(&asked[0].id).by("ann").content(json!({ "amount": 100 })).await.unwrap();

        let decision: Decision = runtime.wait("run").await.unwrap().content.decode().unwrap();
        assert_eq!((decision.approved, decision.by.as_deref()), (true, Some("ann")));
        assert!(decision.content == json!({ "amount": 100 }) && decision.at >= before);
        assert_eq!(runtime.approvals().await.unwrap(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_waiting_run_holds_no_task() {
    let runtime = Runtime::builder().agent(asker()).in_memory().unwrap();
    for _ in 0..100 {
        runtime.start("asker", json!({})).await.unwrap();
    }
    settle().await;

    assert_eq!(runtime.approvals().await.unwrap().len(), 100);
    // The one that is left looks for runs to wake.
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 1);
}

#[tokio::test(start_paused = true)]
async fn two_parallel_requests_each_get_their_own_answer_even_for_the_same_content() {
    for backend in backends() {
        let both = code("both", |input, ctx| async move {
            let (first, second) = tokio::try_join!(ctx.approve(&input), ctx.approve(&input))?;
            Ok(json!([first.approved, first.reason, second.approved]))
        });
        let runtime = backend.open(Runtime::builder().agent(both)).await;
        ask(&runtime, "both").await;
        let waits = runtime.approvals().await.unwrap();
        assert_ne!(waits[0].id, waits[1].id);
        assert_eq!(runtime.approve("run").await.unwrap_err().kind(), ErrorKind::Conflict);

        runtime.approve(&waits[1].id).await.unwrap();
        settle().await;
        assert_eq!(runtime.approvals().await.unwrap(), waits[..1]);
        runtime.reject(&waits[0].id, "too much").await.unwrap();

        assert_eq!(runtime.wait("run").await.unwrap().content, json!([false, "too much", true]));
    }
}

#[tokio::test(start_paused = true)]
async fn one_answer_does_not_pass_two_requests_in_a_row() {
    let twice = code("twice", |input, ctx| async move {
        Ok(json!([ctx.approve(&input).await?.approved, ctx.approve(&input).await?.approved]))
    });
    let builder = Runtime::builder().agent(twice).flow(Flow::new("inner").then("twice"));
    let runtime = builder.flow(Flow::new("outer").then("inner")).in_memory().unwrap();
    ask(&runtime, "outer").await;
    let first = runtime.approvals().await.unwrap().remove(0);

    runtime.approve(&first.id).await.unwrap();
    settle().await;

    assert_eq!(runtime.approve(&first.id).await.unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(runtime.status("run").await.unwrap(), Status::Waiting);
    runtime.reject("run", "no").await.unwrap();
    assert_eq!(runtime.wait("run").await.unwrap().content, json!([true, false]));
}

#[tokio::test(start_paused = true)]
async fn the_first_answer_wins() {
    for backend in backends() {
        let runtime = backend.open(Runtime::builder().agent(asker())).await;
        ask(&runtime, "asker").await;
        assert_eq!(runtime.resolve("run", Answer::Repeat).await.unwrap_err().kind(), ErrorKind::BadInput);

        let (approved, rejected) = tokio::join!(runtime.approve("run"), runtime.reject("run", "no"));

        assert_ne!(approved.is_ok(), rejected.is_ok());
        assert_eq!(runtime.wait("run").await.unwrap().content["approved"], approved.is_ok());
    }
}

#[tokio::test(start_paused = true)]
async fn silence_never_approves_even_while_no_process_runs_and_a_resume_asks_again() {
    let store = MemoryStore::new();
    let first = Runtime::builder().agent(asker()).store(store.clone()).await.unwrap();
    ask(&first, "asker").await;
    first.shutdown().await.unwrap();
    sleep(secs(86_401)).await;

    let observer = Runtime::builder().store(store.clone()).await.unwrap();
    assert!(observer.approve("run").await.unwrap_err().message().contains("timed out"));
    let runtime = Runtime::builder().agent(asker()).store(store).await.unwrap();

    assert_eq!(runtime.wait("run").await.unwrap_err().kind(), ErrorKind::Timeout);
    assert_eq!(runtime.resume("run").await.unwrap_err().kind(), ErrorKind::Waiting);
    assert!(matches!(runtime.waits("run").await.unwrap()[0].reason, WaitReason::Approval { .. }));
}

#[tokio::test(start_paused = true)]
async fn cancelling_withdraws_a_request() {
    let runtime = Runtime::builder().agent(asker()).in_memory().unwrap();
    ask(&runtime, "asker").await;
    let wait = runtime.approvals().await.unwrap().remove(0);

    runtime.cancel("run").await.unwrap();

    assert_eq!(runtime.approvals().await.unwrap(), []);
    assert_eq!(runtime.approve(&wait.id).await.unwrap_err().kind(), ErrorKind::Conflict);
}
