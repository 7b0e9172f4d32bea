//! Decides what follows a failed attempt.

use std::time::Duration;

use crate::error::{Error, ErrorKind};
use crate::journal::CallKind;
use crate::policy::RetryPolicy;

pub(super) struct Verdict {
    pub error: Error,
    /// The failed call that ended the attempt.
    pub cause: Option<u32>,
    /// The wait before the next attempt, if there is to be one.
    pub delay: Option<Duration>,
}

/// `last_failure` is the error that the handler was last given by a call of its own.
pub(super) fn judge(
    kind: CallKind,
    error: Error,
    last_failure: Option<Error>,
    policy: &RetryPolicy,
    failures: u32,
) -> Verdict {
    use ErrorKind::*;

    // A handler that turned a call's error into text has still only passed it up.
    let quoted = last_failure
        .filter(|failure| error.message().contains(&failure.to_string()))
        .and_then(|failure| failure.origin());
    let (cause, passed_up) = match (error.origin(), quoted) {
        (Some(origin), _) => (Some(origin.call), !origin.wrapped),
        (None, Some(origin)) => (Some(origin.call), error.kind() == Failed),
        (None, None) => (None, false),
    };
    let cut_off = kind == CallKind::Effect && matches!(error.kind(), ConnectionLost | Timeout | Panic);
    let worth_retrying = match error.kind() {
        _ if passed_up => false,
        Transient | Unreachable | RateLimited => true,
        Timeout => policy.retries_timeouts(),
        ConnectionLost => !cut_off,
        Failed | StartOver => kind == CallKind::Agent,
        _ => false,
    };
    let delay = policy
        .backoff(failures)
        .filter(|_| worth_retrying)
        .map(|delay| delay.max(error.retry_after().unwrap_or_default()));
    Verdict { error: if cut_off { error.doubted() } else { error }, cause, delay }
}
