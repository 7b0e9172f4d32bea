//! A store's connections. Everything here blocks, so it runs on tokio's blocking threads.

use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::failure::{Attempt, failure};
use super::file;
use super::owners::Owners;
use super::write::{Write, Writer};
use crate::error::Result;
use crate::journal::group::Commit;
use crate::store::in_use::InUse;
use crate::store::watchers::Watchers;

pub(super) struct Database {
    pub path: PathBuf,
    pub owners: Owners,
    pub watchers: Mutex<Watchers>,
    idle_readers: Mutex<Vec<Connection>>,
    pub writer: Mutex<Writer>,
    _in_use: InUse,
}

impl Database {
    pub fn open(path: &Path) -> Attempt<Self> {
        let path = file::locate(path)?;
        let owners = Owners::beside(&path);
        let writer = Mutex::new(Writer::new(file::open_writer(&path)?, owners.clone())?);
        Ok(Self {
            _in_use: InUse::new(&path),
            path,
            owners,
            watchers: Mutex::default(),
            idle_readers: Mutex::default(),
            writer,
        })
    }

    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> Attempt<T>) -> Attempt<T> {
        let idle = self.idle_readers.lock().pop();
        let db = idle.map_or_else(|| file::open_reader(&self.path), Ok)?;
        query(&db).inspect(|_| self.idle_readers.lock().push(db))
    }

    /// Rings every bell if another process may have written. Only the writer can tell its own commits from theirs.
    pub fn look_for_news(&self, patience: Duration) {
        if self.writer.try_lock_for(patience).and_then(|mut writer| writer.take_news().ok()).unwrap_or(true) {
            self.watchers.lock().ring(None);
        }
    }
}

impl Commit for Database {
    type Write = Write;
    type Outcome = Option<u64>;

    fn commit(&self, batch: &[Write]) -> Result<Vec<Option<u64>>> {
        let outcomes = self.writer.lock().commit(batch).map_err(|error| failure(&self.path, error))?;
        let watchers = self.watchers.lock();
        batch.iter().zip(&outcomes).filter(|(_, done)| done.is_some()).for_each(|(write, _)| write.announce(&watchers));
        Ok(outcomes)
    }
}
