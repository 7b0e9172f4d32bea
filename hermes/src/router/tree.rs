//! What all the calls of one live run share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashMap;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::node::Node;
use super::table::Router;
use crate::content::Content;
use crate::error::Result;
use crate::id::Id;
use crate::journal::{Change, Destination, Letter, Log, Lost, Opening};
use crate::time::Timestamp;

/// What the Router needs from whoever owns its runs.
pub(crate) trait Host: Send + Sync + 'static {
    fn router(&self) -> &Router;

    fn destination(&self) -> Destination<'_>;

    /// Makes sure that a run with this id exists, and ends once it is committed.
    fn start_detached(self: Arc<Self>, id: Id, opening: Opening, input: Content) -> BoxFuture<'static, ()>;

    /// Puts a letter in a run's inbox, and tells the run. Gives whether it was the first with its key.
    fn post<'a>(self: Arc<Self>, id: &'a str, letter: Letter) -> BoxFuture<'a, Result<bool>>;
}

pub(crate) struct Tree {
    pub log: Log,
    pub(super) host: Arc<dyn Host>,
    /// Calls are being stopped only to go on later, so their ends are not journaled.
    suspending: AtomicBool,
    /// The calls that wait for an answer, by number.
    pub(super) waiters: Mutex<HashMap<u32, Waiter>>,
}

pub(super) struct Waiter {
    pub node: Arc<Node>,
    /// When the run must wake, answer or none.
    pub due: Option<Timestamp>,
}

impl Tree {
    pub fn new(log: Log, host: Arc<dyn Host>) -> Self {
        Self { log, host, suspending: AtomicBool::new(false), waiters: Mutex::default() }
    }

    pub(super) fn router(&self) -> &Router {
        self.host.router()
    }

    pub async fn commit(&self) -> Result<(), Lost> {
        self.log.commit(self.host.destination()).await
    }

    /// From now on, a call that is stopped keeps its state in the journal.
    pub fn suspend(&self) {
        self.suspending.store(true, Relaxed);
    }

    pub fn is_suspending(&self) -> bool {
        self.suspending.load(Relaxed)
    }

    /// The earliest instant at which a waiting call gives up.
    pub fn next_due(&self) -> Option<Timestamp> {
        self.waiters.lock().values().filter_map(|waiter| waiter.due).min()
    }

    /// Journals the answers among the run's letters, and gives whether one of them cancels it.
    pub fn read_letters(&self, letters: Vec<Letter>) -> bool {
        let (mut cancelled, mut answered) = (false, Vec::new());
        let mut entries = self.log.lock();
        entries.letters_read = letters.len();
        for Letter { key, answer } in letters {
            let history = entries.history();
            match (answer, history.waiting_at(key)) {
                (None, _) => cancelled |= key == history.life,
                (Some(answer), Some(call)) => {
                    entries.note(call, Change::Answered(Box::new(answer)));
                    answered.push(call);
                }
                (Some(_), None) => {}
            }
        }
        drop(entries);
        let waiters = self.waiters.lock();
        answered.iter().filter_map(|call| waiters.get(call)).for_each(|waiter| waiter.node.rouse());
        cancelled
    }
}
