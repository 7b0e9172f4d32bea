//! `expose:` the recipients that other processes may call.

use crate::config::decode::items;
use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::flow::file::tree::Tree;
use crate::id::Name;

pub fn read(tree: &Tree, document: &mut Document, draft: &mut Draft) {
    for item in items(tree) {
        let Some(name) = document.decode::<Name>(item) else { continue };
        document.mention_unless_pattern(&name, item.span);
        draft.services.expose.push(name);
    }
}
