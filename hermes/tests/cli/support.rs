//! A scratch project, the command run in it, and a loopback server for it to talk to.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::{HeaderMap, Uri};
use serde_json::Value;
use tempfile::TempDir;

/// A flow that waits for approval of its input, and then gives what was approved.
pub const REVIEW: &str = "flow:
  id: review
  steps:
    - { id: ask, agent: human_approver, action: publish }
    - { id: publish, agent: greeter, inputs: '{{ ask.output.content }}' }
  output: ask.output.content
";

pub struct Project(TempDir);

pub struct Ended {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A process that is killed when this is dropped.
pub struct Running {
    pub child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Project {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// What `init` makes, and the flow `review`.
    pub fn new() -> Self {
        let project = Self::empty();
        project.run(&["init"]).expect(0);
        project.with("flows/review.yaml", REVIEW)
    }

    pub fn with(self, path: &str, text: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
        self
    }

    /// Adds to `hermes.yaml`.
    pub fn configured(self, more: &str) -> Self {
        let text = fs::read_to_string(self.path("hermes.yaml")).unwrap();
        self.with("hermes.yaml", text + more)
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    /// With no variable of the developer's own.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hermes"));
        command.args(arguments).current_dir(&self.0).env_clear().stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ended {
        Ended::of(&mut self.command(arguments))
    }

    /// Runs with `--json`, and expects the exit status `code`.
    #[track_caller]
    pub fn json(&self, arguments: &[&str], code: i32) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat()).expect(code).stdout).unwrap()
    }
}

impl Ended {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    /// Expects exit status 2, with each of `parts` on standard error.
    #[track_caller]
    pub fn refused(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.stderr.contains(part), "no `{part}` in:\n{}", self.stderr);
        }
        self.expect(2)
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        Self { stdout: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// Empty once the process has ended.
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn code(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// Keeps each request, and gives every one the same JSON reply, or none.
pub struct Server {
    pub url: String,
    pub requests: mpsc::Receiver<Request>,
    _executor: tokio::runtime::Runtime,
}

impl Server {
    pub fn replying(reply: Option<&'static str>) -> Self {
        let executor = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = executor.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, (sender, requests)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
        let handler = move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
            _ = sender.send(Request { path: uri.path().into(), headers, body });
            let Some(reply) = reply else { return std::future::pending().await };
            ([("content-type", "application/json")], reply)
        };
        executor.spawn(hermes::serve::listen(listener, axum::Router::new().fallback(handler), std::future::pending()));
        Self { url, requests, _executor: executor }
    }

    /// The next request. The time limit only keeps a test that has failed from hanging.
    #[track_caller]
    pub fn next(&self) -> Request {
        self.requests.recv_timeout(Duration::from_secs(60)).expect("a request comes")
    }

    /// The `routing` section that makes this the agent `remote`.
    pub fn as_agent(&self, more: &str) -> String {
        format!("routing:\n  agent_map:\n    remote: {{ type: http, endpoint: \"{}\", {more} }}\n", self.url)
    }
}
