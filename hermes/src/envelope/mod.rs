//! The envelope that every call and reply travels in.

mod message_type;
mod metadata;
mod wire;

pub use message_type::MessageType;
pub use metadata::Metadata;

use crate::budget::Spending;
use crate::content::Content;
use crate::error::{Error, Result};
use crate::id::{Id, Name};
use crate::time::Timestamp;

/// A request or a reply. `C` is [`Content`], or the output type of a typed address.
///
/// As JSON, each field is also read under its alias, and a sender may leave out any of them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MessageEnvelope<C = Content> {
    /// Unique, and the same on every redelivery: the idempotency key. Alias: `msg_id`.
    pub message_id: Id,
    /// The run. Alias: `trace_id`.
    pub request_id: Id,
    /// The call's place in the call tree.
    pub span_id: Id,
    /// The place of the call that made this one.
    pub parent_span_id: Option<Id>,
    /// Who sent it.
    pub sender: Name,
    /// Who it is for.
    pub recipient: Name,
    /// Which of the recipient's actions it is for.
    pub action: Option<Name>,
    /// What it is for. Alias: `msg_type`.
    pub message_type: MessageType,
    /// The input or the output. Alias: `payload`.
    pub content: C,
    /// Why the request failed. It is written in place of `content`.
    pub error: Option<Error>,
    /// Alias: `context`. A top-level `priority` or `scene` is read into it.
    pub metadata: Metadata,
    /// When it was made.
    pub created_at: Timestamp,
}

impl MessageEnvelope {
    /// The sender of what the application sends from outside any run. Nothing may register this name.
    pub const CALLER: &str = "caller";

    /// A request from the application, with new ids.
    pub fn new(recipient: impl Into<Name>, content: impl Into<Content>) -> Self {
        let created_at = Timestamp::now();
        let id = Id::generate_at(created_at);
        Self {
            message_id: id.clone(),
            request_id: id.clone(),
            span_id: id,
            parent_span_id: None,
            sender: const { Name::new_inline(Self::CALLER) },
            recipient: recipient.into(),
            action: None,
            message_type: MessageType::TaskRequest,
            content: content.into(),
            error: None,
            metadata: Metadata::default(),
            created_at,
        }
    }

    /// The successful reply to this request.
    pub fn reply(&self, content: impl Into<Content>) -> Self {
        self.reply_with(content.into())
    }

    /// The failed reply to this request.
    pub fn reply_error(&self, error: Error) -> Self {
        Self { error: Some(error), ..self.reply(Content::default()) }
    }

    pub(crate) fn reply_with<C>(&self, content: C) -> MessageEnvelope<C> {
        MessageEnvelope {
            message_id: self.message_id.derive("reply", 0),
            request_id: self.request_id.clone(),
            span_id: self.span_id.clone(),
            parent_span_id: self.parent_span_id.clone(),
            sender: self.recipient.clone(),
            recipient: self.sender.clone(),
            action: self.action.clone(),
            message_type: match self.message_type {
                MessageType::ToolCall => MessageType::ToolResult,
                _ => MessageType::TaskResult,
            },
            content,
            error: None,
            metadata: Metadata::default(),
            created_at: Timestamp::now(),
        }
    }

    /// What a reply carries, or its error.
    pub(crate) fn into_reply(self) -> Result<Reply> {
        self.error.map_or(Ok(Reply { content: self.content, metadata: self.metadata }), Err)
    }
}

impl<C> MessageEnvelope<C> {
    /// On a reply, what the call and everything beneath it spent on models.
    pub fn usage(&self) -> Spending {
        self.metadata.spending()
    }
}

/// The parts of a reply that its request does not determine.
#[derive(Clone, Debug)]
pub(crate) struct Reply {
    pub content: Content,
    pub metadata: Metadata,
}

impl From<Content> for Reply {
    fn from(content: Content) -> Self {
        Self { content, metadata: Metadata::default() }
    }
}
