//! `tools.files:`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::register::register;
use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::error::Result;
use crate::flow::file::tree::Entry;
use crate::id::Name;
use crate::tools::Files;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Declared {
    name: Option<Name>,
    roots: BTreeMap<String, PathBuf>,
    writable_roots: BTreeMap<String, PathBuf>,
    max_bytes: Option<usize>,
}

pub fn read(entry: &Entry, document: &mut Document, draft: &mut Draft) {
    register(entry, document, draft, make);
}

fn make(declared: Declared, folder: &Path) -> Result<Files> {
    let mut files = declared.name.into_iter().fold(Files::new(), Files::name);
    for (name, path) in declared.roots {
        files = files.root(&name, folder.join(path))?;
    }
    for (name, path) in declared.writable_roots {
        files = files.writable_root(&name, folder.join(path))?;
    }
    Ok(declared.max_bytes.into_iter().fold(files, Files::max_bytes))
}
