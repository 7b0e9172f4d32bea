//! Reads one step of a file.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use smol_str::format_smolstr;

use super::keys::{self, Keys};
use super::tree::{Branch, Tree};
use crate::card::RecipientKind;
use crate::card::{EVENT, SLEEP};
use crate::flow::finding::{Report, Span};
use crate::flow::step::{OnFailure, Step};
use crate::flow::term::{Form, Formula};
use crate::id::Name;
use crate::policy::RetryPolicy;
use crate::time::duration;

/// Reads the formula under a key of the step with the given id.
pub(super) type ReadFormula<'a> = &'a dyn Fn(&str, &str, &Tree, &mut Report) -> Formula;

pub(super) fn read(tree: &Tree, formula: ReadFormula, report: &mut Report) -> Option<Step> {
    report.step = tree.get("id").and_then(|id| id.text(report)).map(Name::from);
    let keys = keys::STEP.read(tree, report)?;
    if keys.get("id").is_none() {
        let first = keys.0.first().map_or(tree.span, |(_, entry)| entry.key_span);
        report.add(first, "this step has no `id`").help("add one, such as `id: fetch`; other steps know it by that");
    }
    let id = Name::from(keys.text("id", report)?);
    let [inputs, inputs_from, when, for_each, until] = ["inputs", "inputs_from", "when", "for_each", "until"]
        .map(|key| Some(formula(&id, key, keys.get(key)?, report)));
    let mut step = Step {
        title: keys.text("name", report),
        description: keys.text("description", report),
        depends_on: ids(&keys, "depends_on", report),
        next: ids(&keys, "next", report),
        concurrency: keys.number("concurrency", report),
        max_rounds: keys.number("max_rounds", report),
        on_error: on_failure(&keys, "on_error", report).unwrap_or_default(),
        on_timeout: on_failure(&keys, "on_timeout", report).unwrap_or_default(),
        on_reject: on_failure(&keys, "on_reject", report),
        spans: keys.spans(),
        ..Step { id, inputs, inputs_from, when, for_each, until, ..Step::default() }
    };
    options(&mut step, &keys, report);
    recipient(&mut step, &keys, formula, report);
    Some(step)
}

fn recipient(step: &mut Step, keys: &Keys, formula: ReadFormula, report: &mut Report) {
    const KEYS: [&str; 6] = ["agent", "tool", "flow", "call", "sleep", "wait_for"];
    let Some((key, tree)) = keys.one_of(&KEYS, "a step does one thing; make two steps", report) else {
        let message = format!("step `{}` calls nothing", step.id);
        report.add(step.span(&[]), message).help("give it `agent`, `tool`, `flow`, `sleep` or `wait_for`");
        return;
    };
    if !matches!(key, "agent" | "call") {
        keys.one_of(&[key, "action"], "only an agent has actions", report);
    }
    let (to, field) = match key {
        "sleep" => (SLEEP, "duration"),
        "wait_for" => (EVENT, "name"),
        _ => {
            let name = keys.text(key, report).unwrap_or_default();
            if name.is_empty() && tree.text(report).is_some() {
                report.add(tree.span, format!("`{key}` is empty")).help("give the name that it is registered under");
            }
            let action = keys.text("action", report).filter(|_| matches!(key, "agent" | "call") && !name.is_empty());
            step.to = action.map_or_else(|| name.as_str().into(), |action| format_smolstr!("{name}.{action}"));
            step.kind = RecipientKind::deserialize(json!(key)).ok();
            return;
        }
    };
    keys.one_of(&[key, "inputs", "inputs_from"], "this kind of step takes no other input", report);
    let Formula { term, written } = formula(&step.id, key, tree, report);
    match (&term.form, key) {
        (Form::Constant(_) | Form::List(_) | Form::Object(..), "sleep") => _ = time(keys, key, report),
        (Form::Constant(_) | Form::List(_) | Form::Object(..), _) if !written.is_string() => {
            tree.refuse::<()>(key, "an event's name", "paid", report);
        }
        _ => {}
    }
    step.to = to.into();
    let term = Form::Object(vec![(field.into(), tree.span)], vec![term]).at(tree.span);
    step.inputs = Some(Formula { term, written: json!({ field: written }) });
}

fn options(step: &mut Step, keys: &Keys, report: &mut Report) {
    step.options.timeout = time(keys, "timeout", report);
    step.options.retry = retry(keys, report);
    match keys.get("metadata").map(|tree| (tree, tree.to_value(report))) {
        Some((_, Value::Object(fields))) => {
            fields.into_iter().for_each(|(key, it)| step.options.metadata.insert(key, it))
        }
        Some((tree, _)) => _ = tree.refuse::<()>("metadata", "a mapping", "{ scene: billing }", report),
        None => {}
    }
    if let Some(priority) = keys.number::<i64>("priority", report) {
        step.options.metadata.insert("priority", priority);
    }
}

fn retry(step: &Keys, report: &mut Report) -> Option<RetryPolicy> {
    let tree = step.get("retry")?;
    match tree.branch {
        Branch::Scalar(Value::Number(_)) => return step.number("retry", report).map(RetryPolicy::retries),
        Branch::Map(_) => {}
        _ => return tree.refuse("retry", "a count or a mapping", "{ max_retries: 2, delay: 1s }", report),
    }
    let keys = keys::RETRY.read(tree, report)?;
    let mut retry = keys.number("max_retries", report).map(RetryPolicy::retries).unwrap_or_default();
    retry = time(&keys, "delay", report).map_or(retry, |delay| retry.delay(delay));
    retry = time(&keys, "max_delay", report).map_or(retry, |delay| retry.max_delay(delay));
    match keys.get("on_timeout").map(|tree| (tree, &tree.branch)) {
        None | Some((_, Branch::Scalar(Value::Bool(false)))) => Some(retry),
        Some((_, Branch::Scalar(Value::Bool(true)))) => Some(retry.on_timeout()),
        Some((tree, _)) => tree.refuse("on_timeout", "true or false inside `retry`", "true", report),
    }
}

fn time(keys: &Keys, key: &str, report: &mut Report) -> Option<Duration> {
    let tree = keys.get(key)?;
    let Branch::Scalar(value @ (Value::String(_) | Value::Number(_))) = &tree.branch else {
        return tree.refuse(key, "a duration", "30s", report);
    };
    let refuse = |error: serde_json::Error| {
        let text = error.to_string();
        let (message, help) = text.rsplit_once(": ").unwrap_or((&text, ""));
        report.add(tree.span, message).help(help);
    };
    duration::deserialize(value).map_err(refuse).ok()
}

fn on_failure(keys: &Keys, key: &str, report: &mut Report) -> Option<OnFailure> {
    let (tree, choices) = (keys.get(key)?, ["fail", "continue", "cancel_pipeline"]);
    let text = tree.text(report).or_else(|| tree.refuse(key, "a word", "continue", report))?;
    let refuse =
        |_| _ = report.unknown(tree.span, format!("`{key}` cannot be `{text}`"), &text, "choices", choices.into_iter());
    OnFailure::deserialize(json!(text)).map_err(refuse).ok()
}

fn ids(keys: &Keys, key: &str, report: &mut Report) -> Vec<(Name, Span)> {
    let id = |tree: &Tree| {
        let id =
            tree.text(report).or_else(|| tree.refuse(key, "a step's id, or a list of them", "[fetch, parse]", report));
        Some((id?.into(), tree.span))
    };
    keys.get(key).into_iter().flat_map(Tree::items).filter_map(id).collect()
}
