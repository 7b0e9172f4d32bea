//! Writes a step as the keys of a file.

use serde_json::{Value, json};

use crate::flow::check::words;
use crate::flow::finding::Span;
use crate::flow::step::{OnFailure, Step};
use crate::id::Name;

/// The keys that bear on how the step runs, in the order in which a person would write them.
pub(super) fn step(step: &Step) -> Vec<(&'static str, Value)> {
    let ids = |ids: &[(Name, Span)]| match ids {
        [] => Value::Null,
        [(only, _)] => json!(only),
        _ => ids.iter().map(|(id, _)| id.as_str()).collect(),
    };
    let unless_default = |choice| json!(Some(choice).filter(|&choice| choice != OnFailure::default()));
    let head = [
        ("id", json!(step.id)),
        (step.kind.map_or("call", |kind| words(kind).0), json!(step.to)),
        ("depends_on", ids(&step.depends_on)),
    ];
    let tail = [
        ("concurrency", json!(step.concurrency)),
        ("max_rounds", json!(step.max_rounds)),
        ("timeout", json!(step.options.timeout.map(|timeout| humantime::format_duration(timeout).to_string()))),
        ("retry", json!(step.options.retry)),
        ("metadata", json!(Some(&step.options.metadata).filter(|metadata| !metadata.is_empty()))),
        ("on_error", unless_default(step.on_error)),
        ("on_timeout", unless_default(step.on_timeout)),
        ("on_reject", json!(step.on_reject)),
        ("next", ids(&step.next)),
    ];
    let is_set = |(_, value): &(_, Value)| !value.is_null();
    let formulas = step.formulas().map(|(key, formula)| (key, formula.written.clone()));
    head.into_iter().filter(is_set).chain(formulas).chain(tail.into_iter().filter(is_set)).collect()
}
