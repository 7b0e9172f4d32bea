use std::process::Command;
use std::time::Duration;

use axum::Router;
use hermes::prelude::*;
use hermes::tools::mcp::McpClient;
use tokio::net::TcpListener;

pub const COUNTERPART: &str = env!("CARGO_BIN_EXE_mcp-counterpart");

pub fn faulty(faults: &[&str]) -> McpClient {
    McpClient::stdio("mock", Command::new(COUNTERPART).arg("faulty").args(faults))
}

pub async fn runtime_of(client: McpClient) -> Runtime {
    Runtime::builder().tool(client.connect().await.unwrap()).retry(RetryPolicy::none()).in_memory().unwrap()
}

pub async fn refusal_of(client: McpClient) -> Error {
    client.connect().await.err().expect("connecting fails")
}

pub async fn call(runtime: &Runtime, tool: &str, arguments: Value) -> Result<Content> {
    Ok(runtime.run_once(tool, arguments).await?.content)
}

pub fn tool_names(runtime: &Runtime) -> Vec<&str> {
    let tools = runtime.directory().listings().iter().filter(|listing| listing.kind == hermes::RecipientKind::Tool);
    tools.map(|listing| listing.name.as_str()).collect()
}

/// Serves on loopback for as long as the test runs, and gives the URL.
pub async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(hermes::serve::listen(listener, router, std::future::pending()));
    url
}

/// Waits for what another process or task does in its own time.
pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting).await.expect("it comes to hold");
}

/// A variable by which the processes that a test started, and theirs, can be told from all others.
pub struct Mark(String);

impl Mark {
    pub fn on(command: &mut Command) -> Self {
        let id = Id::generate();
        command.env("MARK", id.as_str());
        Self(format!("MARK={id}"))
    }

    pub fn processes(&self) -> usize {
        let environments =
            std::fs::read_dir("/proc").unwrap().filter_map(|it| std::fs::read(it.ok()?.path().join("environ")).ok());
        environments.filter(|all| all.split(|&byte| byte == 0).any(|one| one == self.0.as_bytes())).count()
    }
}

#[track_caller]
pub fn assert_error(error: &Error, kind: ErrorKind, words: &str) {
    assert!(error.kind() == kind && error.message().contains(words), "expected {kind:?} with {words:?}: {error:?}");
}
