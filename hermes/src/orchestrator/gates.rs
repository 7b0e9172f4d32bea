//! Keeps steps from running on an approval that was not given.

use std::collections::{BTreeMap, BTreeSet};

use crate::flow::plan::Plan;

#[derive(Default)]
pub(super) struct Gates {
    /// Approvals that were given, or not needed.
    open: BTreeSet<usize>,
    /// For a step, the refused approvals before it, and whether a step in between ran knowing of each.
    refusals: BTreeMap<usize, BTreeMap<usize, bool>>,
}

impl Gates {
    pub fn open(&mut self, approval: usize) {
        self.open.insert(approval);
    }

    /// The approval was rejected, failed or got no answer.
    pub fn refuse(&mut self, approval: usize) {
        self.refusals.entry(approval).or_default().insert(approval, false);
    }

    /// The step runs, so those after it follow from it and not from a refusal before it.
    pub fn pass(&mut self, step: usize) {
        self.refusals.get_mut(&step).into_iter().flat_map(BTreeMap::values_mut).for_each(|is_known| *is_known = true);
    }

    /// Whether the step may go on to its own `when`. Its predecessors must have ended.
    pub fn admits(&mut self, step: usize, plan: &Plan) -> bool {
        let node = &plan.nodes[step];
        let mut refusals = BTreeMap::new();
        for (&approval, &is_known) in node.before.iter().filter_map(|earlier| self.refusals.get(earlier)).flatten() {
            *refusals.entry(approval).or_default() |= is_known;
        }
        let just_before = node.before.iter().filter(|&&it| plan.nodes[it].is_approval() && !self.open.contains(&it));
        let further_back =
            refusals.iter().filter(|(_, is_known): &(_, &bool)| !**is_known).map(|(approval, _)| approval);
        let admits = just_before.chain(further_back).all(|approval| node.decisions.contains(approval));
        if !refusals.is_empty() {
            self.refusals.insert(step, refusals);
        }
        admits
    }
}
