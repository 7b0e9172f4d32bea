//! Two runtimes with a transport between them.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::watch;

use crate::agent::Agent;
use crate::card::{ActionCard, AgentCard};
use crate::context::Context;
use crate::envelope::MessageEnvelope;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::policy::RetryPolicy;
use crate::runtime::Runtime;
use crate::transport::{RemoteAgent, Transport};

/// What [`check_transport`](super::check_transport) asks to have served and called.
#[derive(Debug)]
#[non_exhaustive]
pub struct Subject {
    /// The runtime to serve.
    pub runtime: Runtime,
    /// What to expose of it.
    pub exposed: Vec<String>,
    /// The recipient to call.
    pub name: &'static str,
    /// The sender that the server is to take the caller for.
    pub sender: &'static str,
    /// The only tenants that the sender may act for.
    pub tenants: &'static [&'static str],
}

pub(super) struct Fixture<T> {
    pub agent: RemoteAgent<T>,
    pub server: Runtime,
    probe: Probe,
}

/// An agent whose actions the checks can watch and hold.
#[derive(Clone, Default)]
struct Probe {
    requests: Arc<watch::Sender<Vec<MessageEnvelope>>>,
    released: Arc<watch::Sender<bool>>,
}

#[async_trait]
impl Agent for Probe {
    fn card(&self) -> AgentCard {
        let actions = ["echo", "fail", "hold", "ask", "private"].map(|name| ActionCard::new::<Value, Value>(name, ""));
        actions
            .into_iter()
            .fold(AgentCard::new("probe"), AgentCard::action)
            .action(ActionCard::new::<u8, String>("typed", ""))
    }

    async fn process(&self, request: MessageEnvelope, ctx: &Context) -> Result<MessageEnvelope> {
        self.requests.send_modify(|requests| requests.push(request.clone()));
        match request.action.as_deref() {
            Some("fail") => return Err(Error::new(request.content.decode()?, "as asked")),
            Some("hold") => _ = self.released.subscribe().wait_for(|released| *released).await,
            Some("ask") => return Ok(request.reply(Value::from(ctx.approve("may I?").await?.approved))),
            _ => {}
        }
        let mut reply = request.reply(request.content.clone());
        reply.metadata.insert("answered_by", "probe");
        Ok(reply)
    }
}

/// An agent that never ends, within a timeout of its own.
struct Hasty;

#[async_trait]
impl Agent for Hasty {
    fn card(&self) -> AgentCard {
        AgentCard::new("probe.hasty").timeout(Duration::from_millis(20))
    }

    async fn process(&self, _: MessageEnvelope, _: &Context) -> Result<MessageEnvelope> {
        std::future::pending().await
    }
}

impl<T: Transport> Fixture<T> {
    pub async fn new(connect: &mut impl AsyncFnMut(Subject) -> RemoteAgent<T>) -> Self {
        let probe = Probe::default();
        let builder = Runtime::builder().agent(probe.clone()).agent(Hasty).retry(RetryPolicy::none());
        let server = builder.in_memory().expect("the cards are sound");
        let exposed = ["echo", "fail", "hold", "ask", "typed", "hasty"].map(|action| format!("probe.{action}")).into();
        let (runtime, tenants) = (server.clone(), &["acme", "bolt"]);
        let agent = connect(Subject { runtime, exposed, name: "probe", sender: "suite", tenants }).await;
        Self { agent: agent.idempotent(true), server, probe }
    }

    /// A new caller, which knows nothing of the earlier ones, so a run's id that it uses again is a repeat.
    pub fn caller(&self) -> Runtime {
        let retry = RetryPolicy::retries(2).delay(Duration::from_millis(1));
        Runtime::builder().agent(self.agent.clone()).retry(retry).in_memory().expect("the card is sound")
    }

    pub fn requests(&self) -> Vec<MessageEnvelope> {
        self.probe.requests.borrow().clone()
    }

    /// Waits for the first request, and gives the id of its run on the server.
    pub async fn arrival(&self) -> Id {
        _ = self.probe.requests.subscribe().wait_for(|requests| !requests.is_empty()).await;
        self.requests().remove(0).request_id
    }

    pub fn release(&self) {
        self.probe.released.send_replace(true);
    }
}
