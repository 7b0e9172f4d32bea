//! `tools.shell:`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::register::register;
use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::config::secret::Secret;
use crate::error::Result;
use crate::flow::file::tree::Entry;
use crate::id::Name;
use crate::tools::Shell;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Declared {
    name: Option<Name>,
    programs: Vec<String>,
    folders: Vec<PathBuf>,
    writable_folders: Vec<PathBuf>,
    env: BTreeMap<String, Secret>,
    max_bytes: Option<usize>,
    bubblewrap: Option<PathBuf>,
}

pub fn read(entry: &Entry, document: &mut Document, draft: &mut Draft) {
    register(entry, document, draft, make);
}

fn make(declared: Declared, folder: &Path) -> Result<Shell> {
    let mut shell = declared.name.into_iter().fold(Shell::new(), Shell::name);
    shell = declared.programs.iter().try_fold(shell, |shell, program| shell.program(program))?;
    shell = declared.folders.iter().try_fold(shell, |shell, path| shell.folder(folder.join(path)))?;
    shell = declared.writable_folders.iter().try_fold(shell, |shell, path| shell.writable_folder(folder.join(path)))?;
    shell = declared.env.iter().try_fold(shell, |shell, (name, Secret(value))| shell.env(name, value))?;
    if let Some(path) = declared.bubblewrap {
        shell = shell.bubblewrap(std::path::absolute(folder.join(path))?);
    }
    Ok(declared.max_bytes.into_iter().fold(shell, Shell::max_bytes))
}
