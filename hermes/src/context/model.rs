//! Calls to a model from a handler.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::json;

use super::scope::{Chat, Request, Scope};
use crate::card::model_address;
use crate::chat::{ChatRequest, ChatResponse, Embeddings};
use crate::content::Content;
use crate::error::{ErrorKind, Result};
use crate::id::Name;
use crate::policy::{CallOptions, call_options};

/// A model, as a handler reaches it. Its calls are limited, budgeted, retried and recorded like any other.
#[derive(Clone)]
pub struct ModelHandle {
    scope: Arc<dyn Scope>,
    address: Name,
}

impl ModelHandle {
    pub(super) fn new(scope: Arc<dyn Scope>, name: &str) -> Self {
        Self { scope, address: model_address(name) }
    }

    /// Gives the model's reply, or its fallback's if the model is unavailable.
    pub fn chat(&self, request: ChatRequest) -> ChatCall {
        ChatCall { unsent: Some((self.clone(), request)), leaving: None, options: None, running: None }
    }

    /// Gives a vector for each text. No fallback is asked, since two models' vectors do not compare.
    pub async fn embed(&self, texts: impl IntoIterator<Item = impl Into<String>>) -> Result<Embeddings> {
        let texts: Vec<String> = texts.into_iter().map(Into::into).collect();
        let request = Request::new(self.address.clone(), json!({ "embed": texts }).into());
        self.scope.clone().call(request).finish().await?.content.decode()
    }

    async fn ask(
        mut self,
        request: ChatRequest,
        leaving: Option<u64>,
        options: Option<Box<CallOptions>>,
    ) -> Result<ChatResponse> {
        let summary: Content = request.summary();
        let mut request = Some(request);
        loop {
            let fallback = self.scope.directory().find(&self.address).ok().and_then(|model| model.fallback.clone());
            let whole = if fallback.is_some() { request.clone() } else { request.take() };
            let chat = whole.map(|request| Box::new(Chat { request, leaving }));
            let call = Request { chat, options: options.clone(), ..Request::new(self.address, summary.clone()) };
            match (self.scope.clone().call(call).finish().await, fallback) {
                (Err(error), Some(fallback)) if is_unavailable(error.kind()) => self.address = fallback,
                (reply, _) => return reply?.content.decode(),
            }
        }
    }
}

fn is_unavailable(kind: ErrorKind) -> bool {
    use ErrorKind::*;

    matches!(kind, Transient | RateLimited | Unreachable | ConnectionLost | Timeout)
}

/// One request to a model. Options chain on before it is first polled, and dropping it abandons the request.
#[must_use = "a call does nothing until it is awaited"]
pub struct ChatCall {
    unsent: Option<(ModelHandle, ChatRequest)>,
    leaving: Option<u64>,
    options: Option<Box<CallOptions>>,
    running: Option<BoxFuture<'static, Result<ChatResponse>>>,
}

impl ChatCall {
    /// Refuses the call unless the budgets would keep room for one more, with this many input tokens.
    pub(crate) fn leaving(self, tokens: u64) -> Self {
        Self { leaving: Some(tokens), ..self }
    }

    pub(super) fn with_options(self, options: Option<Box<CallOptions>>) -> Self {
        Self { options, ..self }
    }

    fn options(&mut self) -> &mut CallOptions {
        self.options.get_or_insert_default()
    }

    call_options!();
}

impl Future for ChatCall {
    type Output = Result<ChatResponse>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context) -> Poll<Self::Output> {
        if let Some((model, request)) = self.unsent.take() {
            self.running = Some(model.ask(request, self.leaving, self.options.take()).boxed());
        }
        self.running.as_mut().map_or(Poll::Pending, |running| running.poll_unpin(cx))
    }
}
