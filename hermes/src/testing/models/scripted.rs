//! A model that says what a test tells it to, and remembers what it was asked.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use smol_str::format_smolstr;

use crate::chat::{ChatRequest, ChatResponse, Delta, Message, ToolCall, Usage};
use crate::error::{Error, Result};
use crate::id::Name;
use crate::model_trait::{DeltaSink, Model};
use crate::tool::text::as_text;

/// A model that follows a script: one entry for each request, and the last from then on.
///
/// With no script it repeats the last message. It streams its text word by word, and reports the estimated tokens as
/// its usage. Clones share the script and the requests, so keep one to assert on.
///
/// ```
/// use hermes::prelude::*;
///
/// let model = hermes::testing::ScriptedModel::new().call("weather", json!({ "city": "Oslo" })).reply("It rains.");
/// let builder = Runtime::builder().model("default", model.clone());
/// assert_eq!(model.calls(), 0);
/// ```
#[derive(Clone, Default)]
pub struct ScriptedModel {
    usage: Option<Usage>,
    takes: Duration,
    script: Arc<Mutex<Script>>,
}

#[derive(Default)]
struct Script {
    entries: VecDeque<Entry>,
    requests: Vec<ChatRequest>,
}

type Responder = dyn Fn(&ChatRequest) -> Result<ChatResponse> + Send + Sync;

#[derive(Clone)]
enum Entry {
    Respond(Arc<Responder>),
    FailAfter(String, Error),
    Hang,
}

impl ScriptedModel {
    /// A model with an empty script.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an answer: text as it is, and any other value as JSON.
    pub fn reply(self, answer: impl Into<Value>) -> Self {
        self.respond(ChatResponse::new(Message::assistant(as_text(&answer.into()))))
    }

    /// Adds a reply that calls one tool.
    pub fn call(self, tool: impl Into<Name>, arguments: Value) -> Self {
        self.call_all([(tool, arguments)])
    }

    /// Adds a reply that calls several tools at once.
    pub fn call_all(self, calls: impl IntoIterator<Item = (impl Into<Name>, Value)>) -> Self {
        let calls: Vec<(Name, _)> = calls.into_iter().map(|(tool, arguments)| (tool.into(), arguments)).collect();
        self.respond_with(move |request| {
            let call = |(index, (tool, arguments)): (usize, &(Name, Value))| {
                ToolCall::new(
                    format_smolstr!("call_{}_{index}", request.messages.len()),
                    tool.clone(),
                    arguments.clone(),
                )
            };
            Ok(ChatResponse::new(Message::calling(calls.iter().enumerate().map(call))))
        })
    }

    /// Adds any reply.
    pub fn respond(self, response: ChatResponse) -> Self {
        self.respond_with(move |_| Ok(response.clone()))
    }

    /// Adds a reply that is computed from the request.
    pub fn respond_with(self, respond: impl Fn(&ChatRequest) -> Result<ChatResponse> + Send + Sync + 'static) -> Self {
        self.add(Entry::Respond(Arc::new(respond)))
    }

    /// Adds a request that fails.
    pub fn fail(self, error: Error) -> Self {
        self.fail_after("", error)
    }

    /// Adds a request that streams `text`, and then fails.
    pub fn fail_after(self, text: impl Into<String>, error: Error) -> Self {
        self.add(Entry::FailAfter(text.into(), error))
    }

    /// Adds a request that never ends.
    pub fn hang(self) -> Self {
        self.add(Entry::Hang)
    }

    /// Sets the usage of every reply that states none.
    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        Self { usage: Some(Usage::new(input_tokens, output_tokens)), ..self }
    }

    /// Makes every request take this long on tokio's clock.
    pub fn takes(self, takes: Duration) -> Self {
        Self { takes, ..self }
    }

    /// How many requests have begun.
    pub fn calls(&self) -> usize {
        self.script.lock().requests.len()
    }

    /// Each request, in order.
    pub fn requests(&self) -> Vec<ChatRequest> {
        self.script.lock().requests.clone()
    }

    fn add(self, entry: Entry) -> Self {
        self.script.lock().entries.push_back(entry);
        self
    }
}

impl fmt::Debug for ScriptedModel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ScriptedModel").field("calls", &self.calls()).finish_non_exhaustive()
    }
}

#[async_trait]
impl Model for ScriptedModel {
    fn name(&self) -> &str {
        "scripted"
    }

    async fn chat(&self, request: &ChatRequest, deltas: Option<DeltaSink<'_>>) -> Result<ChatResponse> {
        let entry = {
            let Script { entries, requests } = &mut *self.script.lock();
            requests.push(request.clone());
            if entries.len() > 1 { entries.pop_front() } else { entries.front().cloned() }
        };
        if !self.takes.is_zero() {
            tokio::time::sleep(self.takes).await;
        }
        let stream = |text: &str| {
            deltas.into_iter().for_each(|sink| text.split_inclusive(' ').map(Delta::Text).for_each(sink));
        };
        let mut response = match entry {
            None => ChatResponse::new(Message::assistant(request.messages.last().map_or("", Message::text))),
            Some(Entry::Respond(respond)) => respond(request)?,
            Some(Entry::FailAfter(text, error)) => {
                stream(&text);
                return Err(error);
            }
            Some(Entry::Hang) => std::future::pending().await,
        };
        stream(response.text());
        let written = response.message.estimated_tokens().min(self.output_cap(request).into());
        response.usage.get_or_insert(self.usage.unwrap_or(Usage::new(request.estimated_tokens(), written)));
        Ok(response)
    }
}
