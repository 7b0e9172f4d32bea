//! What the command line needs of a runtime, beyond its public methods.

use super::handle::Runtime;
use crate::error::Result;
use crate::id::Id;
use crate::journal::{Event, Wait};
use crate::run::Patience;

impl Runtime {
    /// Waits until a run has finished or is WAITING, and gives the error that `run_once` would.
    pub(crate) async fn settled(&self, id: &Id) -> Result<()> {
        self.engine.result(id, None, Patience::UntilWaiting).await.map(drop)
    }

    /// Whether the run is live in this process.
    pub(crate) fn is_driving(&self, id: &str) -> bool {
        self.engine.is_live(id)
    }

    /// A run's events so far.
    pub(crate) async fn journal(&self, id: &str) -> Result<Vec<Event>> {
        self.engine.journal(id).await
    }

    /// The wait that `id` names, or a run's only one.
    pub(crate) async fn find_wait(&self, id: &str) -> Result<Wait> {
        Ok(self.engine.find_wait(id).await?.1)
    }
}
