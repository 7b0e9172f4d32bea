//! `flows:` the flow files, and folders of them.

use crate::config::decode::items;
use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::config::files::yaml_files;
use crate::error::{Error, ErrorKind};
use crate::flow::Flow;
use crate::flow::file::tree::Tree;
use crate::flow::finding::Span;

const DEFAULT: &str = "flows";

pub fn read(tree: &Tree, document: &mut Document, draft: &mut Draft) {
    let folder = document.surroundings.folder;
    let mut places: Vec<_> =
        items(tree).iter().filter_map(|it| Some((folder.join(document.text(it)?), it.span))).collect();
    if tree.span == Span::default() && folder.join(DEFAULT).is_dir() {
        places.push((folder.join(DEFAULT), tree.span));
    }
    for (place, span) in places {
        let files = yaml_files(&place).unwrap_or_else(|error| {
            let problem = document.report.add(span, format!("cannot read `{}`: {error}", place.display()));
            problem.help("name a flow's file or a folder of them, relative to this file");
            Vec::new()
        });
        for file in files {
            if draft.files.contains(&file) {
                continue;
            }
            let flow = Flow::from_file(&file).and_then(|flow| match draft.names.insert(flow.name().into()) {
                true => Ok(flow),
                false => Err(taken(&flow, &draft.flows)),
            });
            let flow = draft.keep(&file, flow);
            draft.flows.extend(flow);
        }
    }
}

fn taken(flow: &Flow, others: &[Flow]) -> Error {
    let file = |flow: &Flow| flow.source.as_ref().map(|source| format!("`{}`", source.file)).unwrap_or_default();
    let other =
        others.iter().find(|other| other.name() == flow.name()).map_or_else(|| "another recipient".into(), file);
    Error::new(
        ErrorKind::Config,
        format!("{} and {other} are both called `{}`: change an `id`", file(flow), flow.name()),
    )
}
