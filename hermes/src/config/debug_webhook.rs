//! Mirrors every envelope to a URL, on the side of the runs.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Url, redirect};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::envelope::MessageEnvelope;
use crate::error::{Error, ErrorKind, Result};
use crate::router::Hook;

const QUEUE_BYTES: u32 = 32 << 20;
/// What an envelope counts as, beside its content.
const ENVELOPE_BYTES: usize = 4 << 10;
const TIMEOUT: Duration = Duration::from_secs(5);

type Queued = (MessageEnvelope, OwnedSemaphorePermit);

/// A [`Hook`] that posts each request and reply to a URL as JSON, in order.
///
/// It never slows or fails a run. Up to 32 MiB of envelopes wait their turn; one that does not fit, or that the
/// receiver does not take, is dropped and counted. Clones share their queue.
#[derive(Clone)]
pub struct DebugWebhook {
    receiver: Arc<Receiver>,
    room: Arc<Semaphore>,
    queue: Arc<OnceLock<mpsc::UnboundedSender<Queued>>>,
}

struct Receiver {
    client: Client,
    url: Url,
    dropped: AtomicU64,
}

impl DebugWebhook {
    /// Mirrors to `url`, which no error or log repeats.
    pub fn new(url: impl AsRef<str>) -> Result<Self> {
        let url = http_url(url.as_ref())?;
        let client = Client::builder().redirect(redirect::Policy::none()).no_proxy().timeout(TIMEOUT).build();
        let client = client.map_err(|error| Error::new(ErrorKind::Config, error))?;
        let receiver = Arc::new(Receiver { client, url, dropped: AtomicU64::new(0) });
        Ok(Self { receiver, room: Arc::new(Semaphore::new(QUEUE_BYTES as usize)), queue: Arc::default() })
    }

    /// How many envelopes did not reach the receiver.
    pub fn dropped(&self) -> u64 {
        self.receiver.dropped.load(Relaxed)
    }

    /// Waits until the queue is empty. Call it once the runs have ended, since meanwhile it takes no more.
    pub async fn flush(&self) {
        _ = self.room.acquire_many(QUEUE_BYTES).await;
    }

    fn mirror(&self, envelope: &MessageEnvelope) -> Result<()> {
        let bytes = u32::try_from(ENVELOPE_BYTES + envelope.content.size()).unwrap_or(u32::MAX);
        match self.room.clone().try_acquire_many_owned(bytes) {
            Ok(permit) => _ = self.queue.get_or_init(|| self.receiver.clone().start()).send((envelope.clone(), permit)),
            Err(_) => self.receiver.drop_one(&"its queue is full"),
        }
        Ok(())
    }
}

impl Receiver {
    fn start(self: Arc<Self>) -> mpsc::UnboundedSender<Queued> {
        let (sender, mut queue) = mpsc::unbounded_channel::<Queued>();
        tokio::spawn(async move {
            while let Some((envelope, _room)) = queue.recv().await {
                if let Err(error) = self.post(&envelope).await {
                    self.drop_one(&error);
                }
            }
        });
        sender
    }

    async fn post(&self, envelope: &MessageEnvelope) -> Result<()> {
        let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        let response = request.body(serde_json::to_vec(envelope)?).send().await;
        response.and_then(|it| it.error_for_status()).map(drop).map_err(|error| Error::from_any(error.without_url()))
    }

    /// Warns ever more rarely, so that a receiver which is down does not flood the log.
    fn drop_one(&self, why: &impl std::fmt::Display) {
        let dropped = self.dropped.fetch_add(1, Relaxed) + 1;
        if dropped == 10u64.pow(dropped.ilog10()) {
            tracing::warn!(dropped, %why, "the debug webhook dropped an envelope");
        }
    }
}

#[async_trait]
impl Hook for DebugWebhook {
    async fn request(&self, request: &mut MessageEnvelope) -> Result<()> {
        self.mirror(request)
    }

    async fn reply(&self, _: &MessageEnvelope, reply: &mut MessageEnvelope) -> Result<()> {
        self.mirror(reply)
    }
}

/// The error does not quote the text, which may hold a password.
pub(crate) fn http_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::new(ErrorKind::Config, "this is not a URL that starts with `http://` or `https://`"))
}
