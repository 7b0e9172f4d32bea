//! Replaces a file in one step, so that a reader or a crash finds the old text or the new.

use std::io::{self, Write};

use cap_std::fs::{Metadata, OpenOptions, Permissions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::roots::{Place, Roots, require_file};
use crate::error::Result;
use crate::tools::built_in::refused;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    /// The file, as `root/folder/name`. Missing folders are made.
    path: String,
    /// All that the file is to hold.
    text: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Written {
    path: String,
    /// In bytes.
    size: usize,
}

pub(super) fn write(roots: &Roots, Arguments { path, text }: Arguments) -> Result<Written> {
    let place = roots.find(&path)?;
    if !place.root.writable {
        return Err(refused(format!("`{path}` is read-only: move its root to the file tools' `writable_roots`")));
    }
    roots.check_size(&place, text.len() as u64)?;
    replace(&place, text.as_bytes()).map_err(|error| place.explain(error))?;
    Ok(Written { path: place.shown, size: text.len() })
}

fn replace(place: &Place, bytes: &[u8]) -> io::Result<()> {
    place.require_no_credentials()?;
    let root = &place.root.dir;
    let old = match root.symlink_metadata(&place.path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        found => Some(found?),
    };
    old.as_ref().map_or(Ok(()), require_file)?;
    let (parent, name) = place.path.parent().zip(place.path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
    root.create_dir_all(parent)?;
    let folder = root.open_dir(parent)?;

    let draft = format!(".hermes-{}", uuid::Uuid::new_v4().simple());
    let mut file = folder.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
    (old.map_or(Ok(()), |old| file.set_permissions(kept_permissions(&old))))
        .and_then(|()| file.write_all(bytes))
        .and_then(|()| file.sync_all())
        .and_then(|()| folder.rename(&draft, &folder, name))
        .inspect_err(|_| _ = folder.remove_file(&draft))?;
    // The journal is about to say that the file is written, so the new name must last too.
    #[cfg(unix)]
    folder.open(".")?.sync_all()?;
    Ok(())
}

/// New text must not come to run as this process's user.
#[cfg(unix)]
fn kept_permissions(old: &Metadata) -> Permissions {
    use cap_std::fs::PermissionsExt;

    Permissions::from_mode(old.permissions().mode() & 0o777)
}

#[cfg(not(unix))]
fn kept_permissions(old: &Metadata) -> Permissions {
    old.permissions()
}
