//! `tools.sql:` databases, by the names that their tools start with.

use std::path::Path;

use serde::Deserialize;

use super::register::register;
use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::config::secret::Secret;
use crate::error::{Error, ErrorKind, Result};
use crate::flow::file::tree::Entry;
use crate::tools::Sql;

#[derive(Deserialize)]
struct Declared {
    dsn: Secret,
    #[serde(default)]
    writable: bool,
    #[cfg(feature = "postgres")]
    password_secret: Option<crate::id::Name>,
    #[cfg(feature = "postgres")]
    #[serde(default)]
    allow_privileged_role: bool,
}

pub fn read(section: &Entry, document: &mut Document, draft: &mut Draft) {
    for entry in document.entries(section.value).unwrap_or_default() {
        register(&entry, document, draft, |declared: Declared, folder| {
            let sql = database(&declared, folder)?.name(&entry.key);
            Ok(if declared.writable { sql.writable() } else { sql })
        });
    }
}

fn database(declared: &Declared, folder: &Path) -> Result<Sql> {
    match declared.dsn.0.split_once("://") {
        _ if declared.dsn.0 == Secret::STAND_IN => Ok(Sql::stand_in()),
        Some(("sqlite", path)) => Sql::sqlite(folder.join(path)),
        #[cfg(feature = "postgres")]
        Some(("postgres" | "postgresql", _)) => {
            let sql =
                declared.password_secret.iter().cloned().fold(Sql::postgres(&declared.dsn.0)?, Sql::password_secret);
            Ok(if declared.allow_privileged_role { sql.allow_privileged_role() } else { sql })
        }
        _ => {
            let message = "a DSN starts with `sqlite://`, or with `postgres://` given the feature `postgres`";
            Err(Error::new(ErrorKind::Config, message))
        }
    }
}
