//! The agents that every runtime has, through which a flow's steps wait.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::Agent;
use crate::card::AgentCard;
use crate::card::{APPROVER, EVENT, SLEEP};
use crate::content::Content;
use crate::context::{Context, Waiting};
use crate::envelope::MessageEnvelope;
use crate::error::Result;
use crate::journal::Decision;
use crate::time::duration;

pub(super) fn builtins() -> [Arc<dyn Agent>; 3] {
    [Arc::new(Approver), Arc::new(Sleeper), Arc::new(Listener)]
}

/// A step's timeout bounds its wait.
fn within<T>(waiting: Waiting<T>, ctx: &Context) -> Waiting<T> {
    ctx.metadata().timeout().into_iter().fold(waiting, Waiting::timeout)
}

struct Approver;

#[async_trait]
impl Agent for Approver {
    fn card(&self) -> AgentCard {
        AgentCard::new(APPROVER)
            .description("Asks a person to approve its input. Any action is its label.")
            .output::<Decision>()
    }

    async fn process(&self, envelope: MessageEnvelope, ctx: &Context) -> Result<MessageEnvelope> {
        let label = envelope.action.clone().unwrap_or_else(|| APPROVER.into());
        let editable = envelope.metadata["editable"] == true;
        let decision =
            within(Waiting::approval(ctx.0.clone(), label, Ok(envelope.content.clone()), editable), ctx).await?;
        Ok(envelope.reply(Content::encode(&decision)?))
    }
}

struct Sleeper;

#[derive(Deserialize, JsonSchema)]
struct Sleep {
    /// Seconds, or text such as `20m`.
    #[serde(with = "duration")]
    #[schemars(with = "serde_json::Value")]
    duration: Duration,
}

#[async_trait]
impl Agent for Sleeper {
    fn card(&self) -> AgentCard {
        AgentCard::new(SLEEP).description("Waits for a time, through restarts.").input::<Sleep>().output::<()>()
    }

    async fn process(&self, envelope: MessageEnvelope, ctx: &Context) -> Result<MessageEnvelope> {
        ctx.sleep(envelope.content.decode::<Sleep>()?.duration).await?;
        Ok(envelope.reply(Content::default()))
    }
}

struct Listener;

#[derive(Deserialize, JsonSchema)]
struct Listen {
    /// The event's name.
    name: String,
}

#[async_trait]
impl Agent for Listener {
    fn card(&self) -> AgentCard {
        AgentCard::new(EVENT).description("Waits for an outside event, and gives its content.").input::<Listen>()
    }

    async fn process(&self, envelope: MessageEnvelope, ctx: &Context) -> Result<MessageEnvelope> {
        let event: Content = within(ctx.event(&envelope.content.decode::<Listen>()?.name), ctx).await?;
        Ok(envelope.reply(event))
    }
}
