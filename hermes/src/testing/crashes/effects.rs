//! What really happened in one trial, whatever its journal says.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::RwLock;

use crate::agent::Agent;
use crate::card::{AgentCard, Directory, Nature, ToolCard};
use crate::content::Content;
use crate::context::Context;
use crate::envelope::MessageEnvelope;
use crate::error::Result;
use crate::id::{Id, Name};
use crate::journal::Answer;
use crate::router::Registration;
use crate::tool::Tool;

/// An effect that waits on a call of its own never ends once the store is gone.
const PATIENCE: Duration = Duration::from_secs(5);

/// The effects of one trial of a [`CrashTest`](super::CrashTest). Clones share them.
///
/// Tools and remote agents that are not idempotent are watched without being told to.
#[derive(Clone, Default)]
pub struct Effects(Arc<Shared>);

#[derive(Default)]
struct Shared {
    done: Mutex<Vec<(Name, Content)>>,
    /// How each watched call last ended, by its id.
    endings: Mutex<HashMap<Id, Result<Content>>>,
    /// Each watched call holds this for reading while it is under way.
    under_way: RwLock<()>,
}

impl Effects {
    /// Says that something was done which hermes cannot see, as in an agent or in a tool marked idempotent.
    pub fn note(&self, name: impl Into<Name>, detail: impl Into<Content>) {
        self.0.done.lock().push((name.into(), detail.into()));
    }

    pub(super) fn done(&self) -> Vec<(Name, Content)> {
        self.0.done.lock().clone()
    }

    /// What someone who looked at the outside world would say of a call in doubt.
    pub(super) fn truth_about(&self, call: &Id) -> Answer {
        match self.0.endings.lock().get(call) {
            Some(Ok(output)) => Answer::Use(output.clone()),
            Some(Err(error)) if !error.is_retryable() => Answer::fail(error.message()),
            _ => Answer::Repeat,
        }
    }

    /// Waits for the effects under way, so that the truth about each is known.
    pub(super) async fn settle(&self) {
        _ = tokio::time::timeout(PATIENCE, self.0.under_way.write()).await;
    }

    pub(super) fn watch(&self, recipient: &mut Registration) {
        match recipient {
            Registration::Tool(tool, card) if !card.idempotent => *tool = Arc::new(Watched(tool.clone(), self.clone())),
            Registration::Agent(agent, card) if card.nature == (Nature::Remote { idempotent: false }) => {
                *agent = Arc::new(Watched(agent.clone(), self.clone()));
            }
            _ => {}
        }
    }

    async fn see<T>(
        &self,
        ctx: &Context,
        call: impl Future<Output = Result<T>>,
        output: fn(&T) -> Result<Content>,
    ) -> Result<T> {
        let _under_way = self.0.under_way.read().await;
        let result = call.await;
        let ending = result.as_ref().map_err(Clone::clone).and_then(output);
        if ending.is_ok() {
            self.note(ctx.envelope().recipient.clone(), ctx.envelope().content.clone());
        }
        self.0.endings.lock().insert(ctx.message_id().clone(), ending);
        result
    }
}

impl fmt::Debug for Effects {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.done()).finish()
    }
}

struct Watched<T: ?Sized>(Arc<T>, Effects);

#[async_trait]
impl Tool for Watched<dyn Tool> {
    fn card(&self) -> ToolCard {
        self.0.card()
    }

    async fn call(&self, arguments: Content, ctx: &Context) -> Result<Content> {
        self.1.see(ctx, self.0.call(arguments, ctx), |output| Ok(output.clone())).await
    }

    fn needs_approval(&self, arguments: &Content) -> Result<bool> {
        self.0.needs_approval(arguments)
    }
}

#[async_trait]
impl Agent for Watched<dyn Agent> {
    fn card(&self) -> AgentCard {
        self.0.card()
    }

    async fn process(&self, envelope: MessageEnvelope, ctx: &Context) -> Result<MessageEnvelope> {
        self.1.see(ctx, self.0.process(envelope, ctx), |reply| Ok(reply.clone().into_reply()?.content)).await
    }

    fn bind(&self, directory: &Directory) -> Result<Option<Arc<dyn Agent>>> {
        Ok(self.0.bind(directory)?.map(|bound| Arc::new(Watched(bound, self.1.clone())) as _))
    }
}
