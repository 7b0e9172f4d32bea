//! A `Context` with no runtime behind it, to call one handler directly.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use serde_json::Value;

use crate::address::Named;
use crate::content::Content;
use crate::context::{Context, Delivery, Mode, Request, Standalone};
use crate::envelope::MessageEnvelope;
use crate::error::{Error, ErrorKind, Result};
use crate::id::{Id, Name};
use crate::secret::{SecretSource, Vault};
use crate::suggest;

/// Dereferences to a [`Context`] whose calls get the replies that the test has set.
///
/// ```
/// use hermes::prelude::*;
/// use hermes::testing::TestContext;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// let ctx = TestContext::new().with_tenant("acme").reply("count_words", json!(2));
/// let words: usize = ctx.call("count_words", json!({ "text": "green tea" })).await?;
///
/// assert_eq!(words, 2);
/// assert_eq!(ctx.calls_to("count_words"), [json!({ "text": "green tea" })]);
/// # Ok(()) }
/// ```
pub struct TestContext {
    context: Context,
    exchange: Arc<Mutex<Exchange>>,
}

#[derive(Default)]
struct Exchange {
    replies: HashMap<Name, VecDeque<Result<Content>>>,
    calls: Vec<(Name, Content)>,
    secrets: Vec<(Name, SecretSource)>,
}

impl TestContext {
    /// A context in which every call fails until it is given a reply.
    pub fn new() -> Self {
        Self::around(MessageEnvelope::new("test", Value::Null), Arc::default())
    }

    /// Sets who the run is for.
    pub fn with_tenant(self, tenant: &str) -> Self {
        self.with_metadata("tenant", tenant)
    }

    /// Sets a metadata key.
    pub fn with_metadata(self, key: &str, value: impl Into<Value>) -> Self {
        let mut envelope = self.context.envelope().clone();
        envelope.metadata.insert(key, value);
        Self::around(envelope, self.exchange)
    }

    /// Sets what `ctx.secret(name)` gives.
    pub fn with_secret(self, name: &str, value: &str) -> Self {
        let value = value.to_owned();
        self.exchange
            .lock()
            .secrets
            .push((name.into(), SecretSource::provider(move || std::future::ready(Ok::<_, Error>(value.clone())))));
        Self::around(self.context.envelope().clone(), self.exchange)
    }

    /// Adds a reply for the next call to `to`. Its last reply serves all further calls.
    pub fn reply(self, to: impl Named, output: impl Into<Content>) -> Self {
        self.add(to, Ok(output.into()))
    }

    /// Adds a failure for the next call to `to`.
    pub fn fail(self, to: impl Named, error: Error) -> Self {
        self.add(to, Err(error))
    }

    /// The input of each call, start and notification to `to`, in order.
    pub fn calls_to(&self, to: impl Named) -> Vec<Content> {
        let to = plain(to.to_name());
        self.exchange.lock().calls.iter().filter(|(name, _)| *name == to).map(|(_, input)| input.clone()).collect()
    }

    fn add(self, to: impl Named, reply: Result<Content>) -> Self {
        self.exchange.lock().replies.entry(plain(to.to_name())).or_default().push_back(reply);
        self
    }

    fn around(envelope: MessageEnvelope, exchange: Arc<Mutex<Exchange>>) -> Self {
        let shared = exchange.clone();
        let vault = Arc::new(Vault::new(exchange.lock().secrets.clone()).expect("each secret has its own name"));
        let answer = Box::new(move |request| Delivery::Done(shared.lock().answer(request).map(Into::into)));
        Self { context: Context(Arc::new(Standalone { answer, vault, ..Standalone::new(envelope) })), exchange }
    }
}

/// An agent's name and the address of its `process` are the same recipient.
fn plain(name: Name) -> Name {
    name.strip_suffix(".process").map_or_else(|| name.clone(), Name::new)
}

impl Exchange {
    fn answer(&mut self, request: Request) -> Result<Content> {
        let to = plain(request.to);
        self.calls.push((to.clone(), request.content));
        let reply = self
            .replies
            .get_mut(&to)
            .and_then(|replies| if replies.len() > 1 { replies.pop_front() } else { replies.front().cloned() });
        match reply {
            Some(reply) => reply,
            None if request.mode != Mode::Call => Content::encode(&Id::generate()),
            None => {
                let message =
                    format!("the test has set no reply for `{to}`; it has for {}", suggest::list(self.replies.keys()));
                Err(Error::new(ErrorKind::UnknownRecipient, message))
            }
        }
    }
}

impl Default for TestContext {
    fn default() -> Self {
        Self::new()
    }
}

impl Deref for TestContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}
