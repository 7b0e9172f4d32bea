//! Reads runs, live or stored. Nothing here takes one over.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};

use super::engine::{Engine, not_found, shut_down};
use super::live::{End, Run, waiting};
use super::takeover::result_of;
use crate::envelope::Reply;
use crate::error::Result;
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

    async fn events_from(&self, id: &str, seq: u32) -> Result<Vec<Event>> {
        if let Some(run) = self.live.get(id) {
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
        let unwritten = self.live.get(id).filter(|_| self.private).and_then(|run| run.log().lock().status);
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
        if self.private && run.log().flush(self.to()).await.is_err() {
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

    /// Waits for a run's result, wherever it runs. `known` is the run as it was last live here.
    pub async fn result(&self, id: &Id, mut known: Option<Arc<Run>>, patience: Patience) -> Result<Reply> {
        let (mut watch, mut news) = (self.live.watch(id), self.news.subscribe());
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

    /// A run's events from `seq` on, until it has finished.
    pub fn events(self: Arc<Self>, id: Id, seq: u32) -> BoxStream<'static, Result<Event>> {
        let batches = stream::try_unfold((self, id, seq), async |(engine, id, seq)| {
            let batch = engine.next_events(&id, seq).await?;
            let next = batch.last().map(|last| (engine, id, last.seq + 1));
            Ok::<_, crate::error::Error>(next.map(|next| (stream::iter(batch).map(Ok), next)))
        });
        batches.try_flatten().boxed()
    }

    /// Waits for at least one event from `seq` on, unless the run has finished before it.
    async fn next_events(&self, id: &Id, seq: u32) -> Result<Vec<Event>> {
        let (mut watch, mut news) = (self.live.watch(id), self.news.subscribe());
        loop {
            let live = self.live.get(id);
            let finished = live.is_none() && self.status(id).await?.is_finished();
            let events = self.events_from(id, seq).await?;
            if finished || !events.is_empty() {
                return Ok(events);
            }
            match live {
                Some(run) => tokio::select! {
                    () = run.log().reached(seq) => {}
                    _ = run.ended() => {}
                },
                None if self.is_closing() => return Err(shut_down().of_run(id)),
                None => tokio::select! {
                    _ = watch.next() => {}
                    _ = news.changed() => {}
                },
            }
        }
    }
}
