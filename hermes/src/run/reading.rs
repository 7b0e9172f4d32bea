//! Reads runs, live or stored. Nothing here takes one over.

use std::sync::Arc;

use super::engine::{Engine, not_found, shut_down};
use super::live::{End, Run, waiting};
use super::takeover::result_of;
use crate::envelope::Reply;
use crate::error::{ErrorKind, Result};
use crate::id::Id;
use crate::journal::{Event, History, RunFilter, RunSummary, Status, Wait, load};

/// Whether waiting for a run's result goes on while the run is WAITING.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Patience {
    UntilFinished,
    UntilWaiting,
}

impl Engine {
    /// A run's whole journal.
    pub async fn journal(&self, id: &str) -> Result<Vec<Event>> {
        Some(self.events_from(id, 0).await?).filter(|events| !events.is_empty()).ok_or_else(|| not_found(id))
    }

    /// The live run, unless it is only a rival for the id or is still being read from the store.
    fn driven(&self, id: &str) -> Option<Arc<Run>> {
        self.live.get(id).filter(|run| run.check(|state| state.accepted))
    }

    pub(super) async fn events_from(&self, id: &str, seq: u32) -> Result<Vec<Event>> {
        if let Some(run) = self.driven(id) {
            if let Some(events) = run.log().read(seq) {
                return Ok(events);
            }
            // The events may be on their way into the store.
            if self.private && run.log().lock().closed {
                run.ended().await;
            }
        }
        load(&*self.store, id, seq).await
    }

    pub async fn status(&self, id: &str) -> Result<Status> {
        let unwritten = self.driven(id).filter(|_| self.private).and_then(|run| run.log().lock().status);
        match unwritten {
            Some((status, _)) => Ok(status),
            None => Ok(self.store.summary(id).await?.ok_or_else(|| not_found(id))?.status),
        }
    }

    pub async fn list(&self, filter: &RunFilter) -> Result<Vec<RunSummary>> {
        if self.private {
            let mut runs = self.live.all();
            runs.sort_by_cached_key(|run| run.log().lock().opened_at());
            for run in runs {
                self.publish(&run).await;
            }
        }
        self.store.list(filter).await
    }

    /// Writes a live run to a private store, which otherwise hears of it only at its end.
    pub(super) async fn publish(&self, run: &Run) {
        if self.private && run.check(|state| state.accepted) && run.log().flush(self.to()).await.is_err() {
            run.ended().await;
        }
    }

    /// A run's waits that have no answer, not even one that is still in the inbox.
    pub async fn waits(&self, id: &str) -> Result<Vec<(u32, Wait)>> {
        let mut waits = History::of(&self.journal(id).await?).waits(&id.into());
        if !waits.is_empty() {
            let answered: foldhash::HashSet<_> = self.store.inbox(id).await?.iter().map(|letter| letter.key).collect();
            waits.retain(|(key, _)| !answered.contains(key));
        }
        Ok(waits)
    }

    pub async fn all_waits(&self) -> Result<Vec<Wait>> {
        let statuses = vec![Status::Waiting, Status::Running, Status::Retry, Status::Pending];
        let (mut filter, mut all) = (RunFilter { statuses, limit: 1_000, ..RunFilter::default() }, Vec::new());
        loop {
            let page = self.list(&filter).await?;
            for run in &page {
                match self.waits(&run.request_id).await {
                    Err(gone) if gone.kind() == ErrorKind::NotFound => {}
                    waits => all.extend(waits?.into_iter().rev().map(|(_, wait)| wait)),
                }
            }
            if page.len() < filter.limit {
                all.reverse();
                all.sort_by_key(|wait| wait.since);
                return Ok(all);
            }
            filter.before = page.last().map(|run| run.request_id.clone());
        }
    }

    /// Waits for a run's result, wherever it runs. `known` is the run as it was last live here.
    pub async fn result(&self, id: &Id, mut known: Option<Arc<Run>>, patience: Patience) -> Result<Reply> {
        let (mut watch, mut news) = (self.live.watch(id), self.news.subscribe());
        // A run that failed may have been resumed since. If the store has let it go, this is all that is known.
        let failed = |run: &Arc<Run>| run.check(|state| matches!(state.end, Some(End::Finished(Err(_)))));
        if known.as_ref().is_some_and(failed) && self.status(id).await.is_ok() {
            known = None;
        }
        loop {
            if let Some(run) = self.live.get(id).or(known.take()) {
                match run.unless_halted(run.failures(), |state| state.end.clone()).await? {
                    End::Finished(result) => return result,
                    End::Parked(waiting) if patience == Patience::UntilWaiting => return Err(waiting),
                    _ => {}
                }
            }
            if let Some(run) = watch.taken() {
                known = Some(run);
                continue;
            }
            match self.status(id).await.map_err(|error| error.of_run(id))? {
                Status::Waiting if patience == Patience::UntilWaiting => {
                    return Err(waiting(id, &self.waits(id).await?));
                }
                status if status.is_finished() => {
                    if let Some(result) = result_of(id, &self.journal(id).await?) {
                        return result;
                    }
                }
                _ if self.is_closing() && self.live.get(id).is_none() => return Err(shut_down().of_run(id)),
                _ => {}
            }
            if self.live.get(id).is_none() {
                tokio::select! {
                    run = watch.next() => known = run,
                    _ = news.changed() => {}
                }
            }
        }
    }
}
