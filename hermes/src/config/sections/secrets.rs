//! `secrets:` the credentials that tools may ask for, by name.

use std::path::PathBuf;

use serde::Deserialize;

use crate::config::decode::place_of;
use crate::config::document::{Document, Purpose};
use crate::config::draft::Draft;
use crate::config::secret::Secret;
use crate::flow::file::tree::Tree;
use crate::secret::SecretSource;

#[derive(Deserialize)]
struct Declared {
    env: Option<String>,
    file: Option<PathBuf>,
}

pub fn read(tree: &Tree, document: &mut Document, draft: &mut Draft) {
    for entry in document.entries(tree).unwrap_or_default() {
        let source = match document.decode_entry(&entry) {
            // Read as `${NAME}` is, since `.env` may be what sets it.
            Some(Declared { env: Some(name), file: None }) => {
                document.fill_secret(&format!("${{{name}}}"), place_of(&entry, "env")).map(SecretSource::fixed)
            }
            Some(Declared { env: None, file: Some(path) }) => Some(match document.surroundings.purpose {
                Purpose::Run => SecretSource::file(document.surroundings.folder.join(path)),
                Purpose::Inspect => SecretSource::fixed(Secret::STAND_IN.into()),
            }),
            Some(_) => {
                let problem = document.report.add(entry.key_span, "a secret has one source");
                problem.help("write `{ env: NAME }` or `{ file: PATH }`");
                None
            }
            None => None,
        };
        draft.set(source, |builder, source| builder.secret(&entry.key, source));
    }
}
