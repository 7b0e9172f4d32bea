//! Agents and tools that do what a test tells them to, and remember what they were asked.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::json;

use crate::agent::Agent;
use crate::card::{AgentCard, ToolCard};
use crate::content::Content;
use crate::context::Context;
use crate::envelope::MessageEnvelope;
use crate::error::{Error, Result};
use crate::id::Name;
use crate::policy::Policy;
use crate::tool::Tool;

/// A recipient that follows a script: one entry for each attempt, and the last from then on.
///
/// With no script it echoes its input. Clones share the script and the requests, so keep one to assert on.
#[derive(Clone)]
pub struct Scripted<Card> {
    card: Card,
    takes: Duration,
    shared: Arc<Mutex<Script>>,
}

/// An agent that follows a script.
pub type ScriptedAgent = Scripted<AgentCard>;

/// A tool that follows a script, and takes any arguments.
pub type ScriptedTool = Scripted<ToolCard>;

#[derive(Default)]
struct Script {
    entries: VecDeque<Entry>,
    requests: Vec<MessageEnvelope>,
}

type Entry = Option<Arc<dyn Fn(&Content) -> Result<Content> + Send + Sync>>;

impl<Card> Scripted<Card> {
    /// One with a card of your own.
    pub fn with_card(card: Card) -> Self {
        Self { card, takes: Duration::ZERO, shared: Arc::default() }
    }

    /// Adds an attempt that succeeds.
    pub fn reply(self, output: impl Into<Content>) -> Self {
        let output = output.into();
        self.reply_with(move |_| Ok(output.clone()))
    }

    /// Adds an attempt that fails.
    pub fn fail(self, error: Error) -> Self {
        self.reply_with(move |_| Err::<Content, _>(error.clone()))
    }

    /// Adds an attempt whose result is computed from its input.
    pub fn reply_with<T: Into<Content>>(self, reply: impl Fn(&Content) -> Result<T> + Send + Sync + 'static) -> Self {
        self.shared.lock().entries.push_back(Some(Arc::new(move |input| reply(input).map(T::into))));
        self
    }

    /// Adds an attempt that never ends.
    pub fn hang(self) -> Self {
        self.shared.lock().entries.push_back(None);
        self
    }

    /// Makes every attempt take this long on tokio's clock.
    pub fn takes(self, takes: Duration) -> Self {
        Self { takes, ..self }
    }

    /// How many attempts have begun.
    pub fn calls(&self) -> usize {
        self.shared.lock().requests.len()
    }

    /// The request of each attempt, in order.
    pub fn requests(&self) -> Vec<MessageEnvelope> {
        self.shared.lock().requests.clone()
    }

    async fn attempt(&self, request: MessageEnvelope) -> Result<Content> {
        let input = request.content.clone();
        let entry = {
            let mut script = self.shared.lock();
            script.requests.push(request);
            if script.entries.len() > 1 { script.entries.pop_front() } else { script.entries.front().cloned() }
        };
        if !self.takes.is_zero() {
            tokio::time::sleep(self.takes).await;
        }
        match entry {
            None => Ok(input),
            Some(Some(reply)) => reply(&input),
            Some(None) => std::future::pending().await,
        }
    }
}

impl ScriptedAgent {
    /// An agent with an empty script.
    pub fn new(name: impl Into<Name>) -> Self {
        Self::with_card(AgentCard::new(name))
    }
}

impl ScriptedTool {
    /// A tool with an empty script. It is not idempotent.
    pub fn new(name: impl Into<Name>) -> Self {
        Self::with_card(ToolCard::new(name, "A scripted tool.", json!({ "type": "object" })))
    }

    /// Says that the tool is safe to repeat.
    pub fn idempotent(self) -> Self {
        Self { card: self.card.idempotent(), ..self }
    }

    /// Sets the tool's own timeout, retries and concurrency limit.
    pub fn policy(self, policy: Policy) -> Self {
        Self { card: self.card.policy(policy), ..self }
    }
}

#[async_trait]
impl Agent for ScriptedAgent {
    fn card(&self) -> AgentCard {
        self.card.clone()
    }

    async fn process(&self, envelope: MessageEnvelope, _: &Context) -> Result<MessageEnvelope> {
        Ok(envelope.reply(self.attempt(envelope.clone()).await?))
    }
}

#[async_trait]
impl Tool for ScriptedTool {
    fn card(&self) -> ToolCard {
        self.card.clone()
    }

    async fn call(&self, arguments: Content, ctx: &Context) -> Result<Content> {
        self.attempt(MessageEnvelope { content: arguments, ..ctx.envelope().clone() }).await
    }
}
