//! Turns an entry into registered tools.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::error::Result;
use crate::flow::file::tree::Entry;
use crate::tool::IntoTools;

/// `make` is given the entry's settings, and the folder that their paths are relative to.
pub(super) fn register<S: DeserializeOwned, T: IntoTools>(
    entry: &Entry,
    document: &mut Document,
    draft: &mut Draft,
    make: impl FnOnce(S, &Path) -> Result<T>,
) {
    let Some(settings) = document.decode_entry(entry) else { return };
    let made = make(settings, document.surroundings.folder);
    for tool in document.accept(entry.key_span, made).map(T::into_tools).unwrap_or_default() {
        draft.declare(tool.card().name, entry.key_span, document);
        draft.build(|builder| builder.tool(vec![tool]));
    }
}
