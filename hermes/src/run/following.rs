//! Follows a run as it happens, here or in another process.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};

use super::engine::{Engine, shut_down};
use crate::error::{Error, Result};
use crate::id::Id;
use crate::journal::{Event, Narrator, Update};

struct Follower {
    engine: Arc<Engine>,
    id: Id,
    seq: u32,
    /// Set if the reader wants the models' words too.
    narrator: Option<Narrator>,
}

impl Engine {
    /// A run's events from `seq` on, until it has finished.
    pub fn events(self: Arc<Self>, id: Id, seq: u32) -> BoxStream<'static, Result<Event>> {
        let event = async |update| Ok(if let Update::Event(event) = update { Some(event) } else { None });
        Follower { engine: self, id, seq, narrator: None }.follow().try_filter_map(event).boxed()
    }

    /// A run's events and its models' words, from its start until it has finished.
    pub fn updates(self: Arc<Self>, id: Id) -> BoxStream<'static, Result<Update>> {
        Follower { engine: self, id, seq: 0, narrator: Some(Narrator::default()) }.follow()
    }
}

impl Follower {
    fn follow(self) -> BoxStream<'static, Result<Update>> {
        let batches = stream::try_unfold(self, async |mut follower| {
            let batch = follower.next().await?;
            Ok::<_, Error>((!batch.is_empty()).then(|| (stream::iter(batch).map(Ok), follower)))
        });
        batches.try_flatten().boxed()
    }

    /// Waits for at least one update, unless the run has finished.
    async fn next(&mut self) -> Result<Vec<Update>> {
        let Self { engine, id, seq, narrator } = self;
        let (mut watch, mut news) = (engine.live.watch(id), engine.news.subscribe());
        loop {
            let live = engine.live.get(id);
            let finished = live.is_none() && engine.status(id).await?.is_finished();
            let events = engine.events_from(id, *seq).await?;
            if finished || !events.is_empty() {
                *seq += events.len() as u32;
                return Ok(match narrator {
                    Some(narrator) => events.into_iter().flat_map(|event| narrator.read_event(event)).collect(),
                    None => events.into_iter().map(Update::Event).collect(),
                });
            }
            let words = match live {
                Some(run) => tokio::select! {
                    words = async {
                        run.until(|state| state.accepted.then_some(())).await;
                        run.log().follow(*seq, narrator.as_mut()).await
                    } => words,
                    _ = run.ended() => continue,
                },
                None if engine.is_closing() => return Err(shut_down().of_run(id)),
                None => tokio::select! {
                    _ = watch.next() => continue,
                    _ = news.changed() => continue,
                },
            };
            if !words.is_empty() {
                return Ok(words);
            }
        }
    }
}
