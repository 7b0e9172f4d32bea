//! `hermes runs` and `hermes trace`, as whole processes, on a million stored runs and on a thousand.
//!
//! This program mounts the commands, and times itself running them.

use std::path::Path;
use std::process::{Command, ExitCode};

use futures_util::{StreamExt, TryStreamExt, stream};
use hermes::cli::Cli;
use hermes::prelude::*;
use hermes_benches::{compare, seconds};

struct Echo;

#[agent(name = "echo")]
impl Echo {
    async fn process(&self, input: Value) -> Result<Value> {
        Ok(input)
    }
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    if std::env::args().len() > 1 {
        return Ok(Cli::new(Runtime::builder()).main().await);
    }
    let folder = tempfile::tempdir()?;
    let (large, small) = (folder.path().join("large.db"), folder.path().join("small.db"));
    let (in_large, in_small) = (fill(&large, 1_000_000).await?, fill(&small, 1_000).await?);
    for command in ["runs", "runs --json", "runs --status failed", "trace ID", "trace PREFIX"] {
        let (measured, base) = (time(command, &large, &in_large).await, time(command, &small, &in_small).await);
        compare(&format!("hermes {command}, 1,000,000 runs"), "ms", measured, "1,000 runs", base);
    }
    Ok(ExitCode::SUCCESS)
}

/// Gives the id of a run in the middle.
async fn fill(store: &Path, runs: usize) -> Result<String> {
    let builder = Runtime::builder().agent(Echo).flow(Flow::new("twice").then("echo").then("echo"));
    let runtime = builder.open(store.to_string_lossy()).await?;
    let run = |n| runtime.run_once("twice", json!({ "n": n }));
    let half = || stream::iter(0..runs / 2).map(run).buffer_unordered(1024).try_for_each(async |_| Ok(()));
    half().await?;
    let middle = run(runs).await?.request_id.to_string();
    half().await?;
    runtime.shutdown().await.map(|()| middle)
}

async fn time(command: &str, store: &Path, id: &str) -> f64 {
    let line = command.replace("PREFIX", &id[..id.len() - 4]).replace("ID", id);
    let mut command = Command::new(std::env::current_exe().expect("the program has a path"));
    command.args(line.split(' ')).arg("--store").arg(store);
    1e3 * seconds(21, async || assert!(command.output().expect("it starts").status.success())).await
}
