//! Shows who is alive. Each owner locks a file, which the operating system unlocks when its process dies.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind::NotFound};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

/// The folder of lock files beside a store. It exists only while there are owners.
#[derive(Clone)]
pub(super) struct Owners {
    folder: PathBuf,
}

/// An owner's hold on its file.
pub(super) struct Lock {
    path: PathBuf,
    _file: File,
}

impl Owners {
    pub fn beside(store: &Path) -> Self {
        let mut folder = store.as_os_str().to_owned();
        folder.push("-owners");
        Self { folder: folder.into() }
    }

    pub fn is_alive(&self, owner: &str) -> io::Result<bool> {
        is_locked(&self.file_of(owner))
    }

    /// Marks `owner` as alive, and clears away the files of the dead.
    ///
    /// The caller holds the store's write lock, or another could sweep the new file away before it is locked.
    pub fn join(&self, owner: &str) -> io::Result<Lock> {
        let path = self.file_of(owner);
        loop {
            match self.sweep().and_then(|()| File::create_new(&path)) {
                Ok(file) => return file.lock().map(|()| Lock { path, _file: file }),
                // An owner that left just now took its file, or the empty folder, with it.
                Err(error) if error.kind() == NotFound && self.folder.parent().is_some_and(Path::exists) => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn sweep(&self) -> io::Result<()> {
        fs::DirBuilder::new().create(&self.folder).or_else(|error| match error.kind() {
            io::ErrorKind::AlreadyExists if !self.folder.is_symlink() => Ok(()),
            _ => Err(error),
        })?;
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "lock") && !is_locked(&path)? {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    /// An id is any text, so the name is its hash.
    fn file_of(&self, owner: &str) -> PathBuf {
        self.folder.join(format!("{:032x}.lock", xxh3_128(owner.as_bytes())))
    }
}

/// Asks for a shared lock, so that two who ask at once do not take each other for the owner.
fn is_locked(path: &Path) -> io::Result<bool> {
    match File::open(path).map(|file| file.try_lock_shared()) {
        Ok(Ok(())) => Ok(false),
        Ok(Err(TryLockError::WouldBlock)) => Ok(true),
        Err(error) if error.kind() == NotFound => Ok(false),
        Ok(Err(TryLockError::Error(error))) | Err(error) => Err(error),
    }
}

/// What cannot be removed now is swept by the next to join.
impl Drop for Lock {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
        _ = self.path.parent().map(fs::remove_dir);
    }
}
