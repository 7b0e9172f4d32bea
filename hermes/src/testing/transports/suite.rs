//! Runs the checks, and names those that fail.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;

use super::checks;
use super::fixture::{Fixture, Subject};
use crate::error::Error;
use crate::transport::{RemoteAgent, Transport};

/// A check that takes longer than this is waiting for something that will not come.
const PATIENCE: Duration = Duration::from_secs(60);

/// Checks a transport, in both directions, against what hermes promises of remote agents.
///
/// For each check, `connect` serves a new [`Subject`] and gives an agent that calls it.
///
/// # Panics
///
/// If any check fails. The message names each one that did.
pub async fn check_transport<T: Transport>(mut connect: impl AsyncFnMut(Subject) -> RemoteAgent<T>) {
    let mut failures = Vec::new();
    macro_rules! check {
        ($($check:ident),* $(,)?) => {$(
            let fixture = Fixture::new(&mut connect).await;
            let check = AssertUnwindSafe(checks::$check(&fixture).boxed()).catch_unwind();
            let outcome = tokio::time::timeout(PATIENCE, check).await.unwrap_or(Ok(Err(Error::permanent("it hangs"))));
            if let Err(error) = outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic))) {
                failures.push(format!("{}: {error}", stringify!($check)));
            }
        )*};
    }
    check! {
        any_content_comes_back_unchanged,
        parallel_requests_get_their_own_replies,
        a_failure_keeps_its_kind_and_is_not_retried_by_the_caller,
        a_repeat_gets_the_recorded_reply,
        a_repeat_joins_the_running_request,
        a_repeat_does_not_resume_what_failed_for_good,
        an_id_used_for_other_input_is_a_conflict,
        only_what_is_exposed_can_be_called,
        the_sender_is_the_authenticated_one,
        only_granted_tenants_can_be_claimed,
        trace_priority_and_deadline_cross,
        a_sender_cannot_loosen_a_timeout,
        a_cancellation_crosses_and_can_be_resumed,
        a_caller_waits_through_an_approval,
        the_card_can_be_fetched,
    }
    assert!(failures.is_empty(), "the transport breaks its contract:\n{}", failures.join("\n"));
}
