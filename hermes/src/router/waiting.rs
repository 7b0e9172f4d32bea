//! Waits for an answer from outside the run.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use super::frame::{Frame, Halt};
use super::node::Activity;
use super::tree::Waiter;
use crate::envelope::Reply;
use crate::error::Error;
use crate::journal::{Answer, Change, Letter, WaitReason};
use crate::time::{Timestamp, earliest};

const STORE_RETRY: Duration = Duration::from_secs(1);

/// Waits for the answer to `reason`, going on with the call's open wait if that is for the same.
///
/// Gives `None` if `moot` comes true first. It is asked again whenever the call is roused.
pub(super) async fn ask(
    frame: &Frame,
    reason: WaitReason,
    until: Option<Timestamp>,
    moot: impl Fn() -> bool,
) -> Result<Option<Answer>, Halt> {
    let (tree, call) = (&frame.tree, frame.number());
    let current = || tree.log.lock().history().record(call).and_then(|record| record.wait.clone());
    if current().is_none_or(|wait| wait.reason != reason) {
        frame.note(Change::Waiting { reason: Box::new(reason), until });
    }
    let Some(wait) = current() else { return Err(frame.await_stop().await) };

    let due = earliest(wait.until, frame.request().deadline);
    tree.waiters.lock().insert(call, Waiter { node: frame.node().clone(), due });
    if let WaitReason::Event { name } = &wait.reason {
        tree.hand_out_events(name);
    }
    let settled = || {
        poll_fn(|_| match current().and_then(|wait| wait.answer) {
            None if !moot() => Poll::Pending,
            answer => Poll::Ready(answer),
        })
    };
    let in_time = async {
        tokio::select! {
            biased;
            answer = settled() => Some(answer),
            () = expiry(wait.until) => None,
        }
    };
    let answer = match frame.idle(Activity::Waiting, in_time).await {
        // The timeout goes through the inbox, where the first letter wins.
        Ok(None) => {
            frame
                .idle(Activity::Queued, async {
                    post_timeout(frame, wait.seq).await;
                    settled().await
                })
                .await
        }
        other => other.map(Option::flatten),
    };
    tree.waiters.lock().remove(&call);
    answer
}

async fn expiry(until: Option<Timestamp>) {
    match until {
        Some(until) if until <= Timestamp::now() => {}
        Some(until) => Box::pin(until.sleep()).await,
        None => std::future::pending().await,
    }
}

async fn post_timeout(frame: &Frame, key: u32) {
    let tree = &frame.tree;
    // The key names an event, which must outlast a crash if the letter does.
    while tree.commit().await.is_err()
        || tree
            .host
            .clone()
            .post(&tree.log.id, Letter { key, answer: Some(Answer::TimedOut), event: None })
            .await
            .is_err()
    {
        tokio::time::sleep(STORE_RETRY).await;
    }
}

/// The result that an answer gives a call in place of making it, if it does.
pub(super) fn instead(answer: Option<Answer>) -> Result<Option<Reply>, Halt> {
    match answer {
        Some(Answer::Use(content)) => Ok(Some(content.into())),
        Some(Answer::Fail(message)) => Err(Error::permanent(message).into()),
        _ => Ok(None),
    }
}
