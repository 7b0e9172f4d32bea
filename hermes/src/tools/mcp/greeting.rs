//! Which of the protocol's two ways to begin a server understands.

use rmcp::model::{ErrorCode, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode};

use crate::error::Error;

#[derive(Clone, Copy)]
pub(super) enum Greeting {
    /// `server/discover`, and then `initialize` if that is refused or goes unanswered for 10 seconds.
    Probe,
    Discover,
    Initialize,
}

impl Greeting {
    /// The greeting for a new session, if `error` shows that the probe misjudged the server.
    pub fn after(error: &ClientInitializeError) -> Option<Self> {
        use ClientInitializeError::*;

        match error {
            // It was slow to start, as when it is downloaded first, and then read both greetings.
            JsonRpcError(error) if error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION => Some(Self::Discover),
            // Older servers may answer a method that they do not know with an empty result, or exit on it.
            ExpectedInitResult(_) | ConnectionClosed(_) => Some(Self::Initialize),
            _ => None,
        }
    }
}

impl From<Greeting> for ClientLifecycleMode {
    fn from(greeting: Greeting) -> Self {
        let preferred_versions = vec![ProtocolVersion::LATEST];
        match greeting {
            Greeting::Probe => Self::Auto { preferred_versions, legacy_version: None },
            Greeting::Discover => Self::Discover { preferred_versions },
            Greeting::Initialize => Self::Initialize,
        }
    }
}

pub(super) type Greeted<T> = Result<T, Rebuff>;

/// A failure to begin, and the greeting that may do better.
pub(super) struct Rebuff {
    pub error: Error,
    pub instead: Option<Greeting>,
}

impl From<Error> for Rebuff {
    fn from(error: Error) -> Self {
        Self { error, instead: None }
    }
}
