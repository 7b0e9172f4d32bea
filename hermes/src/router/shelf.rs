//! Gives a handler the store's named lists.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::sleep;

use super::frame::Frame;
use super::node::{Activity, Node};
use crate::context::Shelf;
use crate::error::Result;
use crate::id::Id;
use crate::journal::Item;

const PAUSE: Duration = Duration::from_millis(250);

#[async_trait]
impl Shelf for Frame {
    async fn push(&self, list: &str, items: Vec<Item>) -> u64 {
        // A replay reads a session, and must not add to it.
        let items = if self.tree.is_replay() { Vec::new() } else { items };
        self.persist(|| self.tree.host.destination().store.push(list, items.clone())).await
    }

    async fn items(&self, list: &str, positions: Range<u64>) -> Vec<Item> {
        self.persist(|| self.tree.host.destination().store.items(list, positions.clone())).await
    }

    async fn outlast(&self, run: &Id, call: &Id) {
        if *run != self.tree.log.id {
            return self.persist(|| self.tree.host.outlast(run)).await;
        }
        while self.tree.log.lock().history().find(call).is_some_and(|record| !record.status.is_finished()) {
            sleep(PAUSE).await;
        }
    }

    fn queue(&self) -> Box<dyn Send + Sync> {
        let child = Arc::<Node>::default();
        child.lock().publish(Activity::Queued);
        self.node().adopt(&child);
        Box::new(Queued(child))
    }
}

impl Frame {
    /// Repeats an operation on the store until it works.
    async fn persist<T, F: Future<Output = Result<T>>>(&self, operation: impl Fn() -> F) -> T {
        let mut halted = None;
        loop {
            match operation().await {
                Ok(done) => return done,
                Err(error) if halted.is_none() => {
                    tracing::warn!(%error, "a call is halted until the store works again");
                    halted = Some(self.queue());
                }
                Err(_) => {}
            }
            sleep(PAUSE).await;
        }
    }
}

/// Stands in the call tree for a call that is in a queue.
struct Queued(Arc<Node>);

impl Drop for Queued {
    fn drop(&mut self) {
        self.0.finish();
        self.0.release();
    }
}
