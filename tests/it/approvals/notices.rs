//! What the notifier tells of, and that it gets through.

use hermes::Notifier;

use super::webhook::*;
use crate::runtime::support::*;

#[tokio::test]
async fn a_request_is_pushed_once_with_a_link_to_it() {
    for backend in backends() {
        let mut hook = Webhook::start(&[]).await;
        let notifier = Notifier::json(&hook.url).dashboard("https://ops.example/hermes/#token=abc");
        let runtime = backend.open(application(notifier)).await;
        runtime.run_once("asker", json!({ "amount": 120 })).tenant("t").id("茶 1").await.unwrap_err();
        let wait = runtime.approvals().await.unwrap().remove(0);

        let message = hook.next().await;

        let seq = wait.id.rsplit_once('#').unwrap().1;
        assert_eq!(message["link"], format!("https://ops.example/hermes/#/inbox/t%2F%E8%8C%B6%201%23{seq}"));
        let facts = ["event", "wait_id", "tenant", "detail", "id"].map(|key| message[key].as_str().unwrap());
        assert_eq!(facts, ["approval", &wait.id, "t", "{\"amount\":120}", message["key"].as_str().unwrap()]);
        runtime.resume(&wait.request_id).await.unwrap_err();
        runtime.approve(&wait.id).await.unwrap();
        runtime.wait(&wait.request_id).await.unwrap();
        assert_eq!(hook.rest(&runtime).await, [] as [Value; 0]);
    }
}

#[tokio::test]
async fn a_request_is_pushed_while_its_siblings_still_work() {
    let mut hook = Webhook::start(&[]).await;
    let builder = application(Notifier::json(&hook.url)).agent(ScriptedAgent::new("slow").hang());
    let runtime = builder.flow(Flow::new("f").parallel(["slow", "asker"])).in_memory().unwrap();
    runtime.start("f", json!({})).id("run").await.unwrap();

    assert_eq!(hook.next().await["event"], "approval");
    assert_eq!(runtime.status("run").await.unwrap(), Status::Running);
}

#[tokio::test]
async fn failed_timed_out_and_overdue_runs_alert_and_others_do_not() {
    let mut hook = Webhook::start(&[]).await;
    let builder = application(Notifier::json(&hook.url).dashboard("http://ops.example"));
    let runtime =
        builder.agent(ScriptedAgent::new("slow").hang()).agent(ScriptedAgent::new("echo")).in_memory().unwrap();
    runtime.run_once("echo", json!({})).await.unwrap();
    runtime.cancel(runtime.start("slow", json!({})).await.unwrap().id()).await.unwrap();
    runtime.run_once("broken", json!({})).id("a").await.unwrap_err();
    runtime.replay("a").await.unwrap();
    runtime.run_once("slow", json!({})).id("b").deadline(millis(1)).await.unwrap_err();
    runtime.resume("a").await.unwrap_err();

    let messages = hook.rest(&runtime).await;

    let told: Vec<_> = messages.iter().map(|message| json!([message["event"], message["request_id"]])).collect();
    assert_eq!(json!(told), json!([["failed", "a"], ["timeout", "b"], ["failed", "a"]]));
    assert_eq!(
        (&messages[0]["detail"], &messages[0]["link"]),
        (&json!("`broken`: out of tea"), &json!("http://ops.example/#/runs/a"))
    );
}

/// The notices are read from the store, since a paused clock would time a real request out.
#[tokio::test(start_paused = true)]
async fn a_run_that_is_overdue_alerts_once_and_goes_on() {
    let hook = Webhook::start(&[]).await;
    let notifier = Notifier::json(&hook.url).overdue_after(secs(30)).retry(RetryPolicy::none());
    let sleeper = code("sleeper", |_, ctx| async move { ctx.sleep(secs(50)).await.map(|()| Value::Null) });
    let builder =
        Runtime::builder().notifier(notifier).agent(sleeper).agent(ScriptedAgent::new("slow").takes(secs(50)));
    let runtime = builder.in_memory().unwrap();
    let runs = try_join_all(["sleeper", "slow"].map(|to| runtime.start(to, json!({})))).await.unwrap();
    let notices = async || runtime.runs().recipient("hermes.notifier").await.unwrap();

    sleep(secs(29)).await;
    assert_eq!(notices().await, []);
    sleep(secs(2)).await;
    assert_eq!(notices().await.len(), 2);
    try_join_all(runs.iter().map(|run| run.wait())).await.unwrap();

    let notices = notices().await;
    assert_eq!(notices.len(), 2);
    assert_eq!(runtime.trace(&notices[0].request_id).await.unwrap().calls()[0].input["event"], "overdue");
}

