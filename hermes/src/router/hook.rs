//! The user's own code on the Router's path.

use async_trait::async_trait;

use crate::envelope::MessageEnvelope;
use crate::error::Result;

/// Inspects, changes or refuses envelopes. A closure that takes `&mut MessageEnvelope` is a request hook.
///
/// Hooks run once for a delivery, not for each attempt, and not for a call that returns its record. The
/// journal holds what they let through. An error from one fails the call, and is not retried.
#[async_trait]
pub trait Hook: Send + Sync + 'static {
    /// Sees a request before it is journaled. It may change the content, metadata, recipient and action.
    async fn request(&self, request: &mut MessageEnvelope) -> Result<()> {
        let _ = request;
        Ok(())
    }

    /// Sees a reply before it is journaled. It may change the content, metadata and error.
    async fn reply(&self, request: &MessageEnvelope, reply: &mut MessageEnvelope) -> Result<()> {
        let _ = (request, reply);
        Ok(())
    }
}

#[async_trait]
impl<F: Fn(&mut MessageEnvelope) -> Result<()> + Send + Sync + 'static> Hook for F {
    async fn request(&self, request: &mut MessageEnvelope) -> Result<()> {
        self(request)
    }
}
