//! What a run leaves in a SQLite file.

use hermes::prelude::*;
use hermes::store::SqliteStore;
use hermes::testing::ScriptedTool;
use rusqlite::Connection;

#[tool(idempotent)]
async fn echo(text: String) -> Result<String> {
    Ok(text)
}

struct Talker;

#[agent(name = "talker", tools(Echo))]
impl Talker {
    async fn process(&self, turns: usize, ctx: &Context) -> Result<usize> {
        for turn in 0..turns {
            ctx.call(Echo, EchoArgs { text: format!("{turn:01000}") }).await?;
        }
        Ok(turns)
    }
}

#[tokio::test(start_paused = true)]
async fn twice_the_turns_store_about_twice_the_bytes() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut sizes = Vec::new();
    for turns in [0, 100, 200] {
        let store = SqliteStore::open(folder.path().join(turns.to_string())).await?;
        let runtime = Runtime::builder().agent(Talker).store(store.clone()).await?;
        runtime.run_once(Talker::PROCESS, turns).await?;
        let pages = Connection::open(store.path()).unwrap().pragma_query_value(None, "page_count", |row| row.get(0));
        sizes.push(pages.map(|pages: u32| f64::from(pages)).unwrap());
    }
    let growth = (sizes[2] - sizes[0]) / (sizes[1] - sizes[0]);
    assert!((1.8..2.2).contains(&growth), "{sizes:?}");
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn nul_in_an_id_input_output_key_or_error_reads_back_after_reopening() -> Result<()> {
    const TEXT: &str = "a\0b茶";
    let folder = tempfile::tempdir()?;
    let open = async || {
        let good = ScriptedTool::new("good").reply(json!({ TEXT: [TEXT] }));
        let bad = ScriptedTool::new("bad").fail(Error::permanent(TEXT));
        let builder = Runtime::builder().tool(good).tool(bad).flow(Flow::new("both").then("good").then("bad"));
        builder.store(SqliteStore::open(folder.path().join("a.db")).await?).await
    };
    let runtime = open().await?;
    runtime.run_once("both", json!({ TEXT: TEXT })).id(TEXT).await.unwrap_err();
    runtime.shutdown().await?;

    let runtime = open().await?;
    assert_eq!(runtime.wait(TEXT).await.unwrap_err().message(), TEXT);
    let trace = runtime.trace(TEXT).await?;
    let good = trace.calls().iter().find(|call| call.recipient == "good").unwrap();
    assert_eq!(good.input, json!({ TEXT: TEXT }));
    assert_eq!(good.output.as_deref(), Some(&json!({ TEXT: [TEXT] })));
    Ok(())
}

#[tokio::test]
async fn a_held_write_lock_delays_a_run_and_no_read() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let store = SqliteStore::open(folder.path().join("a.db")).await?;
    let runtime = Runtime::builder().agent(Talker).store(store.clone()).await?;
    runtime.run_once(Talker::PROCESS, 1).id("earlier").await?;

    let other = Connection::open(store.path()).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let run = tokio::spawn(runtime.run_once(Talker::PROCESS, 3));
    for _ in 0..100 {
        assert_eq!(runtime.trace("earlier").await?.calls().len(), 2);
    }
    assert!(!run.is_finished());
    other.execute_batch("COMMIT").unwrap();
    assert_eq!(run.await.unwrap()?.content, 3);
    Ok(())
}
