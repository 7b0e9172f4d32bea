//! A chat service's end of a webhook, on a port of its own.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use hermes::Notifier;
use tokio::sync::mpsc;

use crate::runtime::support::*;

pub const SECRET: &str = "s3cr3tT0ken";

pub struct Webhook {
    pub url: String,
    posts: mpsc::UnboundedReceiver<Value>,
    server: tokio::task::JoinHandle<()>,
}

impl Webhook {
    /// Gives `replies` in turn, and then takes every message.
    pub async fn start(replies: &[(u16, &str)]) -> Self {
        let replies = replies.iter().map(|&(status, body)| (StatusCode::from_u16(status).unwrap(), body.to_owned()));
        let (replies, (sender, posts)) =
            (Arc::new(Mutex::new(VecDeque::from_iter(replies))), mpsc::unbounded_channel());
        let take = async move |headers: HeaderMap, axum::Json(mut body): axum::Json<Value>| {
            body["key"] = headers["idempotency-key"].to_str().unwrap().into();
            _ = sender.send(body);
            replies.lock().unwrap().pop_front().unwrap_or((StatusCode::OK, json!({ "code": 0 }).to_string()))
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook/{SECRET}", listener.local_addr().unwrap());
        let app = axum::Router::new().route(&format!("/hook/{SECRET}"), axum::routing::post(take));
        Self { url, posts, server: tokio::spawn(async { axum::serve(listener, app).await.unwrap() }) }
    }

    /// The next message, with its `Idempotency-Key` as `key`.
    pub async fn next(&mut self) -> Value {
        timeout(secs(60), self.posts.recv()).await.expect("a message is sent").unwrap()
    }

    /// Waits until every notice is delivered, and gives the messages that have not been taken.
    pub async fn rest(&mut self, runtime: &Runtime) -> Vec<Value> {
        for notice in runtime.runs().recipient("hermes.notifier").await.unwrap() {
            _ = runtime.wait(&notice.request_id).await;
        }
        std::iter::from_fn(|| self.posts.try_recv().ok()).collect()
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// `asker` asks for approval of its input, and `broken` fails. Delivery is retried at once.
pub fn application(notifier: Notifier) -> RuntimeBuilder {
    let asker = code("asker", |input, ctx| async move { Ok(json!(ctx.approve(input).await?.approved)) });
    let builder = Runtime::builder().agent(asker).tool(ScriptedTool::new("broken").fail(plain("out of tea")));
    builder.notifier(notifier.retry(RetryPolicy::retries(u32::MAX).delay(millis(0))))
}
