//! What an envelope is for.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::id::Name;

/// What an envelope is for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Name", into = "Name")]
#[non_exhaustive]
pub enum MessageType {
    /// `task.request`: work for an agent or a flow.
    #[default]
    TaskRequest,
    /// `task.result`: the reply to it.
    TaskResult,
    /// `tool.call`: arguments for a tool.
    ToolCall,
    /// `tool.result`: the reply to them.
    ToolResult,
    /// `event.report`: a notification, whose sender waits for no reply.
    EventReport,
    /// A type of your own.
    Other(Name),
}

impl MessageType {
    /// The type as it is written.
    pub fn as_str(&self) -> &str {
        match self {
            Self::TaskRequest => "task.request",
            Self::TaskResult => "task.result",
            Self::ToolCall => "tool.call",
            Self::ToolResult => "tool.result",
            Self::EventReport => "event.report",
            Self::Other(name) => name,
        }
    }
}

impl From<Name> for MessageType {
    fn from(name: Name) -> Self {
        match name.as_str() {
            "task.request" | "task_request" => Self::TaskRequest,
            "task.result" | "task_result" => Self::TaskResult,
            "tool.call" | "tool_invoke" => Self::ToolCall,
            "tool.result" => Self::ToolResult,
            "event.report" | "event_report" => Self::EventReport,
            _ => Self::Other(name),
        }
    }
}

impl From<MessageType> for Name {
    fn from(message_type: MessageType) -> Self {
        message_type.as_str().into()
    }
}

impl PartialEq<&str> for MessageType {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for MessageType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}
