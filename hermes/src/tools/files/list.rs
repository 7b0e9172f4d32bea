//! Lists a page of a folder.

use std::collections::BTreeMap;
use std::io;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::roots::{Place, Roots};
use crate::error::Result;

const PAGE: usize = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    /// The folder: a root's name, or `root/folder`.
    path: String,
    /// Lists only the names after this one: a page's `continue_after`.
    #[serde(default)]
    after: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Listing {
    /// The `after` of the next page, if there is one.
    continue_after: Option<String>,
    entries: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
struct Entry {
    name: String,
    kind: Kind,
    /// A file's size in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    File,
    Folder,
    Link,
    Other,
}

pub(super) fn list(roots: &Roots, arguments: Arguments) -> Result<Listing> {
    let place = roots.find(&arguments.path)?;
    page(&place, &arguments.after).map_err(|error| place.explain(error))
}

fn page(place: &Place, after: &str) -> io::Result<Listing> {
    let (mut first, mut more) = (BTreeMap::new(), false);
    for entry in place.root.dir.read_dir(&place.path)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.as_str() > after {
            first.insert(name, entry);
        }
        if first.len() > PAGE {
            first.pop_last();
            more = true;
        }
    }
    let continue_after = first.keys().next_back().filter(|_| more).cloned();
    let describe = |(name, entry): (String, cap_std::fs::DirEntry)| {
        let (kind, size) = match entry.metadata() {
            Ok(found) if found.is_file() => (Kind::File, Some(found.len())),
            Ok(found) if found.is_dir() => (Kind::Folder, None),
            Ok(found) if found.is_symlink() => (Kind::Link, None),
            _ => (Kind::Other, None),
        };
        Entry { name, kind, size }
    };
    Ok(Listing { continue_after, entries: first.into_iter().map(describe).collect() })
}
