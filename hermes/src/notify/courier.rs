//! The agent that posts a notice. It makes one attempt, and the Router repeats it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, Url, redirect};
use serde_json::Value;

use super::message::Format;
use crate::agent::Agent;
use crate::card::{AgentCard, Directory};
use crate::content::Content;
use crate::context::Context;
use crate::envelope::MessageEnvelope;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Notice, brief};
use crate::policy::RetryPolicy;
use crate::run::NOTIFIER;

const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);
const LONGEST_REPLY: usize = 4096;

pub(super) struct Courier {
    /// A mistake in the settings is reported when the runtime is built.
    webhook: Result<Webhook>,
    retry: RetryPolicy,
}

struct Webhook {
    client: Client,
    url: Url,
    format: Format,
    dashboard: Option<Url>,
}

impl Courier {
    pub fn new(url: &str, format: Format, dashboard: Option<&str>, retry: RetryPolicy) -> Self {
        Self { webhook: Webhook::new(url, format, dashboard), retry }
    }
}

#[async_trait]
impl Agent for Courier {
    fn card(&self) -> AgentCard {
        // One at a time, since chat services take only a few messages a second.
        let card = AgentCard::new(NOTIFIER).sender(NOTIFIER).retry(self.retry).concurrency(1);
        card.description("Delivers hermes's own notices to a chat webhook.")
    }

    fn bind(&self, _: &Directory) -> Result<Option<Arc<dyn Agent>>> {
        self.webhook.as_ref().map(|_| None).map_err(Error::clone)
    }

    async fn process(&self, envelope: MessageEnvelope, _: &Context) -> Result<MessageEnvelope> {
        self.webhook.as_ref().map_err(Error::clone)?.post(&envelope.content.decode()?).await?;
        Ok(envelope.reply(Content::default()))
    }
}

impl Webhook {
    fn new(url: &str, format: Format, dashboard: Option<&str>) -> Result<Self> {
        let config = |problem: String| Error::new(ErrorKind::Config, format!("the notifier's {problem}"));
        let parse = |setting, text: &str| {
            let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            url.ok_or_else(|| config(format!("`{setting}` must be an address that starts with https:// or http://")))
        };
        let (url, mut dashboard) = (parse("url", url)?, dashboard.map(|base| parse("dashboard", base)).transpose()?);
        // An address that was copied from a browser may hold a token there.
        for base in dashboard.iter_mut() {
            base.set_fragment(None);
            base.set_query(None);
        }
        // A redirect would turn the POST into a GET, and its success would hide a lost message.
        let client = Client::builder().redirect(redirect::Policy::none()).timeout(TIMEOUT).build();
        let client = client.map_err(|error| config(format!("HTTP client cannot be made: {error}")))?;
        Ok(Self { client, url, format, dashboard })
    }

    /// Every failure is worth another attempt, since even a wrong URL may be put right by the next restart.
    async fn post(&self, notice: &Notice) -> Result<()> {
        let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json; charset=utf-8");
        let body = self.format.body(notice, self.dashboard.as_ref()).to_string();
        let sent = request.header("Idempotency-Key", notice.id.as_str()).body(body).send().await;
        let response = sent.map_err(|error| self.failure(Error::from_any(error.without_url()).message()))?;
        let pause = response.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        let (status, reply) = (response.status(), start_of(response).await);
        // Feishu refuses with status 200, and older bots call the code `StatusCode`.
        let is_taken = |reply: Value| reply.get("code").unwrap_or(&reply["StatusCode"]) == 0;
        if status.is_success() && (self.format != Format::Feishu || serde_json::from_str(&reply).is_ok_and(is_taken)) {
            return Ok(());
        }
        let pause = Duration::from_secs(pause.unwrap_or_default()).min(LONGEST_PAUSE);
        Err(self.failure(&format!("it answered {status}: {reply}")).with_retry_after(pause))
    }

    /// A reply may quote the URL in any encoding, so each word of its secret parts is blanked.
    fn failure(&self, cause: &str) -> Error {
        let url = &self.url;
        let parts = [url.username(), url.password().unwrap_or_default(), url.path(), url.query().unwrap_or_default()];
        let words = parts.into_iter().flat_map(|part| part.split(|c: char| !c.is_alphanumeric()));
        let mut words: Vec<_> = words.filter(|word| word.len() > 3).collect();
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        let cause = words.into_iter().fold(cause.to_owned(), |cause, word| cause.replace(word, "…"));
        Error::transient(format!("the webhook did not take the message: {}", brief(&cause)))
    }
}

async fn start_of(mut response: Response) -> String {
    let mut bytes = Vec::new();
    while bytes.len() < LONGEST_REPLY
        && let Ok(Some(chunk)) = response.chunk().await
    {
        bytes.extend(chunk);
    }
    String::from_utf8_lossy(&bytes).into()
}
