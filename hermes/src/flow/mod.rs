//! Flows as data.

use crate::address::Named;
use crate::id::Name;

/// Steps, and the order between them.
#[derive(Clone, Debug)]
pub struct Flow {
    name: Name,
    pub(crate) steps: Vec<Step>,
}

/// One call in a flow.
#[derive(Clone, Debug)]
pub struct Step {
    pub(crate) id: Name,
    pub(crate) to: Name,
}

impl Step {
    /// A step called `id` that calls `to`.
    pub fn new(id: impl Into<Name>, to: impl Named) -> Self {
        Self { id: id.into(), to: to.to_name() }
    }
}

impl<N: Named> From<N> for Step {
    fn from(to: N) -> Self {
        Self::new(to.to_name(), to)
    }
}

impl Flow {
    /// A flow with no steps yet.
    pub fn new(name: impl Into<Name>) -> Self {
        Self { name: name.into(), steps: Vec::new() }
    }

    /// Adds a step after the last one.
    pub fn then(mut self, step: impl Into<Step>) -> Self {
        self.steps.push(step.into());
        self
    }

    /// The name that it is called by.
    pub fn name(&self) -> &str {
        &self.name
    }
}
