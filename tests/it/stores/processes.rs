//! Real processes share one SQLite file.

use std::future;
use std::path::Path;

use hermes::journal::Store;
use hermes::prelude::*;
use hermes::store::SqliteStore;

use super::child::{self, Child};
use super::ledger::{EnterArgs, Ledger};

const RUNS: usize = 60;

async fn store(folder: &Path) -> SqliteStore {
    SqliteStore::open(folder.join("a.db")).await.unwrap()
}

#[tokio::test]
async fn two_processes_write_one_new_file_at_once_and_fail_no_run() -> Result<()> {
    if let Some((folder, name)) = child::assignment() {
        let runtime = Runtime::builder().tool(Ledger::inside(&folder)).store(store(&folder).await).await?;
        for number in 0..RUNS {
            let run = |id: String| runtime.run_once(Ledger::ENTER, EnterArgs { effect: "pay".into() }).id(id);
            // Both ask for the shared run: one makes it, and the other joins it.
            tokio::try_join!(run(format!("{name}-{number}")), async {
                if number % 10 == 0 { run(format!("shared-{number}")).await.map(drop) } else { Ok(()) }
            })?;
        }
        return runtime.shutdown().await;
    }

    let folder = tempfile::tempdir()?;
    let children = ["left", "right"].map(|name| Child::spawn(folder.path(), name));
    assert_eq!(children.map(Child::succeeds), [true, true]);

    let (runtime, ledger) =
        (Runtime::builder().store(store(folder.path()).await).await?, Ledger::inside(folder.path()));
    let runs = runtime.runs().limit(1000).await?;
    assert_eq!(runs.len(), 2 * RUNS + RUNS / 10);
    for run in runs {
        assert_eq!((run.status, ledger.effects_of(&run.request_id)), (Status::Success, vec!["pay".into()]));
    }
    Ok(())
}

/// Never ends in a child.
#[tool(idempotent, timeout = "10m")]
async fn report(parent: u32) -> Result<u32> {
    if std::process::id() != parent {
        child::signal();
        future::pending::<()>().await;
    }
    Ok(parent)
}

#[tokio::test]
async fn a_run_stays_with_a_living_process_and_is_taken_over_when_it_dies() -> Result<()> {
    if let Some((folder, parent)) = child::assignment() {
        let runtime = Runtime::builder().tool(Report).store(store(&folder).await).await?;
        runtime.start(Report, ReportArgs { parent: parent.parse().unwrap() }).id("run").await?;
        return future::pending().await;
    }

    let folder = tempfile::tempdir()?;
    let mut child = Child::spawn(folder.path(), &std::process::id().to_string());
    assert!(child.hear());
    let store = store(folder.path()).await;
    let runtime = Runtime::builder().tool(Report).store(store.clone()).await?;
    assert_eq!(store.claim("run", &"rival".into()).await?, None);

    assert!(child.kill());
    assert_eq!(runtime.wait("run").await?.content, std::process::id());

    // The next to join clears away the dead owner's file.
    runtime.shutdown().await?;
    drop((runtime, store.join(&"next".into()).await?));
    assert!(!folder.path().join("a.db-owners").exists());
    Ok(())
}
