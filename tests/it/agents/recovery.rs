//! A finished request is never sent again.

use std::collections::HashSet;

use hermes::model::OpenAi;

use super::support::*;
use crate::providers::server::{Reply, Server};
use crate::stores::child::{Child, assignment};

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_commit_repeats_no_finished_request_and_no_message() {
    let script = || {
        ScriptedModel::new().respond_with(|request| match request.messages.last().unwrap().text() {
            "go" => calls("look", json!({ "n": 0 })),
            text if text.starts_with('3') => says("done"),
            text => calls("look", json!({ "n": text[..1].parse::<u32>().unwrap() + 1 })),
        })
    };
    for commit in 1.. {
        let (model, store, clock) = (script(), MemoryStore::new(), Counter::default());
        // The instructions change at each reading, and the results make the conversation compact.
        let spec = helper().context_window(4_000).instructions(move |_: &Context| format!("It is {}.", clock.next()));
        let tool = look().reply_with(|input| Ok(json!(format!("{} {}", input["n"], "leaf ".repeat(700)))));
        let builder = || with(&model).agent(spec.clone()).tool(tool.clone());
        let dying = FaultyStore::new(store.clone()).crash_after_append(commit);
        _ = builder().store(dying.clone()).await.unwrap().start("helper", "go").session("chat").id("run").await;
        if timeout(secs(60), dying.crashed()).await.is_err() {
            assert!(commit > 10);
            break;
        }
        let runtime = builder().store(store).await.unwrap();

        assert_eq!(runtime.wait("run").await.unwrap().content, "done");
        assert_eq!((model.calls(), tool.calls()), (5, 4), "after commit {commit}");
        assert_eq!(runtime.session("chat").history().await.unwrap().len(), 10);
    }
}

#[tokio::test(start_paused = true)]
async fn a_resume_sends_only_the_request_that_failed() {
    let model = ScriptedModel::new().call("pay", json!({})).fail(Error::permanent("no credit")).reply("done");
    let pay = ScriptedTool::new("pay");
    let runtime = with(&model).agent(helper()).tool(pay.clone()).in_memory().unwrap();
    assert_error(runtime.run_once("helper", "go").id("run").await, ErrorKind::Permanent, &["no credit"]);

    assert_eq!(runtime.resume("run").await.unwrap().content, "done");
    assert_eq!((model.calls(), pay.calls()), (3, 1));
}

/// Tells the parent, and never ends, at its third call in the process that is to be killed.
#[tool(name = "look", idempotent)]
async fn pause(n: usize) -> usize {
    if n == 2 && assignment().is_some() {
        crate::stores::child::signal();
        std::future::pending::<()>().await;
    }
    n
}

async fn open(folder: &std::path::Path, url: &str) -> Runtime {
    let builder = Runtime::builder().model("default", OpenAi::new(url, "small").unwrap()).agent(helper()).tool(Pause);
    builder.open(folder.join("runs.db").to_str().unwrap()).await.unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_killed_process_sends_no_finished_request_again() {
    if let Some((folder, url)) = assignment() {
        let runtime = open(&folder, &url).await;
        runtime.start("helper", "go").id("run").await.unwrap().wait().await.unwrap();
        unreachable!("it is killed first");
    }
    let server = Server::answering(|request| {
        let n = request.body["messages"].as_array().unwrap().len() / 2 - 1;
        let call = json!({ "id": "x", "function": { "name": "look", "arguments": { "n": n } }, "extra_content": { "sig": n } });
        let message = json!({ "reasoning_content": "hmm", "tool_calls": [call] });
        if n < 5 { Reply::completion(message, "tool_calls") } else { Reply::text("done") }
    })
    .await;
    let folder = tempfile::tempdir().unwrap();
    let mut child = Child::spawn(folder.path(), &server.url);
    assert!(child.hear() && child.kill());
    assert_eq!(server.requests().len(), 3);

    assert_eq!(open(folder.path(), &server.url).await.wait("run").await.unwrap().content, "done");
    let conversations: HashSet<_> =
        server.requests().iter().map(|request| request.body["messages"].to_string()).collect();
    assert_eq!((server.requests().len(), conversations.len()), (6, 6));
    let before_the_kill = &server.last_body()["messages"][2];
    assert_eq!(before_the_kill["reasoning_content"], "hmm");
    assert_eq!(before_the_kill["tool_calls"][0]["extra_content"], json!({ "sig": 0 }));
}
