//! `agents:` the agents that a model drives, and those in the files of `agents/`.

use std::path::Path;

use serde_json::Value;

use crate::agent::Agent;
use crate::agents::AgentSpec;
use crate::card::model_address;
use crate::config::decode::{items, place_of};
use crate::config::document::Document;
use crate::config::draft::Draft;
use crate::config::files::yaml_files;
use crate::error::{Error, ErrorKind};
use crate::flow::file::tree::{Branch, Entry, Tree};
use crate::flow::finding::Span;

const FOLDER: &str = "agents";

pub fn read<'a>(tree: &Tree, document: &mut Document<'a>, draft: &mut Draft<'a>) {
    for entry in document.entries(tree).unwrap_or_default() {
        if let Some(name) = entry.value.get("name").filter(|it| document.text(it).is_some_and(|it| it != entry.key)) {
            document.report.add(name.span, "an agent's name is its key here").help("leave `name` out");
        }
        register(&entry, document, draft);
    }

    let folder = document.surroundings.folder.join(FOLDER);
    match folder.is_dir().then(|| yaml_files(&folder)) {
        Some(Ok(files)) => files.iter().for_each(|file| read_file(file, document, draft)),
        Some(Err(error)) => {
            draft.errors.push(Error::new(ErrorKind::Config, format!("cannot read `{}`: {error}", folder.display())))
        }
        None => {}
    }
}

/// The agent is called as its file is, unless it has a `name`.
fn read_file<'a>(file: &Path, configuration: &Document<'a>, draft: &mut Draft<'a>) {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let Some((mut document, tree)) = draft.keep(file, Document::open(file, configuration.surroundings)) else {
        draft.names.insert(stem.into());
        return;
    };
    match &tree {
        Some(tree) => {
            let named = tree.get("name").and_then(|name| Some((document.text(name)?, name.span)));
            let (key, key_span) = named.unwrap_or((stem, Span::default()));
            register(&Entry { key, key_span, value: tree }, &mut document, draft);
        }
        None => _ = draft.names.insert(stem.into()),
    }
    draft.documents.push(document);
}

fn register(entry: &Entry, document: &mut Document, draft: &mut Draft) {
    draft.declare(entry.key.as_str().into(), entry.key_span, document);
    if matches!(entry.value.branch, Branch::Scalar(Value::Null)) {
        let problem = document.report.add(entry.key_span, format!("the agent `{}` is empty", entry.key));
        problem.help("give it instructions, such as `role_description: You compare prices.`");
    }
    let Some(agent) = document.decode_entry::<AgentSpec>(entry) else { return };
    document.mentions.extend(agent.card().models.iter().map(|model| (model_address(model), place_of(entry, "model"))));
    for item in ["tools", "handoffs"].into_iter().filter_map(|key| entry.value.get(key)).flat_map(items) {
        let name = document.text(item).unwrap_or_default();
        document.mention_unless_pattern(&name, item.span);
    }
    draft.build(|builder| builder.agent(agent.name(&entry.key)));
}
