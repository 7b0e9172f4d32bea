//! The store's named lists, as a handler reaches them.

use std::ops::Range;

use async_trait::async_trait;

use crate::id::Id;
use crate::journal::Item;

/// Nothing here is journaled, and nothing fails: while the store is down, an operation waits.
#[async_trait]
pub(crate) trait Shelf: Send + Sync {
    /// As [`Store::push`](crate::journal::Store::push).
    async fn push(&self, list: &str, items: Vec<Item>) -> u64;

    /// As [`Store::items`](crate::journal::Store::items).
    async fn items(&self, list: &str, positions: Range<u64>) -> Vec<Item>;

    /// Ends once `call` of `run` can no longer be under way.
    async fn outlast(&self, run: &Id, call: &Id);

    /// Until the value is dropped the handler counts as queued, so its clock stops and it gives up its permit.
    fn queue(&self) -> Box<dyn Send + Sync>;
}
