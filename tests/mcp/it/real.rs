//! Against the protocol's own servers and client, which the script `run` installs.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use hermes::prelude::*;
use hermes::tools::mcp::McpClient;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;

use crate::support::{COUNTERPART, Mark, assert_error, call, eventually, runtime_of};

fn installed(path: &str) -> PathBuf {
    PathBuf::from(std::env::var("MCP_COUNTERPARTS").expect("tests/mcp/run sets MCP_COUNTERPARTS")).join(path)
}

async fn use_everything(runtime: &Runtime) {
    assert_eq!(call(runtime, "all.echo", json!({ "message": "茶" })).await.unwrap(), "Echo: 茶");
    let weather = call(runtime, "all.get-structured-content", json!({ "location": "Chicago" })).await.unwrap();
    assert!(weather["temperature"].is_number(), "{weather}");
    let image = call(runtime, "all.get-tiny-image", json!({})).await.unwrap();
    assert!(image["content"].as_array().unwrap().iter().any(|block| block["mimeType"] == "image/png"), "{image}");
    let error = call(runtime, "all.get-sum", json!({ "a": "one", "b": 2 })).await.unwrap_err();
    assert!(error.message().contains("number"), "{error}");
}

#[tokio::test]
#[ignore = "needs server-everything"]
async fn server_everything_works_through_npx_and_leaves_no_process() {
    let mut command = Command::new("npx");
    let mark = Mark::on(command.args(["--offline", "mcp-server-everything"]).current_dir(installed("")));
    let runtime = runtime_of(McpClient::stdio("all", &command)).await;
    use_everything(&runtime).await;
    // With this timer running, the server does not exit at the end of its input.
    call(&runtime, "all.toggle-simulated-logging", json!({})).await.unwrap();

    assert!(mark.processes() >= 1);
    runtime.shutdown().await.unwrap();
    assert_eq!(mark.processes(), 0);
}

#[tokio::test]
#[ignore = "needs server-everything, and a network namespace"]
async fn server_everything_works_over_http_and_after_a_restart() {
    let interfaces = std::fs::read_to_string("/proc/net/route").unwrap().lines().count();
    assert!(interfaces <= 1, "this server listens on every interface, so run it in a network namespace of its own");
    let start = async || {
        let mut command = tokio::process::Command::new(installed("node_modules/.bin/mcp-server-everything"));
        command.arg("streamableHttp").env("PORT", "3001").stdout(Stdio::null()).stderr(Stdio::null());
        let server = command.kill_on_drop(true).spawn().unwrap();
        eventually(async || TcpStream::connect("127.0.0.1:3001").await.is_ok()).await;
        server
    };
    let mut server = start().await;
    let tools = McpClient::http("all", "http://127.0.0.1:3001/mcp").connect().await.unwrap();
    let runtime = Runtime::builder().tool(tools).in_memory().unwrap();
    use_everything(&runtime).await;

    server.kill().await.unwrap();
    let _server = start().await;
    use_everything(&runtime).await;
    runtime.shutdown().await.unwrap();
}

#[tokio::test]
#[ignore = "needs server-filesystem"]
async fn server_filesystem_works_and_its_writes_can_need_approval() {
    let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let mut command = Command::new(installed("node_modules/.bin/mcp-server-filesystem"));
    let runtime = runtime_of(McpClient::stdio("files", command.arg(folder.path())).approve("write_*")).await;
    let idempotent = |name| runtime.directory().find(name).unwrap().idempotent;
    assert!(idempotent("files.read_text_file") && !idempotent("files.edit_file"));

    let path = folder.path().join("tea.txt");
    let waiting = call(&runtime, "files.write_file", json!({ "path": path, "content": "茶" })).await.unwrap_err();
    assert!(!path.exists());
    runtime.approve(waiting.request_id().unwrap()).await.unwrap();
    runtime.wait(waiting.request_id().unwrap()).await.unwrap();
    assert_eq!(call(&runtime, "files.read_text_file", json!({ "path": path })).await.unwrap()["content"], "茶");

    let error = call(&runtime, "files.read_text_file", json!({ "path": outside.path() })).await.unwrap_err();
    assert_error(&error, ErrorKind::Failed, "denied");
    runtime.shutdown().await.unwrap();
}

#[tokio::test]
#[ignore = "needs mcp-server-time"]
async fn mcp_server_time_works() {
    let runtime = runtime_of(McpClient::stdio("time", &Command::new(installed("python/bin/mcp-server-time")))).await;
    let times = json!({ "source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo" });
    let converted = call(&runtime, "time.convert_time", times).await.unwrap();
    assert!(converted.to_string().contains("T21:00:00+09:00"), "{converted}");
    let error = call(&runtime, "time.get_current_time", json!({ "timezone": "Mars/Base" })).await.unwrap_err();
    assert!(error.message().contains("Mars/Base"), "{error}");
    runtime.shutdown().await.unwrap();
}

#[tokio::test]
#[ignore = "needs mcp-server-time"]
async fn a_server_that_starts_later_than_the_probe_waits_is_still_reached() {
    let mut slow = Command::new("sh");
    slow.args(["-c", r#"sleep 10; exec "$0""#]).arg(installed("python/bin/mcp-server-time"));
    let runtime = runtime_of(McpClient::stdio("time", &slow)).await;
    call(&runtime, "time.get_current_time", json!({ "timezone": "UTC" })).await.unwrap();
    runtime.shutdown().await.unwrap();
}

#[tokio::test]
#[ignore = "needs the official Python client"]
async fn the_official_python_client_uses_the_server_over_both_transports() {
    let mut server = tokio::process::Command::new(COUNTERPART);
    let mut server = server.args(["http", "s3cret"]).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let url = BufReader::new(server.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();

    let mut client = tokio::process::Command::new(installed("python/bin/python"));
    client.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/client.py")).args([COUNTERPART, &url, "s3cret"]);
    assert!(client.status().await.unwrap().success());
}
