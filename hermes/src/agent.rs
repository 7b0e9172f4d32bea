//! The trait beneath `#[agent]`.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;

use crate::card::{AgentCard, Directory};
use crate::content::Content;
use crate::context::Context;
use crate::envelope::MessageEnvelope;
use crate::error::Result;
use crate::tool::Tool;

/// Answers envelopes. One value serves every run at once, so it takes `&self`.
///
/// `process` runs at least once: after a crash, a wait or a retry it runs again from its top, and each
/// call that had finished returns its record. So effects belong in tools, and a clock or a random value in
/// [`Context::record`].
#[async_trait]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an agent",
    note = "put `#[agent]` on an `impl {Self}` block that has an `async fn process`, or implement `Agent`"
)]
pub trait Agent: Send + Sync + 'static {
    /// The agent's name, abilities and permissions.
    fn card(&self) -> AgentCard;

    /// Handles one request, and gives its reply.
    async fn process(&self, envelope: MessageEnvelope, ctx: &Context) -> Result<MessageEnvelope>;

    /// As `process`, for an agent whose reply is only content. It spares the Router two envelopes for each call.
    #[doc(hidden)]
    fn output<'a>(
        &'a self,
        _request: &'a MessageEnvelope,
        _ctx: &'a Context,
    ) -> Option<BoxFuture<'a, Result<Content>>> {
        None
    }

    /// Tools to register along with the agent. Its card must still list them.
    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        Vec::new()
    }

    /// Called once, when a runtime is built and knows every recipient. An error stops the build.
    ///
    /// It may give an agent to be called in this one's place, which holds whatever need not be worked out each time.
    fn bind(&self, directory: &Directory) -> Result<Option<Arc<dyn Agent>>> {
        let _ = directory;
        Ok(None)
    }
}
