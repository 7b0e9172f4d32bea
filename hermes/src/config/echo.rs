//! A model that needs no key and no network, for trying a project out.

use async_trait::async_trait;

use crate::chat::{ChatRequest, ChatResponse, Delta, Message, Usage};
use crate::error::Result;
use crate::model_trait::{DeltaSink, Model};

/// Answers with the last message that it was sent.
pub(super) struct Echo;

#[async_trait]
impl Model for Echo {
    fn name(&self) -> &str {
        "echo"
    }

    async fn chat(&self, request: &ChatRequest, deltas: Option<DeltaSink<'_>>) -> Result<ChatResponse> {
        let reply = Message::assistant(request.messages.last().map_or("", Message::text));
        deltas.inspect(|take| take(Delta::Text(reply.text())));
        let usage = Usage::new(request.estimated_tokens(), reply.estimated_tokens());
        Ok(ChatResponse::new(reply).usage(usage))
    }
}
