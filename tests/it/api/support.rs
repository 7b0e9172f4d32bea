//! A real server on loopback, and a client of it.

use hermes::flow::Step;
use hermes::prelude::*;
use hermes::serve::{Api, Token};
use hermes::testing::ScriptedAgent;
use hermes::{RuntimeBuilder, journal::Change};
use reqwest::{Method, RequestBuilder};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

pub const TOKEN: &str = "test-token";

/// `echo`, and the flow `gated`, which echoes what a person approves.
pub fn builder() -> RuntimeBuilder {
    let send = Step::new("send", "echo").input_at("review.output.content");
    Runtime::builder()
        .agent(ScriptedAgent::new("echo").reply_with(|input| Ok(input.clone())))
        .flow(Flow::new("gated").then(Step::approval("review")).then(send))
}

pub struct Server {
    pub runtime: Runtime,
    pub base: String,
    pub client: reqwest::Client,
    pub stop: oneshot::Sender<()>,
    pub serving: JoinHandle<()>,
}

impl Server {
    pub async fn of(builder: RuntimeBuilder) -> Self {
        Self::with(builder.in_memory().unwrap(), |api| api).await
    }

    pub async fn with(runtime: Runtime, set_up: impl FnOnce(Api) -> Api) -> Self {
        let api = set_up(Api::new(runtime.clone()).token(Token::new(TOKEN).unwrap()));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        let (stop, stopped) = oneshot::channel();
        let serving = tokio::spawn(api.serve(listener, async { _ = stopped.await }));
        Self { runtime, base, client: client(), stop, serving }
    }

    pub fn bare(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.base))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.bare(method, path).bearer_auth(TOKEN)
    }

    pub async fn get(&self, path: &str) -> Value {
        let (status, body) = send(self.request(Method::GET, path)).await;
        assert_eq!(status, 200, "{body}");
        body
    }

    pub async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        send(self.request(Method::POST, path).json(&body)).await
    }

    /// Starts a run, and returns once it is WAITING.
    pub async fn park(&self, id: &str, recipient: &str) {
        let mut events = self.runtime.start(recipient, json!({ "n": 1 })).id(id).await.unwrap().events();
        while !matches!(events.next().await.unwrap().unwrap().change, Change::Parked { .. }) {}
    }
}

pub fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// The status, and the body as JSON or null.
pub async fn send(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

pub fn encoded(id: &str) -> String {
    id.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

#[track_caller]
pub fn assert_refused((status, body): (u16, Value), expected: u16, words: &str) {
    let message = body["error"]["message"].as_str().unwrap_or_default();
    assert!(status == expected && message.contains(words), "{status} {body}");
}

pub fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}
