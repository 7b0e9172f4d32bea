use std::time::Duration;

use hermes::prelude::*;
use hermes::{IntoTools, SecretSource};

pub const SECRET: &str = "sk-planted-0123456789abcdef";

/// A runtime with `tools`, and with [`SECRET`] as the secret `key`.
pub fn runtime(tools: impl IntoTools) -> Runtime {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, SECRET).unwrap();
    let builder = Runtime::builder().tool(tools).secret("key", SecretSource::file(file.path()));
    builder.retry(RetryPolicy::none()).in_memory().unwrap()
}

pub async fn call(runtime: &Runtime, tool: &str, arguments: Value) -> Result<Value> {
    Ok(runtime.run_once(tool, arguments).await?.content.into_value())
}

/// Makes a call that must wait for a person, and approves it.
pub async fn approved(runtime: &Runtime, tool: &str, arguments: Value) -> Result<Value> {
    let waiting = fails(call(runtime, tool, arguments).await, ErrorKind::Waiting, "");
    let id = waiting.request_id().unwrap();
    runtime.approve(id).await?;
    Ok(runtime.wait(id).await?.content.into_value())
}

#[track_caller]
pub fn fails<T>(result: Result<T>, kind: ErrorKind, words: &str) -> Error {
    let Err(error) = result else { panic!("expected {kind:?}, and it succeeded") };
    assert!(error.kind() == kind && error.message().contains(words), "expected {kind:?} with `{words}`: {error:?}");
    error
}

/// The names of `tools`, each with whether it is idempotent.
pub fn cards(tools: impl IntoTools) -> Value {
    tools.into_tools().iter().map(|tool| tool.card()).map(|card| (card.name.to_string(), card.idempotent)).collect()
}

/// Waits for another thread or process, which a paused clock cannot hurry.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let watch = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(20), watch).await.unwrap_or_else(|_| panic!("never true: {what}"));
}
