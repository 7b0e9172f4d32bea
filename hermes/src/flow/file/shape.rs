//! What a run stores of a flow, so that it can finish on the definition that it started with.
//!
//! This is a stored format: `{"steps": [..], "output": ..}`, as in a file. A step that does no more than follow the one
//! before it is cut short, to `[id, recipient]`, or to the id alone if that is the recipient too.

use std::cell::RefCell;

use foldhash::HashMap;
use serde_json::{Map, Value, json};

use super::{read, write};
use crate::content::Content;
use crate::flow::definition::Flow;
use crate::flow::editable;
use crate::flow::finding::{Report, refuse};
use crate::flow::plan::Plan;
use crate::flow::term::CLOSURE;

pub(crate) fn of(flow: &Flow) -> Content {
    let steps = flow.steps.iter().enumerate().map(|(index, step)| {
        let keys = write::step(step);
        let previous = index.checked_sub(1).map(|previous| &flow.steps[previous].id);
        let only_follows =
            keys.len() == 2 + step.depends_on.len() && step.depends_on.iter().map(|it| &it.0).eq(previous);
        match only_follows {
            true if step.id == step.to => json!(step.id),
            true => json!([step.id, step.to]),
            false => keys.into_iter().collect(),
        }
    });
    let mut shape = json!({ "steps": steps.collect::<Value>() });
    if let Some(output) = &flow.output {
        shape["output"] = output.written.clone();
    }
    shape.into()
}

/// The plan of a stored shape, with the closures of `current`. The error names what this process lacks.
pub(crate) fn restore(shape: &Value, current: &Flow) -> Result<Plan, String> {
    let closures = current.steps.iter().flat_map(|step| step.formulas().map(|(key, it)| ((step.id(), key), it)));
    let closures: HashMap<_, _> = closures.chain(current.output.iter().map(|it| (("", "output"), it))).collect();
    let missing = RefCell::new(Vec::new());
    let find = |step: &str, key: &str, written: &Value| {
        let found = closures.get(&(step, key)).filter(|formula| formula.written == *written);
        if found.is_none() {
            let owner = if step.is_empty() { String::new() } else { format!("step `{step}` of ") };
            let reads = &written[CLOSURE];
            missing.borrow_mut().push(format!("the `{key}` closure of {owner}`{}` that reads {reads}", current.name));
        }
        found.map(|&formula| formula.clone())
    };

    let mut report = Report::default();
    let plan = flow(shape, &current.name, &find, &mut report).map(|flow| Plan::new(&flow, &mut report));
    match (plan, refuse(&report.finish())) {
        _ if !missing.borrow().is_empty() => Err(missing.take().join(", and ")),
        (Some(mut plan), Ok(())) => {
            editable::mark(&mut plan);
            Ok(plan)
        }
        (_, refusal) => {
            let why = refusal.err().map(|error| error.to_string()).unwrap_or_default();
            Err(format!("a version of hermes that can read the run's flow ({why})"))
        }
    }
}

pub(crate) fn flow(shape: &Value, name: &str, closures: read::FindClosure, report: &mut Report) -> Option<Flow> {
    read::document(&(&expand(shape, name)).into(), closures, report)
}

/// The shape as a flow file.
pub(crate) fn expand(shape: &Value, name: &str) -> Value {
    let mut flow = shape.as_object().cloned().unwrap_or_else(Map::new);
    let mut previous = None;
    for step in flow.get_mut("steps").and_then(Value::as_array_mut).into_iter().flatten() {
        if !step.is_object() {
            let (id, to) = if step.is_array() { (&step[0], &step[1]) } else { (&*step, &*step) };
            *step = json!({ "id": id, "call": to, "depends_on": Value::from_iter(previous) });
        }
        previous = Some(step["id"].clone());
    }
    flow.insert("id".into(), name.into());
    json!({ "flow": flow })
}
