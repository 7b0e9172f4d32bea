//! The trait that a language model is reached through.

use std::sync::Arc;

use async_trait::async_trait;

use crate::chat::{ChatRequest, ChatResponse, Delta, Embeddings};
use crate::error::{Error, ErrorKind, Result};

/// The cap on a reply when neither the request nor the model sets one.
pub const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 4_096;

/// Takes the pieces of a reply as they arrive. It must not block.
pub type DeltaSink<'a> = &'a (dyn Fn(Delta<'_>) + Sync);

/// A language model.
///
/// An implementation makes one attempt and says what went wrong: retries, timeouts, limits and budgets are the
/// Router's. It tries again after [`Transient`](ErrorKind::Transient), [`RateLimited`](ErrorKind::RateLimited),
/// [`Unreachable`](ErrorKind::Unreachable) and [`ConnectionLost`](ErrorKind::ConnectionLost), and an agent compacts
/// its conversation after [`ContextLength`](ErrorKind::ContextLength).
///
/// Send each tool result through [`fence`](crate::chat::fence).
#[async_trait]
pub trait Model: Send + Sync + 'static {
    /// The provider's name for the model, such as `gpt-4o-mini`.
    fn name(&self) -> &str;

    /// Whose API it speaks, as telemetry names that: `openai`, say.
    fn provider(&self) -> &str {
        "custom"
    }

    /// Gives the whole reply to `request`, or an error: never a part. If `deltas` is given, it gets each piece as it comes.
    ///
    /// Dropping the future abandons the request.
    async fn chat(&self, request: &ChatRequest, deltas: Option<DeltaSink<'_>>) -> Result<ChatResponse>;

    /// The most tokens that a reply to `request` can take, reasoning included. Budgets reserve this many.
    fn output_cap(&self, request: &ChatRequest) -> u32 {
        request.max_output_tokens.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS)
    }

    /// Gives a vector for each text.
    async fn embed(&self, _texts: &[String]) -> Result<Embeddings> {
        Err(Error::new(
            ErrorKind::Config,
            format!("`{}` does not support embeddings: use a model that does", self.name()),
        ))
    }
}

#[async_trait]
impl<M: Model + ?Sized> Model for Arc<M> {
    fn name(&self) -> &str {
        M::name(self)
    }

    fn provider(&self) -> &str {
        M::provider(self)
    }

    async fn chat(&self, request: &ChatRequest, deltas: Option<DeltaSink<'_>>) -> Result<ChatResponse> {
        M::chat(self, request, deltas).await
    }

    fn output_cap(&self, request: &ChatRequest) -> u32 {
        M::output_cap(self, request)
    }

    async fn embed(&self, texts: &[String]) -> Result<Embeddings> {
        M::embed(self, texts).await
    }
}
