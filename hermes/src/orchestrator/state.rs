//! What one attempt at a flow knows so far, and the values that follow from it.

use serde_json::{Value, json};

use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::flow::datum::{Datum, Fault, describe};
use crate::flow::evaluate::Evaluator;
use crate::flow::plan::Plan;
use crate::flow::reference::Root;
use crate::flow::term::{Form, Term};
use crate::id::Name;
use crate::journal::{Place, Status};

/// Where a flow's decisions are written down. Neither method waits.
pub(super) trait Recorder: Sync {
    /// Gives the recorded result, or else calls `decide` and records that.
    fn decide(&self, place: &Place, role: &'static str, decide: &mut dyn FnMut() -> Result<Content>)
    -> Result<Content>;

    fn skip(&self, place: &Place, recipient: &Name);
}

/// One call of a step.
#[derive(Clone, Copy)]
pub(super) struct Task {
    pub step: usize,
    pub item: Option<u32>,
    pub round: u32,
}

pub(super) struct State<'a> {
    pub plan: &'a Plan,
    pub input: &'a Content,
    pub recorder: &'a dyn Recorder,
    /// One for each step.
    pub slots: Vec<Slot>,
}

pub(super) struct Slot {
    /// How many predecessors have yet to end.
    pub waiting: u32,
    pub status: Status,
    pub output: Option<Content>,
    pub error: Option<Error>,
    pub fan: Option<Box<Fan>>,
}

/// A `for_each` under way.
pub(super) struct Fan {
    pub items: Vec<Content>,
    pub outputs: Vec<Value>,
    pub started: usize,
    pub ended: usize,
    pub skipped: usize,
}

/// Why a task gives no output.
pub(super) enum Stop {
    Skip,
    Fail(Error),
    /// The flow ends, whatever the step says of errors.
    Abort(Error),
}

impl Task {
    pub fn of(step: usize) -> Self {
        Self { step, item: None, round: 0 }
    }
}

impl<'a> State<'a> {
    pub fn new(plan: &'a Plan, input: &'a Content, recorder: &'a dyn Recorder) -> Self {
        let slot = |waiting| Slot { waiting, status: Status::Pending, output: None, error: None, fan: None };
        Self { plan, input, recorder, slots: plan.nodes.iter().map(|node| slot(node.before.len() as u32)).collect() }
    }

    pub fn place(&self, task: Task) -> Place {
        Place { step: self.plan.nodes[task.step].id.clone(), item: task.item, round: task.round }
    }

    /// What `steps` hand to the step after them, unless there is just one and it gave nothing.
    pub fn passed_on(&self, steps: &[usize]) -> Option<Content> {
        let field = |&step: &usize| {
            Some((String::from(&*self.plan.nodes[step].id), Value::clone(self.slots[step].output.as_ref()?)))
        };
        match *steps {
            [] => Some(self.input.clone()),
            [only] => self.slots[only].output.clone(),
            _ => Some(Value::Object(steps.iter().filter_map(field).collect()).into()),
        }
    }

    /// What the task's first round is sent.
    pub fn input_of(&self, task: Task) -> Result<Content, Stop> {
        let node = &self.plan.nodes[task.step];
        match (&node.input, self.item(task)) {
            (Some(input), _) => self.work_out(task, "inputs", input, None, |input| Ok(input.into_content())),
            (None, Some(item)) => Ok(item.clone()),
            (None, None) => self.passed_on(&node.before).ok_or(Stop::Skip),
        }
    }

    /// `latest` is the output of the round that has just ended.
    pub fn holds(&self, task: Task, key: &'static str, test: &Term, latest: Option<&Content>) -> Result<bool, Stop> {
        self.work_out(task, key, test, latest, |value| {
            value.as_bool().ok_or_else(|| format!("expected true or false, found {}", describe(&value)))
        })
    }

    pub fn items(&self, task: Task, list: &Term) -> Result<Vec<Content>, Stop> {
        self.work_out(task, "for_each", list, None, |list| match &*list {
            Value::Array(items) => Ok(items.iter().cloned().map(Content::from).collect()),
            other => Err(format!("expected a list, found {}", describe(other))),
        })
    }

