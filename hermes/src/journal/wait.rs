//! What a run can wait for, and the answers that end a wait.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::content::Content;
use crate::id::{Id, Name};
use crate::secret::Vault;
use crate::time::Timestamp;

/// Something that a run waits for.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Wait {
    /// Names this wait to `resolve`. It is the run's id, `#` and a number.
    pub id: Id,
    /// The run.
    pub request_id: Id,
    /// The waiting call's idempotency key, by which an outside system may know it.
    pub message_id: Id,
    /// Who the call is for.
    pub recipient: Name,
    /// What the call asks.
    pub content: Content,
    /// Why it waits.
    pub reason: WaitReason,
    /// When it began to wait.
    pub since: Timestamp,
    /// When it will give up.
    pub until: Option<Timestamp>,
}

/// Why a call waits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitReason {
    /// The call is not idempotent and was cut off, so it may have taken effect.
    InDoubt,
    /// The handler ran again and made this call, where before it had made another that took effect.
    Diverged {
        /// The number of the earlier call, as the trace has it.
        call: u32,
        /// Who the earlier call was for.
        recipient: Name,
        /// What it asked.
        content: Content,
        /// What it gave, if it finished.
        output: Option<Content>,
    },
    /// The run is a replay, and this call would take effect for real, since it has no recorded result.
    Unrecorded,
    /// A person must approve the content.
    Approval {
        /// What the request is called: a tool's name, or a step's action.
        label: Name,
        /// Whether edited content would be used.
        editable: bool,
    },
    /// Time must pass.
    Sleep,
    /// An outside event must be signalled.
    Event {
        /// Its name.
        name: Name,
    },
    /// The run needs something that this process lacks. Add it, and `resume` the run.
    Missing {
        /// The recipient or closure that is gone.
        what: String,
    },
}

/// What to do about a call that waits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// Make the call.
    Repeat,
    /// Do not make it: it gives this result.
    Use(Content),
    /// Do not make it: it fails with this message.
    Fail(String),
    /// A person's decision on a request for approval.
    Decision(Decision),
    /// Nobody answered in time. Only hermes gives this answer.
    #[doc(hidden)]
    TimedOut,
}

/// What a person said to a request for approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Decision {
    /// Whether it was approved.
    pub approved: bool,
    /// What was decided on, with any edit.
    pub content: Content,
    /// Who decided.
    pub by: Option<String>,
    /// Why.
    pub reason: Option<String>,
    /// When.
    #[schemars(with = "String")]
    pub at: Timestamp,
}

impl Answer {
    /// Do not make the call: it gives `result`.
    pub fn result(result: impl Into<Content>) -> Self {
        Self::Use(result.into())
    }

    /// Do not make the call: it fails with `message`.
    pub fn fail(message: impl Into<String>) -> Self {
        Self::Fail(message.into())
    }

    pub(crate) fn redact(&mut self, vault: &Vault) {
        let (content, text) = match self {
            Self::Use(content) => (Some(content), None),
            Self::Fail(message) => (None, Some(message)),
            Self::Decision(Decision { content, reason, .. }) => (Some(content), reason.as_mut()),
            Self::Repeat | Self::TimedOut => (None, None),
        };
        content.into_iter().for_each(|content| *content = vault.redact(content.clone()));
        text.into_iter().for_each(|text| *text = vault.redact_text(text).into());
    }

    pub(crate) fn content(&self) -> Option<&Content> {
        match self {
            Self::Use(content) | Self::Decision(Decision { content, .. }) => Some(content),
            _ => None,
        }
    }
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::InDoubt => f.write_str("in doubt: it was cut off, and may have taken effect"),
            Self::Diverged { recipient, content, .. } => {
                write!(
                    f,
                    "diverged: an earlier attempt called `{recipient}` with {} instead",
                    super::text::brief(content)
                )
            }
            Self::Unrecorded => f.write_str("this is a replay, and the call would take effect for real"),
            Self::Approval { .. } => f.write_str("it needs approval"),
            Self::Sleep => f.write_str("it sleeps"),
            Self::Event { name } => write!(f, "it waits for the event `{name}`"),
            Self::Missing { what } => write!(f, "{what} is missing from this process"),
        }
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` with {}: {}", self.recipient, super::text::brief(&self.content), self.reason)
    }
}

impl WaitReason {
    /// Why `answer` does not suit this wait, if it does not.
    pub(crate) fn objection_to(&self, answer: &Answer) -> Option<&'static str> {
        match (self, answer) {
            (_, Answer::TimedOut) => Some("only hermes says that a wait timed out"),
            (Self::Missing { .. }, _) => Some("add what is missing and `resume` the run, or `cancel` it"),
            (Self::Approval { .. }, Answer::Decision(_)) => None,
            (Self::Approval { .. }, _) => Some("it is a request for approval, so `approve` or `reject` it"),
            (Self::Sleep, _) => Some("it is a sleep, which ends by itself"),
            (Self::Event { .. }, _) => Some("it waits for an event, so `signal` that"),
            (_, Answer::Decision(_)) => Some("it is not a request for approval, so `resolve` it"),
            (Self::InDoubt | Self::Diverged { .. } | Self::Unrecorded, _) => None,
        }
    }
}
