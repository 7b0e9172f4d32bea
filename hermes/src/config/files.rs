//! Finds a project's files, and gathers what is wrong with them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::error::{Error, ErrorKind, Result};

/// Whether the name is that of a YAML or JSON file.
pub(crate) fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|given| ["yaml", "yml", "json"].iter().any(|known| given.eq_ignore_ascii_case(known)))
}

/// `path` itself if it is a file, or else the YAML files in it by name. Hidden files are editors' and are left out.
pub(super) fn yaml_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.into()]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| {
        is_yaml(file) && file.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
    });
    files.sort();
    Ok(files)
}

/// Every value, or else one error that has every error.
pub(crate) fn all_or_every_error<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut messages = Vec::new();
    let keep = |result: Result<T>| result.map_err(|error| messages.push(error.to_string())).ok();
    let values = results.into_iter().filter_map(keep).collect();
    if messages.is_empty() { Ok(values) } else { Err(Error::new(ErrorKind::Config, messages.join("\n\n"))) }
}
