//! Opens the store that a DSN names.

use std::sync::Arc;

use super::memory::MemoryStore;
use crate::error::{Error, ErrorKind, Result};
use crate::journal::Store;

const FORMS: &str = "write `sqlite://hermes.db`, `sqlite:///var/hermes.db`, a path, or `memory`";

/// Opens a store: `sqlite://a.db` (relative), `sqlite:///var/a.db` (absolute), a plain path, or `memory`.
///
/// An error never repeats a DSN's password or options.
pub async fn open(dsn: impl AsRef<str>) -> Result<Arc<dyn Store>> {
    match file_of(dsn.as_ref())? {
        Some(path) => open_sqlite(path).await,
        None => Ok(Arc::new(MemoryStore::new())),
    }
}

/// The file that a DSN names, if its store is in one. It refuses what [`open`] cannot read.
pub(crate) fn file_of(dsn: &str) -> Result<Option<&str>> {
    let path = match split_scheme(dsn) {
        None if dsn == "memory" => return Ok(None),
        // Other databases take `host=db password=..`, which must not become a file's name.
        None if dsn.to_lowercase().contains("password=") => return Err(refusal("this DSN has no scheme")),
        None => dsn,
        Some((scheme, _)) if !scheme.eq_ignore_ascii_case("sqlite") => {
            return Err(refusal(&format!("no store has the scheme `{scheme}`")));
        }
        Some((_, rest)) if rest.contains('?') => return Err(refusal("a SQLite DSN takes no options after `?`")),
        Some((_, rest)) => rest.strip_prefix("//").unwrap_or(rest),
    };
    Ok(Some(path))
}

/// A single letter before the colon is a Windows drive.
fn split_scheme(dsn: &str) -> Option<(&str, &str)> {
    let is_scheme = |text: &str| text.len() > 1 && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    dsn.trim_start().split_once(':').filter(|(scheme, _)| is_scheme(scheme))
}

fn refusal(reason: &str) -> Error {
    Error::new(ErrorKind::Config, format!("{reason}: {FORMS}"))
}

#[cfg(feature = "sqlite")]
async fn open_sqlite(path: &str) -> Result<Arc<dyn Store>> {
    Ok(Arc::new(super::sqlite::SqliteStore::open(path).await?))
}

#[cfg(not(feature = "sqlite"))]
async fn open_sqlite(_: &str) -> Result<Arc<dyn Store>> {
    Err(Error::new(ErrorKind::Config, "this build has no SQLite: turn on hermes's `sqlite` feature, or use `memory`"))
}
