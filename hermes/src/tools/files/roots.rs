//! Turns a caller's path into a place under a root. Every access goes through the root's open handle.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};

use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::suggest;
use crate::tools::built_in::{bad_input, bad_setting, redact, refused};

const LONGEST_PATH: usize = 4096;

#[derive(Debug)]
pub(super) struct Roots {
    roots: BTreeMap<String, Root>,
    pub max_bytes: usize,
}

#[derive(Debug)]
pub(super) struct Root {
    pub dir: Dir,
    pub writable: bool,
}

/// A file or folder, which may not exist.
pub(super) struct Place<'a> {
    pub root: &'a Root,
    /// From the root.
    pub path: PathBuf,
    /// As callers write it.
    pub shown: String,
}

impl Roots {
    pub fn new(max_bytes: usize) -> Self {
        Self { roots: BTreeMap::new(), max_bytes }
    }

    pub fn add(&mut self, name: &str, folder: &Path, writable: bool) -> Result<()> {
        if name.is_empty() || !name.chars().all(|it| it.is_alphanumeric() || "-_".contains(it)) {
            return Err(bad_setting(format!("`{name}` cannot name a root: use letters, digits, `-` and `_`")));
        }
        let dir = Dir::open_ambient_dir(folder, cap_std::ambient_authority())
            .map_err(|error| bad_setting(format!("cannot open {} as the root `{name}`: {error}", folder.display())))?;
        match self.roots.insert(name.into(), Root { dir, writable }) {
            Some(_) => Err(bad_setting(format!("there are two roots called `{name}`"))),
            None => Ok(()),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.roots.keys().map(String::as_str)
    }

    pub fn writable(&self) -> impl Iterator<Item = &str> {
        self.roots.iter().filter(|(_, root)| root.writable).map(|(name, _)| name.as_str())
    }

    pub fn find(&self, path: &str) -> Result<Place<'_>> {
        if path.len() > LONGEST_PATH || path.contains('\0') {
            return Err(bad_input(format!("a path has at most {LONGEST_PATH} bytes, and no NUL")));
        }
        let mut parts = Path::new(path).components().filter(|part| *part != Component::CurDir).map(|part| match part {
            Component::Normal(name) => Ok(name.to_string_lossy()),
            _ => Err(refused(format!("`{path}` is absolute or has `..`: {ADD_A_ROOT}"))),
        });
        let name = parts.next().transpose()?.unwrap_or_default();
        let Some(root) = self.roots.get(&*name) else {
            let roots = suggest::list(self.names());
            return Err(bad_input(format!("`{path}` does not start with the name of a root; the roots are {roots}")));
        };
        parts.try_fold(Place { root, path: ".".into(), shown: name.into() }, |place, part| Ok(place.join(&part?)))
    }

    /// A whole file with its secrets taken out, so that no offset or pattern can pick out a part of one.
    pub fn text(&self, place: &Place, ctx: &Context) -> Result<String> {
        let file = place.open().map_err(|error| place.explain(error))?;
        self.check_size(place, file.metadata()?.len())?;
        let mut bytes = Vec::new();
        file.take((self.max_bytes as u64).saturating_add(1)).read_to_end(&mut bytes)?;
        self.check_size(place, bytes.len() as u64)?;
        if bytes.contains(&0) {
            return Err(Error::permanent(format!("`{}` is not a text file", place.shown)));
        }
        let text = String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        Ok(redact(ctx, text))
    }

    pub fn check_size(&self, place: &Place, bytes: u64) -> Result<()> {
        if bytes > self.max_bytes as u64 {
            let message =
                format!("`{}` is over the limit of {} bytes, set by `max_bytes`", place.shown, self.max_bytes);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }
}

const ADD_A_ROOT: &str = "to reach another folder, add it to the file tools' `roots`";

impl Place<'_> {
    pub fn join(&self, name: &str) -> Self {
        Self { root: self.root, path: self.path.join(name), shown: format!("{}/{name}", self.shown) }
    }

    pub fn explain(&self, error: io::Error) -> Error {
        // This is how cap-std reports an escape. What the system denies has a number.
        if error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none() {
            return refused(format!("`{}` follows a link out of its root: {ADD_A_ROOT}", self.shown));
        }
        Error::permanent(format!("`{}`: {error}", self.shown))
    }

    /// A project's folder is a likely root, and its `.env` holds keys that are not known as secrets.
    pub fn require_no_credentials(&self) -> io::Result<()> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        match name == ".env" || name.starts_with(".env.") {
            true => Err(io::Error::other("the file tools never open a `.env` file")),
            false => Ok(()),
        }
    }

    /// Opening a pipe would wait for a writer, and opening a device can have effects.
    fn open(&self) -> io::Result<cap_std::fs::File> {
        self.require_no_credentials()?;
        require_file(&self.root.dir.metadata(&self.path)?)?;
        let mut options = OpenOptions::new();
        // It may be swapped for a pipe between the look and the opening.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(&mut options, rustix::fs::OFlags::NONBLOCK.bits() as i32);
        let file = self.root.dir.open_with(&self.path, options.read(true))?;
        require_file(&file.metadata()?).map(|()| file)
    }
}

pub(super) fn require_file(metadata: &cap_std::fs::Metadata) -> io::Result<()> {
    #[cfg(all(feature = "sqlite", unix))]
    if crate::store::in_use::is_in_use((
        cap_std::fs::MetadataExt::dev(metadata),
        cap_std::fs::MetadataExt::ino(metadata),
    )) {
        return Err(io::Error::other("it is part of the store that holds this process's runs"));
    }
    match metadata.file_type() {
        kind if kind.is_file() => Ok(()),
        kind if kind.is_dir() => Err(io::Error::other("it is a folder")),
        kind if kind.is_symlink() => Err(io::Error::other("it is a link")),
        _ => Err(io::Error::other("it is not an ordinary file")),
    }
}