#[tokio::test]
async fn a_call_in_doubt_is_pushed() {
    let (mut hook, store) = (Webhook::start(&[]).await, MemoryStore::new());
    let builder = || application(Notifier::json(&hook.url)).tool(ScriptedTool::new("pay"));
    start_and_crash(builder(), FaultyStore::new(store.clone()).fail_before_commit_of("pay"), "pay").await;

    let _runtime = builder().store(store).await.unwrap();

    let message = hook.next().await;
    assert_eq!((&message["event"], &message["call"]), (&json!("in_doubt"), &json!("pay")));
}

#[tokio::test]
async fn no_crash_loses_a_notice_or_changes_its_id() {
    for (to, commit, after) in
        ["asker", "broken"].into_iter().flat_map(|to| (2..=6).flat_map(move |n| [(to, n, false), (to, n, true)]))
    {
        let (mut hook, store) = (Webhook::start(&[]).await, MemoryStore::new());
        let dying = FaultyStore::new(store.clone());
        let dying = if after { dying.crash_after_append(commit) } else { dying.crash_before_append(commit) };
        start_and_crash(application(Notifier::json(&hook.url)), dying, to).await;

        let runtime = application(Notifier::json(&hook.url)).store(store).await.unwrap();

        let first = hook.next().await;
        assert_eq!(first["request_id"], "run");
        assert!(hook.rest(&runtime).await.iter().all(|again| *again == first), "{to}, commit {commit}");
    }
}

#[tokio::test]
async fn a_message_is_sent_until_it_is_taken_and_the_url_reaches_no_journal() {
    let echo = format!("Cannot POST /hook/{SECRET}");
    let refusal = json!({ "code": 11232, "msg": "frequency limited" }).to_string();
    let mut hook = Webhook::start(&[(500, ""), (404, &echo), (302, ""), (200, &refusal), (200, "<html>")]).await;
    let notifier = Notifier::feishu(&hook.url);
    assert!(!format!("{notifier:?}").contains(SECRET));
    let runtime = application(notifier).in_memory().unwrap();
    runtime.run_once("broken", json!({})).await.unwrap_err();

    let messages = hook.rest(&runtime).await;

    assert!(messages.len() == 6 && messages.iter().all(|message| *message == messages[0]), "{messages:?}");
    let journal = runtime.export(messages[0]["key"].as_str().unwrap()).await.unwrap();
    assert!(journal.contains("frequency limited") && journal.contains("Cannot POST"), "{journal}");
    assert!(!journal.contains(SECRET), "{journal}");
}

#[tokio::test]
async fn a_webhook_that_is_down_holds_up_no_run_and_raises_no_alert_about_itself() {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let notifier =
        Notifier::slack(format!("http://{}/{SECRET}", socket.local_addr().unwrap())).retry(RetryPolicy::none());
    let broken = ScriptedTool::new("broken").fail(plain("no"));
    let runtime = Runtime::builder().tool(broken).notifier(notifier).in_memory().unwrap();

    assert_eq!(runtime.run_once("broken", json!({})).await.unwrap_err().message(), "no");

    let notice = runtime.runs().recipient("hermes.notifier").await.unwrap().remove(0).request_id;
    let error = format!("{:?}", runtime.wait(&notice).await.unwrap_err());
    assert!(error.contains("did not take the message") && !error.contains(SECRET), "{error}");
    assert_eq!(runtime.runs().await.unwrap().len(), 2);
    assert_eq!(runtime.run_once("hermes.notifier", json!({})).await.unwrap_err().kind(), ErrorKind::Refused);
}
