//! Deletes old finished runs.

use super::engine::Engine;
use crate::error::Result;
use crate::journal::{RunFilter, Status};
use crate::time::Timestamp;

/// The most runs that one transaction deletes, which is how long live runs may have to wait for it.
const BATCH: usize = 256;

impl Engine {
    /// Gives how many runs it deleted.
    pub async fn prune(&self, before: Timestamp) -> Result<usize> {
        let statuses = vec![Status::Success, Status::Failed, Status::Timeout, Status::Cancelled];
        let mut filter = RunFilter { statuses, limit: BATCH, ..RunFilter::default() };
        let (mut page, mut pruned) = (self.store.list(&filter).await?, 0);
        while let Some(last) = page.last() {
            // Listed first, because a page is found by a run that is about to go.
            filter.before = Some(last.request_id.clone());
            let next = self.store.list(&filter).await?;
            let old: Vec<_> =
                page.into_iter().filter(|run| run.updated_at < before).map(|run| run.request_id).collect();
            if !old.is_empty() {
                pruned += self.store.prune(&old, before).await?;
            }
            page = next;
            tokio::task::coop::consume_budget().await;
        }
        Ok(pruned)
    }
}
