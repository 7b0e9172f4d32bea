//! Events and notifications that fan out over Pub/Sub.

use async_trait::async_trait;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, future};
use redis::aio::PubSubStream;
use serde_json::json;

use super::handle::Redis;
use super::server::{CONNECT_TIMEOUT, Server, ride_out};
use crate::agent::Agent;
use crate::card::{AgentCard, Nature};
use crate::content::Content;
use crate::context::Context;
use crate::envelope::{MessageEnvelope, MessageType};
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;
use crate::transport::json::to_json;
use crate::transport::trace;

impl Redis {
    /// A recipient that publishes whatever it is sent on the topic `name`, and replies `{"subscribers": N}`.
    ///
    /// Only the subscribers that are connected get it. If a lost connection repeats it, its `message_id` is the same.
    pub fn topic<N: Into<Name>>(&self, name: N) -> impl Agent + use<N> {
        Topic { redis: self.clone(), name: name.into() }
    }

    /// Publishes an `event.report` from outside any run, such as a run's event, and gives how many subscribers got it.
    pub async fn publish(&self, topic: &str, content: impl Into<Content>) -> Result<u64> {
        publish(&self.server, MessageEnvelope::new(topic, content)).await
    }

    /// What is published on a topic from now on. After an outage it subscribes again.
    ///
    /// What has not been read is kept in memory, so read it promptly.
    pub async fn subscribe(&self, topic: &str) -> Result<BoxStream<'static, MessageEnvelope>> {
        let (server, channel) = (self.server.clone(), self.server.key(&["topic", topic]));
        let first = subscribe(&server, &channel).await?;
        let later = stream::unfold((server, channel), |(server, channel)| async move {
            let next = ride_out(|| subscribe(&server, &channel)).await;
            Some((
                next.inspect_err(|error| tracing::error!(%error, "a subscription has ended")).ok()?,
                (server, channel),
            ))
        });
        let read = |message: redis::Msg| {
            let envelope = serde_json::from_slice(message.get_payload_bytes());
            future::ready(envelope.inspect_err(|error| tracing::warn!(%error, "skipped what is not an envelope")).ok())
        };
        Ok(first.chain(later.flatten()).filter_map(read).boxed())
    }
}

async fn subscribe(server: &Server, channel: &str) -> Result<PubSubStream> {
    let subscribe = async {
        let mut pubsub = server.client.get_async_pubsub().await?;
        pubsub.subscribe(channel).await?;
        Ok(pubsub.into_on_message())
    };
    let subscribed = tokio::time::timeout(CONNECT_TIMEOUT, subscribe).await;
    subscribed
        .map_err(|_| Error::new(ErrorKind::Unreachable, "Redis does not answer"))?
        .map_err(|error| server.failure(error))
}

async fn publish(server: &Server, mut event: MessageEnvelope) -> Result<u64> {
    event.message_type = MessageType::EventReport;
    trace::stamp(&mut event);
    server.query(redis::cmd("PUBLISH").arg(server.key(&["topic", &event.recipient])).arg(to_json(&event))).await
}

struct Topic {
    redis: Redis,
    name: Name,
}

#[async_trait]
impl Agent for Topic {
    fn card(&self) -> AgentCard {
        let card = AgentCard::new(self.name.clone()).description("Publishes to every subscriber of its topic.");
        AgentCard { nature: Nature::Remote { idempotent: true }, ..card }
    }

    async fn process(&self, event: MessageEnvelope, _: &Context) -> Result<MessageEnvelope> {
        Ok(event.reply(json!({ "subscribers": publish(&self.redis.server, event.clone()).await? })))
    }
}
