//! A run that this process is driving, as those outside it see it.

use std::mem::replace;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::envelope::Reply;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Id;
use crate::journal::{Log, Wait};
use crate::router::Tree;

pub(crate) struct Run {
    pub tree: Arc<Tree>,
    state: Mutex<State>,
}

/// What others have asked of a run, and how far it has come.
#[derive(Default)]
pub(super) struct State {
    /// The caller that it belongs to has gone.
    pub abandoned: bool,
    /// Its inbox may hold a new letter.
    pub has_mail: bool,
    /// The runtime is shutting down, and its grace is over.
    pub evicted: bool,
    /// It is surely this process's to drive, and not a rival for an id.
    pub accepted: bool,
    pub end: Option<End>,
}

/// What a live run can be asked to do.
pub(super) enum Order {
    Abandon,
    Evict,
    ReadMail,
}

/// The orders that are given once, and have been.
#[derive(Default)]
pub(super) struct Heeded {
    abandon: bool,
    evict: bool,
}

impl State {
    /// Whether it was accepted, once that is known.
    pub fn acceptance(&mut self) -> Option<bool> {
        (self.accepted || self.end.is_some()).then_some(self.accepted)
    }

    /// Whether it is going and can be joined, once that is known. One that is being cancelled is not, when it has ended.
    pub fn going(&mut self) -> Option<bool> {
        if self.end.is_some() { Some(false) } else { (self.accepted && !self.abandoned).then_some(true) }
    }
}

/// How a run stopped being live here.
#[derive(Clone)]
pub(super) enum End {
    Finished(Result<Reply>),
    Parked(Error),
    /// The runtime shut down.
    Suspended,
    /// It is not this process's: its id was taken, it has another owner, or there is no such run.
    Elsewhere,
}

impl Run {
    pub(super) fn new(tree: Tree) -> Self {
        Self { tree: Arc::new(tree), state: Mutex::default() }
    }

    pub fn id(&self) -> &Id {
        &self.log().id
    }

    pub(super) fn log(&self) -> &Log {
        &self.tree.log
    }

    pub(super) fn tell(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.log().signal();
    }

    pub(super) fn check<T>(&self, check: impl FnOnce(&mut State) -> T) -> T {
        check(&mut self.state.lock())
    }

    pub(super) async fn until<T>(&self, check: impl Fn(&mut State) -> Option<T>) -> T {
        self.log().until(|| self.check(&check)).await
    }

    pub(super) fn next_order(&self, heeded: &mut Heeded) -> Option<Order> {
        let lost = self.log().lock().lost;
        let mut state = self.state.lock();
        if (state.evicted || lost) && !replace(&mut heeded.evict, true) {
            Some(Order::Evict)
        } else if state.abandoned && !replace(&mut heeded.abandon, true) {
            Some(Order::Abandon)
        } else {
            replace(&mut state.has_mail, false).then_some(Order::ReadMail)
        }
    }

    pub(super) async fn ended(&self) -> End {
        self.until(|state| state.end.clone()).await
    }

    /// How often the store has failed it.
    pub(super) fn failures(&self) -> u64 {
        self.log().lock().outage.as_ref().map_or(0, |outage| outage.failures)
    }

    /// As [`until`](Self::until), but it is an error if the store fails more often than `seen` first.
    pub(super) async fn unless_halted<T>(&self, seen: u64, check: impl Fn(&mut State) -> Option<T>) -> Result<T> {
        let halted = || {
            let error = self.log().lock().outage.as_ref().filter(|outage| outage.failures > seen)?.error.clone();
            let error = Error::new(ErrorKind::Store, error).context("the run is halted until its store works again");
            Some(Err(error.of_run(self.id())))
        };
        self.log().until(|| self.check(&check).map(Ok).or_else(halted)).await
    }
}

/// What a caller is told of a run that is WAITING.
pub(super) fn waiting(id: &Id, waits: &[(u32, Wait)]) -> Error {
    let message = match waits {
        [] => "the run is WAITING".into(),
        [(_, only)] => format!("the run is WAITING on {only}"),
        [(_, first), more @ ..] => format!("the run is WAITING on {first}; and on {} more", more.len()),
    };
    Error::new(ErrorKind::Waiting, message).of_run(id)
}
