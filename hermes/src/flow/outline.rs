//! A flow's steps and the order between them, for drawing.

use serde::Serialize;
use serde_json::Value;

use super::check::words;
use super::closure::closure;
use super::definition::Flow;
use super::file::shape;
use super::plan::Plan;
use super::step::Step;
use super::term::{CLOSURE, Formula};
use crate::card::{EVENT, SLEEP};
use crate::id::Name;

/// A step, as a drawing of its flow shows it.
#[derive(Serialize, utoipa::ToSchema)]
pub(crate) struct StepOutline {
    /// Its id.
    #[schema(value_type = String)]
    id: Name,
    /// Its name for people.
    name: Option<String>,
    /// The address that it calls.
    #[schema(value_type = String)]
    recipient: Name,
    /// `agent`, `tool`, `flow`, `approval`, `sleep`, `event`, or `call` if the step does not say.
    kind: &'static str,
    /// The indices of the steps that must end first, whether by `next`, `depends_on` or a reference.
    after: Vec<usize>,
    /// Its condition, as written.
    when: Option<String>,
    /// The list that it fans out over, as written.
    for_each: Option<String>,
    /// The condition that ends its rounds, as written.
    until: Option<String>,
}

/// The flow need not pass the checker. A link to a step that does not exist is left out.
pub(crate) fn of_flow(flow: &Flow) -> Vec<StepOutline> {
    let plan = Plan::new(flow, &mut flow.report());
    let outline = |step: &Step, after| StepOutline {
        id: step.id.clone(),
        name: step.title.clone(),
        recipient: step.to.clone(),
        kind: kind(step),
        after,
        when: step.when.as_ref().map(written),
        for_each: step.for_each.as_ref().map(written),
        until: step.until.as_ref().map(written),
    };
    flow.steps.iter().zip(plan.nodes).map(|(step, node)| outline(step, node.before)).collect()
}

/// The steps of a definition that a run has pinned. Its closures need not be in this process.
pub(crate) fn of_pinned(name: &str, pinned: &Value) -> Vec<StepOutline> {
    let stand_in = |_: &str, _: &str, written: &Value| {
        let reads = &written[CLOSURE];
        let paths = reads.as_array().map_or(std::slice::from_ref(reads), Vec::as_slice);
        Some(closure(Vec::from_iter(paths.iter().filter_map(Value::as_str)), |read: Value| Ok(read)))
    };
    shape::flow(pinned, name, &stand_in, &mut Default::default()).as_ref().map(of_flow).unwrap_or_default()
}

fn kind(step: &Step) -> &'static str {
    match step.to.as_str() {
        _ if step.is_approval() => "approval",
        SLEEP => "sleep",
        EVENT => "event",
        _ => step.kind.map_or("call", |kind| words(kind).0),
    }
}

fn written(formula: &Formula) -> String {
    match formula.written.as_str() {
        Some(text) => text.trim().trim_start_matches("{{").trim_end_matches("}}").trim().into(),
        None if formula.is_closure() => "(in code)".into(),
        None => formula.written.to_string(),
    }
}
