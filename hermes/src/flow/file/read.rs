//! Reads a flow from a document, and goes on past each problem so as to report them all.

use foldhash::HashSet;
use serde_json::Value;

use super::tree::{Branch, Tree};
use super::{keys, step, template};
use crate::flow::definition::Flow;
use crate::flow::finding::Report;
use crate::flow::resolve::RESERVED;
use crate::flow::term::{CLOSURE, Formula};

/// Gives the closure of a step's key, if there is one that is written so. The flow's own `output` has no step.
pub(crate) type FindClosure<'a> = &'a dyn Fn(&str, &str, &Value) -> Option<Formula>;

pub(super) fn document(tree: &Tree, closure: FindClosure, report: &mut Report) -> Option<Flow> {
    let top = keys::FILE.read(tree, report)?;
    let Some((key, tree)) = top.one_of(&["flow", "pipeline"], "a file holds one flow", report) else {
        report.add(tree.span, "the file holds no flow").help("start it with `flow:`, and indent the rest beneath that");
        return None;
    };
    let start = top.spans().into_iter().find(|(it, _)| *it == key)?.1;
    let keys = keys::FLOW.read(tree, report)?;
    if keys.get("id").is_none() {
        report.add(start, "the flow has no `id`").help("add one, such as `id: daily_report`; the flow is called by it");
    }
    let mut flow = Flow::new(keys.text("id", report).unwrap_or_default());
    report.flow = flow.name.clone();
    flow.source = report.source.clone();
    flow.title = keys.text("name", report);
    flow.description = keys.text("description", report);
    flow.version = keys.text("version", report);
    flow.input_schema = keys.get("input_schema").and_then(|tree| match tree.branch {
        Branch::Map(_) => Some(tree.to_value(report)),
        _ => tree.refuse("input_schema", "a JSON Schema", "{ properties: { query: { type: string } } }", report),
    });

    let steps = match keys.get("steps").map(|tree| (tree, &tree.branch)) {
        Some((_, Branch::List(steps))) if !steps.is_empty() => steps,
        Some((_, Branch::List(_))) | None => {
            report.add(start, "the flow has no steps").help("list them under `steps`, each starting with `- id:`");
            return None;
        }
        Some((tree, _)) => return tree.refuse("steps", "a list", "[{ id: fetch, agent: crawler }]", report),
    };
    let ids: HashSet<_> = steps.iter().filter_map(|step| step.get("id")?.text(report)).collect();
    let formula = |id: &str, key: &str, tree: &Tree, report: &mut Report| {
        let written = tree.to_value(report);
        written.get(CLOSURE).and_then(|_| closure(id, key, &written)).unwrap_or_else(|| {
            let term = match key {
                "inputs_from" => template::paths(tree, report),
                "when" | "until" | "for_each" | "output" => template::bare(tree, &ids, report),
                _ => template::data(tree, &ids, report),
            };
            Formula { term, written }
        })
    };
    flow.steps = steps.iter().filter_map(|tree| step::read(tree, &formula, report)).collect();
    report.step = None;
    flow.output = keys.get("output").map(|tree| formula("", "output", tree, report));
    for step in flow.steps.iter().filter(|step| flow.source.is_some() && RESERVED.contains(&step.id())) {
        let message = format!("a step cannot have the id `{}`, which means something else in expressions", step.id);
        report.add(step.span(&[]), message).help(format!("call it `{}_step`, say", step.id));
    }
    Some(flow)
}
