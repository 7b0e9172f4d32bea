//! The exit statuses.

use std::process::ExitCode;

use crate::error::{Error, ErrorKind};
use crate::journal::Status;

#[derive(Clone, Copy)]
pub(super) enum Exit {
    Done = 0,
    Failed = 1,
    BadUsage = 2,
    Waiting = 3,
}

impl Exit {
    /// For a run that the command leaves in this state.
    pub fn of(status: Status) -> Self {
        match status {
            Status::Success => Self::Done,
            Status::Waiting => Self::Waiting,
            _ => Self::Failed,
        }
    }

    /// For an error of the command itself, and not of a run.
    pub fn after(error: &Error) -> Self {
        use ErrorKind::*;

        match error.kind() {
            Config | BadInput | UnknownRecipient | NotFound | Conflict | Limit | Refused => Self::BadUsage,
            _ => Self::Failed,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// An error that ends the command with [`Exit::BadUsage`].
pub(super) fn bad_usage(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Config, message.into())
}
