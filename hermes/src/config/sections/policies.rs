//! `policies:` the timeout, retries, concurrency and budget of single recipients.

use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::flow::file::tree::Tree;

pub fn read(tree: &Tree, document: &mut Document, draft: &mut Draft) {
    for entry in document.entries(tree).unwrap_or_default() {
        document.mentions.push((entry.key.as_str().into(), entry.key_span));
        draft.set(document.decode_entry(&entry), |builder, policy| builder.policy(&entry.key, policy));
    }
}
