//! The files of the stores that this process has open.
//!
//! Nothing else here may open one: closing a file drops all of a process's POSIX locks on it, which SQLite relies on.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

static DATABASES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Marks a database as open until it is dropped.
pub(super) struct InUse(PathBuf);

impl InUse {
    pub fn new(database: &Path) -> Self {
        DATABASES.lock().push(database.into());
        Self(database.into())
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let mut databases = DATABASES.lock();
        databases.iter().position(|open| *open == self.0).map(|index| databases.swap_remove(index));
    }
}

/// Whether the file with this device and inode is an open store, or its log.
#[cfg(all(feature = "files", unix))]
pub(crate) fn is_in_use(file: (u64, u64)) -> bool {
    use std::os::unix::fs::MetadataExt;

    let is_file = |database: &PathBuf, suffix: &str| {
        let mut path = database.clone().into_os_string();
        path.push(suffix);
        std::fs::metadata(path).is_ok_and(|found| (found.dev(), found.ino()) == file)
    };
    DATABASES.lock().iter().any(|database| ["", "-wal", "-shm"].into_iter().any(|suffix| is_file(database, suffix)))
}
