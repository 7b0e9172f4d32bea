//! A flow as it was written, and how it is written in code.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use smol_str::format_smolstr;

use super::closure::{self, Reads, closure};
use super::finding::{Report, Source};
use super::step::Step;
use super::term::Formula;
use crate::card::input_schema;
use crate::id::Name;

/// Steps, and the order between them. Each starts as soon as those before it have ended.
///
/// ```
/// use hermes::flow::{Flow, Step};
///
/// let flow = Flow::new("digest")
///     .then("fetch")
///     .parallel(["summarise", "translate"])
///     .then(Step::new("send", "mailer").when("fetch.output.count", |count: u32| count > 0));
/// assert_eq!(flow.steps().len(), 4);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a flow does nothing until it is registered"]
pub struct Flow {
    pub(crate) name: Name,
    pub(crate) title: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) input_schema: Option<Value>,
    pub(crate) steps: Vec<Step>,
    pub(crate) output: Option<Formula>,
    pub(crate) source: Option<Arc<Source>>,
    /// The steps that `then` follows.
    tail: Range<usize>,
    /// The highest number that each id has been given.
    numbers: HashMap<Name, usize>,
}

impl Flow {
    /// A flow with no steps yet. It is called by `name`, as an agent is.
    pub fn new(name: impl Into<Name>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Adds a step after the one added last, or after all that were last added in [`parallel`](Self::parallel).
    ///
    /// A recipient named twice gives the ids `name` and `name_2`.
    pub fn then(self, step: impl Into<Step>) -> Self {
        self.parallel([step])
    }

    /// As [`then`](Self::then), for steps that run beside each other.
    pub fn parallel(mut self, steps: impl IntoIterator<Item = impl Into<Step>>) -> Self {
        let before: Vec<_> = self.steps[self.tail.clone()].iter().map(|step| step.id.clone()).collect();
        let first = self.steps.len();
        steps.into_iter().for_each(|step| self.push(step.into().depends_on(before.iter().cloned())));
        if first < self.steps.len() {
            self.tail = first..self.steps.len();
        }
        self
    }

    /// Adds a step whose place comes only from what it reads, and from `depends_on` and `next`.
    pub fn step(self, step: impl Into<Step>) -> Self {
        Self { tail: 0..0, ..self }.then(step)
    }

    /// Says what the flow does, for people and models.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// Labels this edition of the flow, for people.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    /// Says that the flow takes a `T`, so that its steps can be checked against it.
    pub fn input<T: JsonSchema>(self) -> Self {
        Self { input_schema: Some(input_schema::<T>()), ..self }
    }

    /// Gives the value at `path` as the result, or null if its step gave no output.
    ///
    /// The default is the output of the one last step, or else an object keyed by the last steps' ids.
    pub fn output(self, path: &str) -> Self {
        Self { output: Some(closure::path(path)), ..self }
    }

    /// Gives what `make` gives as the result, or null if it needs an output that was not given.
    pub fn output_with<T: DeserializeOwned, O: Serialize + 'static>(
        self,
        reads: impl Reads,
        make: impl Fn(T) -> O + Send + Sync + 'static,
    ) -> Self {
        Self { output: Some(closure(reads, move |value| Ok(make(value)))), ..self }
    }

    /// The name that it is called by, which a file gives as `id`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its steps, in the order in which they were added.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub(crate) fn report(&self) -> Report {
        Report::new(self.name.clone(), self.source.clone())
    }

    fn push(&mut self, mut step: Step) {
        let stem = step.id.clone();
        while step.is_unnamed && self.numbers.contains_key(&step.id) {
            let number = self.numbers.entry(stem.clone()).or_default();
            *number += 1;
            step.id = format_smolstr!("{stem}_{number}");
        }
        self.numbers.entry(step.id.clone()).or_insert(1);
        self.steps.push(step);
    }
}
