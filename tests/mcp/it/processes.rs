//! A server's process: what it inherits, its death, and its end.

use std::process::Command;
use std::time::Duration;

use hermes::prelude::*;
use hermes::tools::mcp::McpClient;

use crate::support::{COUNTERPART, Mark, assert_error, call, eventually, faulty, refusal_of, runtime_of};

/// `$0` in the script is the counterpart.
fn shell(script: &str) -> (McpClient, Mark) {
    let mut command = Command::new("sh");
    let mark = Mark::on(command.args(["-c", script, COUNTERPART]));
    (McpClient::stdio("mock", &command), mark)
}

/// Three processes, none of which heeds the end of its input or SIGTERM.
const STUBBORN_TREE: &str = r#"trap "" TERM; sleep 600 & "$0" faulty stubborn; wait"#;

#[tokio::test]
async fn a_server_inherits_only_a_minimal_environment_and_what_it_is_given() {
    assert!(std::env::var("CARGO_MANIFEST_DIR").is_ok(), "this process has a variable that could leak");
    let client = McpClient::stdio("mock", Command::new(COUNTERPART).arg("faulty").env("KEY", "k").env_remove("HOME"));
    let state = call(&runtime_of(client).await, "mock.state", json!({})).await.unwrap();

    let mut names: Vec<_> = state["env"].as_object().unwrap().keys().map(String::as_str).collect();
    names.retain(|name| !["LANG", "LOGNAME", "SHELL", "TERM", "TMPDIR", "USER"].contains(name));
    assert_eq!(names, ["KEY", "PATH"]);
}

#[tokio::test]
async fn an_exit_fails_the_call_with_its_status_and_last_words_but_no_credential() {
    let client = McpClient::stdio("mock", Command::new(COUNTERPART).arg("faulty").env("KEY", "sk-0123456789"));
    let error = call(&runtime_of(client).await, "mock.exit", json!({})).await.unwrap_err();

    assert_error(&error, ErrorKind::ConnectionLost, "exit status: 7");
    assert!(error.message().ends_with("the kettle broke, with the key ${KEY}"), "{error}");
    assert!(error.is_in_doubt());
}

#[tokio::test]
async fn a_server_that_died_is_started_again_once_for_all_its_callers() {
    let runtime = runtime_of(faulty(&[])).await;
    let pid = async || call(&runtime, "mock.state", json!({})).await.unwrap()["pid"].clone();
    let before = pid().await;
    call(&runtime, "mock.exit", json!({})).await.unwrap_err();

    let after = join_all((0..8).map(|_| pid())).await;
    assert!(after[0] != before && after.iter().all(|pid| *pid == after[0]), "{before} {after:?}");
}

#[tokio::test]
async fn a_child_that_holds_the_pipes_does_not_hide_an_exit_or_outlive_it() {
    let (client, mark) = shell(r#"sleep 600 & exec "$0" faulty"#);
    let runtime = runtime_of(client).await;
    assert_error(&call(&runtime, "mock.exit", json!({})).await.unwrap_err(), ErrorKind::ConnectionLost, "status: 7");
    assert_eq!(mark.processes(), 0);
}

#[tokio::test]
async fn a_server_that_cannot_start_is_unreachable_and_says_why() {
    let missing = McpClient::stdio("mock", &Command::new("no-such-program"));
    assert_error(&refusal_of(missing).await, ErrorKind::Unreachable, "cannot be started as `no-such-program`");

    let error = refusal_of(shell("echo no licence >&2; exit 3").0).await;
    assert_error(&error, ErrorKind::Unreachable, "exit status: 3");
    assert!(error.message().ends_with("no licence"), "{error}");

    let (silent, mark) = shell("cat >/dev/null");
    let error = refusal_of(silent.connect_timeout(Duration::from_millis(50))).await;
    assert_error(&error, ErrorKind::Unreachable, "`connect_timeout`");
    assert_eq!(mark.processes(), 0);
}

#[tokio::test]
async fn a_restart_that_fails_leaves_no_call_in_doubt() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = runtime_of(shell(&format!(r#"mkdir {}/once && exec "$0" faulty"#, folder.path().display())).0).await;
    call(&runtime, "mock.exit", json!({})).await.unwrap_err();

    let error = call(&runtime, "mock.reply", json!({})).await.unwrap_err();
    assert_eq!((error.kind(), error.is_in_doubt()), (ErrorKind::Unreachable, false));
}

#[tokio::test]
async fn shutdown_lets_a_server_finish_its_work() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = runtime_of(shell(&format!(r#""$0" faulty && mkdir {}/saved"#, folder.path().display())).0).await;
    runtime.shutdown().await.unwrap();
    assert!(folder.path().join("saved").exists());
}

#[tokio::test]
async fn shutdown_ends_the_whole_process_tree() {
    let (client, mark) = shell(STUBBORN_TREE);
    let runtime = runtime_of(client).await;
    assert_eq!(mark.processes(), 3);
    runtime.shutdown().await.unwrap();
    assert_eq!(mark.processes(), 0);
}

#[tokio::test]
async fn dropping_the_runtime_ends_the_whole_process_tree() {
    let (client, mark) = shell(STUBBORN_TREE);
    let runtime = runtime_of(client).await;
    call(&runtime, "mock.state", json!({})).await.unwrap();
    assert_eq!(mark.processes(), 3);
    drop(runtime);
    eventually(async || mark.processes() == 0).await;
}

#[test]
fn the_end_of_the_async_runtime_ends_the_whole_process_tree() {
    let executor = || tokio::runtime::Runtime::new().unwrap();
    let (client, mark) = shell(STUBBORN_TREE);
    let first = executor();
    let _runtime = first.block_on(runtime_of(client));
    assert_eq!(mark.processes(), 3);
    drop(first);
    executor().block_on(eventually(async || mark.processes() == 0));
}

#[tokio::test]
async fn a_result_shows_a_setting_but_no_credential() {
    let mut command = Command::new(COUNTERPART);
    command.arg("faulty").env("API_KEY", "sk-0123456789").env("FOLDER", "/srv/notes").env("DB", "pg://ada:pw@db/shop");
    let state = call(&runtime_of(McpClient::stdio("mock", &command)).await, "mock.state", json!({})).await.unwrap();

    let shown = ["API_KEY", "FOLDER", "DB"].map(|name| state["env"][name].as_str().unwrap());
    assert_eq!(shown, ["${API_KEY}", "/srv/notes", "${DB}"]);
}
