//! Settings that make no sense, alone or together.

use super::definition::Flow;
use super::finding::{Report, Span};
use super::step::Step;
use super::term::Formula;
use crate::id::Id;

pub(crate) fn check_flow(flow: &Flow, report: &mut Report) {
    if flow.steps.is_empty() && flow.source.is_none() {
        report.add(Span::default(), "the flow has no steps").help("add one with `then`");
    }
}

pub(crate) fn check_step(step: &Step, report: &mut Report) {
    let mut refuse = |broken: bool, keys: &[&str], message: &str, help: &str| {
        if broken {
            report.add(step.span(keys), message).help(help);
        }
    };
    let (fans_out, repeats) = (step.for_each.is_some(), step.until.is_some());
    refuse(
        step.id.is_empty() || step.id.len() > Id::MAX_LEN || step.id.contains(char::is_control),
        &[],
        &format!("a step's id must be 1 to {} bytes long, with no control characters", Id::MAX_LEN),
        "use a short word, such as `fetch`",
    );
    refuse(
        repeats && step.max_rounds.is_none(),
        &["until"],
        "`until` needs `max_rounds`",
        "set `max_rounds` to the most calls that the step may make",
    );
    refuse(
        !repeats && step.max_rounds.is_some(),
        &["max_rounds"],
        "`max_rounds` does nothing without `until`",
        "say in `until` when to stop; to repeat after a failure, use `retry`",
    );
    refuse(step.max_rounds == Some(0), &["max_rounds"], "`max_rounds` must be at least 1", "the first call is a round");
    refuse(
        !fans_out && step.concurrency.is_some(),
        &["concurrency"],
        "`concurrency` does nothing without `for_each`",
        "to limit a recipient over all runs, set `concurrency` on its card",
    );
    refuse(
        step.concurrency == Some(0),
        &["concurrency"],
        "`concurrency` must be at least 1",
        "1 takes the items one at a time",
    );
    refuse(
        step.on_reject.is_some() && !step.is_approval(),
        &["on_reject"],
        "`on_reject` does nothing on a step that is not an approval",
        "move it to the `human_approver` step, or use `on_error`",
    );
    refuse(
        step.is_approval() && (fans_out || repeats),
        &["for_each", "until"],
        "an approval gives one decision, so it cannot have `for_each` or `until`",
        "put the approval and the steps that it gates in a sub-flow, and repeat that",
    );
    refuse(
        step.inputs_from.is_some() && step.inputs.as_ref().is_some_and(Formula::is_closure),
        &[],
        "a closure gives the whole input, so it cannot go with `inputs_from`",
        "have the closure read those paths too",
    );
    refuse(
        step.options.metadata.get("tenant").is_some(),
        &["metadata"],
        "a step cannot set `tenant`",
        "set it on the run, and every step inherits it",
    );
    if let Err(error) = step.options.metadata.check() {
        report.add(step.span(&["metadata"]), error.message());
    }
}
