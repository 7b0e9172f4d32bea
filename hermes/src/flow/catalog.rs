//! Checks flows against a directory, alone or as a set that may call each other.

use std::collections::BTreeSet;

use super::check::check;
use super::definition::Flow;
use super::finding::{Finding, refuse};
use super::plan::Plan;
use super::{editable, graph};
use crate::card::{Directory, Listing, RecipientKind};
use crate::error::Result;

/// A flow that can be run.
pub(crate) struct Checked {
    pub plan: Plan,
    /// The flows of its set that it calls, directly or through others.
    pub sub_flows: BTreeSet<usize>,
}

impl Flow {
    /// Finds every problem that would keep this flow from running among the recipients of `directory`.
    ///
    /// It runs nothing. Building a runtime does this for each of its flows.
    pub fn check(&self, directory: &Directory) -> Vec<Finding> {
        let mut report = self.report();
        check(self, &Plan::new(self, &mut report), Some(directory), &mut report);
        report.finish()
    }
}

/// Adds a listing for each flow, and checks them all. The error has every problem.
pub(crate) fn enlist(flows: &[Flow], directory: &mut Directory) -> Result<Vec<Checked>> {
    let first = directory.listings().len();
    for flow in flows {
        let description = flow.description.as_ref().or(flow.title.as_ref()).cloned().unwrap_or_default();
        directory.add(Listing::new(flow.name.clone(), RecipientKind::Flow, description))?;
    }
    let mut reports: Vec<_> = flows.iter().map(Flow::report).collect();
    let plans = flows.iter().zip(&mut reports).map(|(flow, report)| Plan::new(flow, report));
    let mut checked: Vec<_> = plans.map(|plan| Checked { plan, sub_flows: BTreeSet::new() }).collect();

    let callees = |(index, flow): (usize, &Flow)| {
        let called = flow.steps.iter().filter_map(|step| directory.find(&step.to).ok()?.index.checked_sub(first));
        // A flow that calls itself is reported with its step.
        called.filter(|&callee| callee != index).collect::<Vec<_>>()
    };
    let calls: Vec<_> = flows.iter().enumerate().map(callees).collect();
    let sorted = graph::sort(&calls);
    for cycle in &sorted.cycles {
        let (report, circle) = (&mut reports[cycle[0]], graph::describe(cycle, "calls", |flow| flows[flow].name()));
        let step =
            flows[cycle[0]].steps.iter().find(|step| step.to == flows[cycle[1]].name).expect("it calls that flow");
        report.step = Some(step.id.clone());
        let problem = report.add(step.recipient_span(), format!("the flows form a cycle: {circle}"));
        problem.help("to repeat a step or a sub-flow, use `until`");
    }
    // A flow's schemas must be known before its callers are checked.
    for index in sorted.order {
        let signature = check(&flows[index], &checked[index].plan, Some(directory), &mut reports[index]);
        let listing = directory.listing_mut(first + index);
        (listing.input_schema, listing.output_schema) = (signature.input, signature.output);
        let beneath = calls[index].iter().flat_map(|&callee| checked[callee].sub_flows.iter().copied().chain([callee]));
        checked[index].sub_flows = beneath.collect();
    }
    refuse(&reports.into_iter().flat_map(|report| report.finish()).collect::<Vec<_>>())?;
    checked.iter_mut().for_each(|flow| editable::mark(&mut flow.plan));
    Ok(checked)
}
