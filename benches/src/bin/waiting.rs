//! What WAITING runs cost a process in memory: `cargo run --release -p hermes-benches --bin waiting -- [RUNS]`.

use futures_util::{StreamExt, stream};
use hermes::flow::Step;
use hermes::prelude::*;
use hermes::testing::ScriptedTool;
use hermes_benches::{compare, payload, resident_bytes};

const TARGET_MB: f64 = 20.0;
const CALLERS: usize = 64;

#[tokio::main]
async fn main() -> Result<()> {
    let runs = std::env::args().nth(1).map_or(Ok(100_000), |runs| runs.parse()).map_err(Error::permanent)?;
    let folder = tempfile::tempdir()?;
    let flow = Flow::new("pay_later").then(Step::approval("review").timeout(std::time::Duration::from_secs(86_400)));
    let builder = Runtime::builder().tool(ScriptedTool::new("pay")).flow(flow.then("pay"));
    let runtime = builder.open(folder.path().join("runs.db").to_string_lossy()).await?;

    let before = resident_bytes();
    let park = async |number: usize| {
        let parked = runtime.run_once("pay_later", payload()).id(number.to_string()).await;
        assert_eq!(parked.err().map(|error| error.kind()), Some(ErrorKind::Waiting));
    };
    stream::iter(0..runs).for_each_concurrent(CALLERS, park).await;
    let added = (resident_bytes() - before) / 1e6;
    compare(&format!("memory added by {runs} WAITING runs on SQLite"), "MB", added, "target", TARGET_MB);

    // The figure means nothing unless the runs can still go on.
    runtime.approve("0").await?;
    runtime.wait("0").await?;
    runtime.shutdown().await
}