    /// The flow's result, once every step has ended.
    pub fn result(&self) -> Result<Content> {
        let Some(output) = &self.plan.output else { return Ok(self.passed_on(&self.plan.last).unwrap_or_default()) };
        let facts = |root| self.fact(root, Task::of(0), None);
        let evaluator = Evaluator::new(&facts);
        let result = match &output.form {
            Form::Closure(..) => self.call_closure(&Place::new("output".into()), "output", output, &evaluator),
            _ => evaluator.value_or_null(output).map(|output| Ok(output.into_content())),
        };
        let result = result.unwrap_or_else(|fault| match fault {
            Fault::Absent => Ok(Content::default()),
            fault => Err(Error::new(ErrorKind::BadInput, fault.to_string())),
        });
        result.map_err(|error| error.context("the flow's `output`"))
    }

    /// Records a failure that no call has, so that a trace shows it at its step.
    pub fn failure(&self, task: Task, key: &'static str, error: Error) -> Stop {
        let recorded = self.recorder.decide(&self.place(task), key, &mut || Err(error.clone()));
        Stop::Fail(recorded.err().unwrap_or(error))
    }

    fn work_out<T>(
        &self,
        task: Task,
        key: &'static str,
        term: &Term,
        latest: Option<&Content>,
        read: impl FnOnce(Datum) -> Result<T, String>,
    ) -> Result<T, Stop> {
        let facts = |root| self.fact(root, task, latest);
        let evaluator = Evaluator::new(&facts);
        let value = match &term.form {
            Form::Closure(..) => match self.call_closure(&self.place(task), key, term, &evaluator) {
                Ok(Ok(content)) => read(Datum::Whole(&content)).map_err(Fault::Wrong),
                Ok(Err(error)) => return Err(Stop::Fail(error.context(format_args!("`{key}`")))),
                Err(fault) => Err(fault),
            },
            _ => evaluator.value(term).and_then(|value| read(value).map_err(Fault::Wrong)),
        };
        value.map_err(|fault| match fault {
            // A step that has run cannot be skipped.
            Fault::Absent if latest.is_none() => Stop::Skip,
            fault => self.failure(task, key, Error::new(ErrorKind::BadInput, format!("`{key}`: {fault}"))),
        })
    }

    /// The outer error is of the closure's paths, and the inner one its own.
    fn call_closure<'t, F: Fn(Root) -> Option<Datum<'t>>>(
        &self,
        place: &Place,
        key: &'static str,
        term: &'t Term,
        evaluator: &Evaluator<'t, F>,
    ) -> Result<Result<Content>, Fault> {
        let Form::Closure(closure, paths) = &term.form else { unreachable!("only a closure is called") };
        let values = paths.iter().map(|path| evaluator.value(path)).collect::<Result<Vec<_>, _>>()?;
        Ok(self.recorder.decide(place, key, &mut || closure.0(&values)))
    }

    fn item(&self, task: Task) -> Option<&Content> {
        let item = task.item?;
        self.slots[task.step].fan.as_ref().map(|fan| &fan.items[item as usize])
    }

    fn fact<'s>(&'s self, root: Root, task: Task, latest: Option<&'s Content>) -> Option<Datum<'s>> {
        let error = |error: &Error| json!({ "kind": error.kind(), "message": error.message() });
        Some(match root {
            Root::Input => Datum::Whole(self.input),
            Root::Output(step) => Datum::Whole(self.slots[step].output.as_ref()?),
            Root::Item => Datum::Whole(self.item(task)?),
            Root::Latest => Datum::Whole(latest?),
            Root::Index => Datum::Made(task.item.into()),
            Root::Round => Datum::Made((task.round + 1).into()),
            Root::Status(step) => Datum::Made(self.slots[step].status.as_str().into()),
            Root::Error(step) => Datum::Made(self.slots[step].error.as_ref().map(error).unwrap_or_default()),
            Root::Unresolved => return None,
        })
    }
}
