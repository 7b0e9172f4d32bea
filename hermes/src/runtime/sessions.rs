//! Conversations that last over many runs.

use super::handle::Runtime;
use super::invocation::Invocation;
use crate::agents::session::{self, SESSION};
use crate::chat::Message;
use crate::error::Result;
use crate::journal::Store;
use crate::router::Host;

impl<T> Invocation<T> {
    /// Makes the run a turn of the conversation `id`, which is scoped by tenant.
    ///
    /// A model-driven agent that is not beneath another sees the earlier turns, and adds its own.
    pub fn session(self, id: impl Into<String>) -> Self {
        self.metadata(SESSION, id.into())
    }
}

impl Runtime {
    /// The conversation `id`. One that has had no turn is empty.
    pub fn session(&self, id: impl Into<String>) -> Session {
        Session { runtime: self.clone(), tenant: None, id: id.into() }
    }
}

/// A conversation that lasts over many runs.
#[derive(Clone, Debug)]
pub struct Session {
    runtime: Runtime,
    tenant: Option<String>,
    id: String,
}

impl Session {
    /// Says whose conversation is meant.
    pub fn tenant(self, tenant: impl Into<String>) -> Self {
        Self { tenant: Some(tenant.into()), ..self }
    }

    /// Every message so far, oldest first, with nothing shrunk or folded. Each tool call has a result.
    pub async fn history(&self) -> Result<Vec<Message>> {
        session::transcript(self.store().items(&self.list()?, 0..u64::MAX).await?)
    }

    /// Deletes the conversation. The journals of its runs stay, and a turn that is under way may add to it still.
    pub async fn forget(&self) -> Result<()> {
        self.store().forget(&self.list()?).await
    }

    fn list(&self) -> Result<String> {
        session::list_name(self.tenant.as_deref(), &self.id)
    }

    fn store(&self) -> &dyn Store {
        self.runtime.engine.destination().store
    }
}
