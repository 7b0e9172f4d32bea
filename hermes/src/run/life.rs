//! A run's time in this process, from being opened or taken up to being given up.

use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use futures_util::FutureExt;

use super::engine::Engine;
use super::live::{End, Run};
use super::supervisor::{Exit, supervise};
use super::takeover::{Intent, result_of, take_up};
use crate::content::Content;
use crate::id::Id;
use crate::journal::{Change, Log, Lost, Opening, load};
use crate::router::{Permit, Tree};
use crate::time::Timestamp;

/// A run that has yet to be opened.
pub(super) struct Birth {
    pub id: Id,
    /// The id was chosen by a caller, so the store may have it already.
    pub named: bool,
    pub opening: Opening,
    pub input: Content,
    pub at: Timestamp,
    pub permit: Option<Permit>,
}

impl Engine {
    /// Opens a run, or gives the one that is live under its id.
    ///
    /// A caller's own run works on the caller's thread until it has to wait.
    pub(super) fn open_run(self: &Arc<Self>, mut birth: Birth) -> Result<Arc<Run>, Arc<Run>> {
        if let Some(budget) = self.settings.budget {
            birth.opening.options.get_or_insert_default().budget.get_or_insert(budget);
        }
        let run = self.register(birth.id.clone())?;
        let inline = !birth.opening.detached;
        run.log().lock().append(birth.at, 0, Change::Opened(birth.opening.clone()), Some(birth.input.clone()));
        let (engine, own) = (self.clone(), run.clone());
        let mut life = Box::pin(async move {
            let exit = engine.live_anew(&own, &birth).await;
            drop(birth.permit);
            engine.give_up(&own, exit).await;
        });
        if !inline || life.poll_unpin(&mut Context::from_waker(Waker::noop())).is_pending() {
            tokio::spawn(life);
        }
        Ok(run)
    }

    /// Takes up a stored run, or gives the one that is live under its id.
    pub(super) fn take_over(self: &Arc<Self>, id: Id, intent: Intent) -> Result<Arc<Run>, Arc<Run>> {
        let run = self.register(id)?;
        self.live.announce(&run);
        let (engine, own) = (self.clone(), run.clone());
        tokio::spawn(async move {
            let exit = engine.live_again(&own, intent).await;
            engine.give_up(&own, exit).await;
        });
        Ok(run)
    }

    fn register(self: &Arc<Self>, id: Id) -> Result<Arc<Run>, Arc<Run>> {
        let run = Arc::new(Run::new(Tree::new(Log::new(id, self.private), self.clone())));
        self.live.insert(&run)?;
        Ok(run)
    }

    async fn live_anew(&self, run: &Run, birth: &Birth) -> Result<Exit, Lost> {
        // Asked once the run is registered, so that a shutdown either waits for it or is seen here.
        if birth.permit.is_some() && self.is_closing() {
            return Err(Lost);
        }
        let mut now = birth.at;
        if birth.named || birth.opening.detached && !self.private {
            Box::pin(run.log().flush(self.to())).await?;
            now = Timestamp::now();
        }
        match birth.named || birth.opening.detached {
            true => run.tell(|state| state.accepted = true),
            // Nobody can be waiting to hear of it yet.
            false => run.check(|state| state.accepted = true),
        }
        Ok(supervise(self, run, &birth.opening, birth.input.clone(), Duration::ZERO, now).await)
    }

    async fn live_again(&self, run: &Run, intent: Intent) -> Result<Exit, Lost> {
        let (log, id, store) = (run.log(), run.id(), &*self.store);
        if self.is_closing() {
            return Err(Lost);
        }
        let epoch = log.persist(|| store.claim(id, &self.owner)).await?.ok_or(Lost)?;
        let events = log.persist(|| load(store, id, 0)).await?;
        let letters = log.persist(|| store.inbox(id)).await?;
        let (last, result) = (events.last().cloned().ok_or(Lost)?, result_of(id, &events));
        log.adopt(epoch, events).await;
        if let Some(exit) = take_up(run, &last, result, letters, intent) {
            return Ok(exit);
        }
        log.flush(self.to()).await?;
        run.tell(|state| state.accepted = true);
        let (opened, worked) = {
            let mut entries = log.lock();
            (entries.history().opening.clone(), entries.history().worked)
        };
        let (opening, input) = opened.ok_or(Lost)?;
        Ok(supervise(self, run, &opening, input, worked, Timestamp::now()).await)
    }

    /// Its end is told only once the run is released, so that whoever hears of it can take it up again.
    async fn give_up(self: &Arc<Self>, run: &Run, exit: Result<Exit, Lost>) {
        #[cfg(feature = "api")]
        self.count(run);
        let closed = match exit {
            Ok(Exit { end, wake_at }) => run.log().close(self.to(), wake_at).await.map(|()| end),
            Err(Lost) => Err(Lost),
        };
        let end = closed.unwrap_or_else(|Lost| if self.is_closing() { End::Suspended } else { End::Elsewhere });
        self.live.remove(run.id());
        let mut left_in_store = matches!(end, End::Parked(_));
        run.tell(|state| {
            left_in_store |= state.has_mail || state.accepted && matches!(end, End::Elsewhere);
            state.end = Some(end);
        });
        if left_in_store {
            self.nudge_sweeper();
        }
    }
}
