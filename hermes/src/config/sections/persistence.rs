//! `persistence:` where runs are kept.

use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::flow::file::tree::Tree;
use std::path::Path;

use serde::Deserialize;

use crate::config::secret::Secret;
use crate::error::{Error, ErrorKind, Result};
use crate::store;

const DEFAULT: &str = "sqlite://hermes.db";
const MEMORY: &str = "memory";

#[derive(Deserialize)]
struct Persistence {
    backend: Option<Backend>,
    dsn: Option<Secret>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Backend {
    Sqlite,
    Memory,
}

pub fn read(tree: &Tree, document: &mut Document, draft: &mut Draft) {
    let Some(Persistence { backend, dsn }) = document.decode(tree) else { return };
    let dsn = match (backend, dsn) {
        (None, None) if draft.dsn.is_some() => return,
        (_, Some(Secret(dsn))) if dsn == Secret::STAND_IN => return,
        (_, Some(Secret(dsn))) => dsn,
        (Some(Backend::Memory), None) => MEMORY.into(),
        (_, None) => DEFAULT.into(),
    };
    let span = tree.get("dsn").unwrap_or(tree).span;
    draft.dsn = document.accept(span, locate(&dsn, backend, document.surroundings.folder));
}

fn locate(dsn: &str, backend: Option<Backend>, folder: &Path) -> Result<String> {
    match (store::file_of(dsn)?, backend) {
        (Some(_), Some(Backend::Memory)) | (None, Some(Backend::Sqlite)) => {
            Err(Error::new(ErrorKind::Config, "this DSN is not one of that `backend`: leave one of the two out"))
        }
        // The store says why these name no file.
        (Some("" | ":memory:") | None, _) => Ok(dsn.into()),
        (Some(file), _) => Ok(std::path::absolute(folder.join(file))?.display().to_string()),
    }
}
