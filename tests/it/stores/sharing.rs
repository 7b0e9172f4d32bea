//! A value is stored once, and reads back whole.

use std::path::Path;
use std::time::Duration;

use hermes::prelude::*;
use hermes::testing::ScriptedAgent;

fn stored_bytes(path: &Path) -> i64 {
    let sql = "SELECT (SELECT total(length(events)) FROM journal) + (SELECT total(length(json)) FROM large_values)";
    rusqlite::Connection::open(path).unwrap().query_row(sql, [], |row| row.get::<_, f64>(0)).unwrap() as i64
}

#[tokio::test(start_paused = true)]
async fn a_long_text_that_passes_through_many_values_is_stored_once() {
    let (folder, text) = (tempfile::tempdir().unwrap(), "茶 and tea ".repeat(5_000));
    let path = folder.path().join("runs.db");
    let wrap = ScriptedAgent::new("wrap").reply_with(|input| Ok(json!({ "a/b~": [null, input], "short": "x" })));
    let flow = (0..20).fold(Flow::new("chain"), |flow, _| flow.then("wrap"));
    let runtime = Runtime::builder().agent(wrap).flow(flow).open(path.to_str().unwrap()).await.unwrap();

    let reply = runtime.run_once("chain", &text).id("run").await.unwrap();

    assert!(stored_bytes(&path) < 2 * text.len() as i64);
    let reader = Runtime::builder().open(path.to_str().unwrap()).await.unwrap();
    assert_eq!(reader.wait("run").await.unwrap().content, reply.content);
    assert!(reply.content.to_string().contains(&text));
}

#[tokio::test(start_paused = true)]
async fn a_large_value_is_stored_once_for_all_runs_until_the_last_is_pruned() {
    let (folder, value) = (tempfile::tempdir().unwrap(), json!((0..100_000).collect::<Vec<_>>()));
    let (path, size) = (folder.path().join("runs.db"), value.to_string().len() as i64);
    let runtime = Runtime::builder().agent(ScriptedAgent::new("echo")).open(path.to_str().unwrap()).await.unwrap();
    for id in ["old", "new"] {
        tokio::time::sleep(Duration::from_secs(60)).await;
        runtime.run_once("echo", &value).id(id).await.unwrap();
    }
    assert!((size..size + size / 10).contains(&stored_bytes(&path)));

    assert_eq!(runtime.prune(Duration::from_secs(30)).await.unwrap(), 1);
    assert_eq!(runtime.wait("new").await.unwrap().content, value);

    tokio::time::sleep(Duration::from_secs(60)).await;
    runtime.prune(Duration::from_secs(30)).await.unwrap();
    assert_eq!(stored_bytes(&path), 0);
}
