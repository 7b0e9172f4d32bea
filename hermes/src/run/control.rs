//! Answers, cancels and shuts down.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::engine::{Engine, not_found};
use super::live::{End, Run};
use super::takeover::Intent;
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Id;
use crate::journal::{Answer, History, Letter, Status, Wait, brief};
use crate::router::Host;
use crate::suggest;
use crate::time::Timestamp;

/// How long a shutdown waits for the store to take the last events of the runs that it suspends.
const LAST_WRITES: Duration = Duration::from_secs(5);
/// Each one that comes makes the run read its whole inbox.
const MOST_EVENTS: u32 = 1_000;

impl Engine {
    /// Returns once the run has ended, or once it has been told to if another process has it.
    pub async fn cancel(self: &Arc<Self>, id: &str) -> Result<()> {
        let history = History::of(&self.journal(id).await?);
        if history.status.is_some_and(Status::is_finished) {
            return Ok(());
        }
        self.clone().post(id, Letter { key: history.life, answer: None, event: None }).await?;
        // A handler would wait for its own end.
        while !self.router.is_handling() && !self.is_closing() {
            let taken = self.take_over(id.into(), Intent::Cancel);
            let (Ok(run) | Err(run)) = &taken;
            let end = run.unless_halted(run.failures(), |state| state.end.clone()).await?;
            if taken.is_ok() || matches!(end, End::Finished(_)) {
                break;
            }
        }
        Ok(())
    }

    /// `id` names a wait, or a run that has only one.
    pub async fn find_wait(&self, id: &str) -> Result<(u32, Wait)> {
        let (run, key) = match (self.status(id).await, id.rsplit_once('#')) {
            (Err(error), Some((run, key))) if error.kind() == ErrorKind::NotFound => {
                (run, Some(key.parse::<u32>().map_err(|_| not_found(id))?))
            }
            (status, _) => status.map(|_| (id, None))?,
        };
        let mut waits = self.waits(run).await?;
        waits.retain(|(seq, _)| key.is_none_or(|key| key == *seq));
        let message = match waits.len() {
            1 => return Ok(waits.remove(0)),
            0 if key.is_some() => {
                format!("`{id}` is not an open wait: it may have been answered, or its run has moved on")
            }
            0 => format!("run `{id}` waits for nothing"),
            _ => format!(
                "run `{id}` has several waits, so name one of {}",
                suggest::list(waits.iter().map(|(_, wait)| &wait.id))
            ),
        };
        Err(Error::new(ErrorKind::Conflict, message).of_run(&run.into()))
    }

    pub async fn answer(self: &Arc<Self>, (key, wait): (u32, Wait), mut answer: Answer) -> Result<()> {
        answer.redact(&self.router.vault);
        let refused =
            |kind, why: &str| Error::new(kind, format!("cannot answer `{}`: {why}", wait.id)).of_run(&wait.request_id);
        if let Some(why) = wait.reason.objection_to(&answer) {
            return Err(refused(ErrorKind::BadInput, why));
        }
        answer.content().map_or(Ok(()), |content| content.check(self.router.limits.content_bytes))?;
        if wait.until.is_some_and(|until| until <= Timestamp::now()) {
            return Err(refused(ErrorKind::Conflict, "it has timed out"));
        }
        let first = self.clone().post(&wait.request_id, Letter { key, answer: Some(answer), event: None }).await?;
        if first { Ok(()) } else { Err(refused(ErrorKind::Conflict, "it has been answered already")) }
    }

    pub async fn signal(self: &Arc<Self>, id: &str, name: &str, content: Content) -> Result<()> {
        let content = self.router.vault.redact(content);
        content.check(self.router.limits.content_bytes)?;
        let refused = |kind, why: String| {
            Err(Error::new(kind, format!("cannot signal `{}`: {why}", brief(&name))).of_run(&id.into()))
        };
        loop {
            match self.status(id).await? {
                status if status.is_finished() => return refused(ErrorKind::Conflict, format!("the run is {status}")),
                _ if name.len() > Id::MAX_LEN => {
                    return refused(ErrorKind::BadInput, format!("a name has at most {} bytes", Id::MAX_LEN));
                }
                _ => {}
            }
            let sent = self.store.inbox(id).await?.iter().filter(|letter| letter.event.is_some()).count() as u32;
            if sent >= MOST_EVENTS {
                return refused(ErrorKind::Limit, format!("the run has had its limit of {MOST_EVENTS} events"));
            }
            // Counted down from the top, where no wait's key is. Another sender may take this one first.
            let letter =
                Letter { key: u32::MAX - sent, answer: Some(Answer::Use(content.clone())), event: Some(name.into()) };
            if self.clone().post(id, letter).await? {
                return Ok(());
            }
        }
    }

    /// Lets live runs go on for the grace period, and leaves the rest resumable.
    pub async fn shutdown(&self) -> Result<()> {
        self.closing.store(true, SeqCst);
        self.sweeper.nudge.notify_one();
        let mut unwritten = None;
        if tokio::time::timeout(self.settings.shutdown_grace, self.drain(|_| {})).await.is_err() {
            let evict = self.drain(|run| run.tell(|state| state.evicted = true));
            if tokio::time::timeout(LAST_WRITES, evict).await.is_err() {
                unwritten = Some(self.live.all().len());
                self.drain(|run| run.log().abandon()).await;
            }
        }
        self.presence.lock().take();
        self.news.send_replace(());
        self.router.close_tools().await;
        let message = |runs| {
            format!("the last events of {runs} runs were not written, so they will be recovered as after a crash")
        };
        unwritten.map_or(Ok(()), |runs| Err(Error::new(ErrorKind::Store, message(runs))))
    }

    /// Stops every run at once and writes nothing more, as the death of the process would.
    pub async fn kill(&self) {
        self.closing.store(true, SeqCst);
        self.sweeper.nudge.notify_one();
        self.drain(|run| run.log().abandon()).await;
        self.presence.lock().take();
    }

    /// Gives every live run an order, and waits until there are none.
    async fn drain(&self, order: impl Fn(&Run)) {
        loop {
            let runs = self.live.all();
            if runs.is_empty() {
                return;
            }
            runs.iter().for_each(|run| order(run));
            for run in runs {
                run.ended().await;
            }
        }
    }
}
