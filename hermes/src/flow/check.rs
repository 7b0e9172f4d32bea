//! Checks a plan against its recipients, and works out what the flow takes and gives.

use std::rc::Rc;

use foldhash::HashMap;
use serde_json::Value;

use super::definition::Flow;
use super::finding::{Report, Span};
use super::infer::Inference;
use super::plan::{Node, Plan, Role};
use super::reference::{Root, Segment};
use super::schema;
use super::step::{OnFailure, Step};
use super::term::{Form, Term};
use super::types::{Fields, Type};
use crate::card::{Directory, Listing, RecipientKind};
use crate::suggest;

/// The JSON Schemas of a flow's input and output, where they are known.
pub(crate) struct Signature {
    pub input: Option<Value>,
    pub output: Option<Value>,
}

/// With no directory, every recipient takes and gives anything.
pub(crate) fn check(flow: &Flow, plan: &Plan, directory: Option<&Directory>, report: &mut Report) -> Signature {
    let outputs = vec![Type::Any; plan.nodes.len()];
    let input = schema::to_type(flow.input_schema.as_ref());
    let types = Inference { input, outputs, item: Type::Any, latest: Type::Any, report };
    let mut checker = Checker { plan, types, needed: Fields { others: Some(Type::Any), ..Fields::default() } };
    let mut listings = vec![None; plan.nodes.len()];
    let mut signatures = HashMap::default();
    for &index in &plan.order {
        let step = &flow.steps[index];
        checker.types.report.step = Some(step.id.clone());
        let listing = directory.and_then(|directory| recipient(flow, step, directory, checker.types.report));
        let (takes, gives) = signatures.entry(listing.map(|it| it.index)).or_insert_with(|| types_of(listing));
        checker.step(index, step, takes, gives);
        listings[index] = listing;
    }
    checker.types.report.step = None;

    let takes_input = |&step: &usize| {
        let node = &plan.nodes[step];
        listings[step].filter(|_| node.input.is_none() && node.for_each.is_none() && node.when.is_none())
    };
    let input = flow
        .input_schema
        .clone()
        .or_else(|| plan.first.iter().find_map(|step| takes_input(step)?.input_schema.clone()));
    let output = match (&plan.output, &*plan.last) {
        (Some(output), _) => schema::from_type(&checker.types.term(output)),
        (None, &[last]) if plan.nodes[last].for_each.is_none() && plan.nodes[last].role == Role::Call => {
            listings[last].and_then(|listing| listing.output_schema.clone())
        }
        (None, last) => schema::from_type(&checker.passed_on(last)),
    };
    let needed = (!checker.needed.named.is_empty()).then(|| Type::Object(Rc::new(checker.needed)));
    Signature { input: input.or_else(|| schema::from_type(&needed?)), output }
}

fn types_of(listing: Option<&Listing>) -> (Type, Type) {
    let takes = schema::to_type(listing.and_then(|listing| listing.input_schema.as_ref()));
    let gives = schema::to_type(listing.and_then(|listing| listing.output_schema.as_ref()));
    // Any content reads as `()`.
    (if matches!(takes, Type::Null) { Type::Any } else { takes }, gives)
}

fn recipient<'a>(flow: &Flow, step: &Step, directory: &'a Directory, report: &mut Report) -> Option<&'a Listing> {
    if step.to == flow.name {
        let message = format!("the flows form a cycle: `{0}` calls `{0}`", flow.name);
        report.add(step.recipient_span(), message).help("to repeat a step or a sub-flow, use `until`");
        return None;
    }
    // A step with no recipient was reported as it was read.
    match Some(&step.to).filter(|to| !to.is_empty()).map(|to| directory.find(to))? {
        Ok(listing) => {
            if let Some(said) = step.kind.filter(|&kind| kind != listing.kind) {
                let ((_, said), (key, is)) = (words(said), words(listing.kind));
                let message = format!("`{}` is {is}, not {said}", step.to);
                report.add(step.recipient_span(), message).help(format!("write `{key}: {}`", step.to));
            }
            Some(listing)
        }
        Err(error) => {
            let is_agent = |name: &str| directory.listings().iter().any(|listing| listing.name == name);
            let action_is_wrong = step.to.rsplit_once('.').is_some_and(|(agent, _)| is_agent(agent));
            let span = if action_is_wrong {
                step.span(&["action", "agent", "tool", "flow", "call"])
            } else {
                step.recipient_span()
            };
            match error.message().split_once("; ") {
                Some((message, help)) => report.add(span, message).help(help),
                None => report.add(span, error.message()),
            };
            None
        }
    }
}

/// A kind's key in a file, and its name in a sentence.
pub(crate) fn words(kind: RecipientKind) -> (&'static str, &'static str) {
    match kind {
        RecipientKind::Agent => ("agent", "an agent"),
        RecipientKind::Tool => ("tool", "a tool"),
        RecipientKind::Flow => ("flow", "a flow"),
        RecipientKind::Model => ("agent", "a model"),
    }
}

struct Checker<'a> {
    plan: &'a Plan,
    types: Inference<'a>,
    /// The fields of the flow's input that steps read.
    needed: Fields,
}

impl Checker<'_> {
    fn step(&mut self, index: usize, step: &Step, takes: &Type, gives: &Type) {
        let node = &self.plan.nodes[index];
        let of_input = node.terms().flat_map(Term::references).filter(|(path, _)| path.root == Root::Input);
        for key in of_input.filter_map(|(path, _)| path.path.first()?.key()) {
            self.needed.named.entry(key.to_string()).or_default();
        }
        node.when.iter().for_each(|when| self.types.condition("when", when));
        self.types.item = node.for_each.as_ref().map(|list| self.types.items(list)).unwrap_or_default();
        let sent = match &node.input {
            Some(input) => {
                self.send(input, takes, node, &format!("`{}`", node.to), step.span(&["inputs", "inputs_from"]))
            }
            None => self.send_default(node, step, takes),
        };
        if let Some(until) = &node.until {
            self.types.latest = gives.clone();
            self.types.condition("until", until);
            if let Some(misfit) = gives.misfit(takes) {
                let message = format!("`{}` cannot take its own output: {misfit}", node.to);
                self.types.report.add(until.span, message).help("`until` sends each round's output to the next round");
            }
        }
        let may_give_null = [node.on_error, node.on_timeout].contains(&OnFailure::Continue);
        self.types.outputs[index] = match node.role {
            Role::Approval { .. } => decision(sent),
            Role::Sleep => self.passed_on(&node.before),
            Role::Call if node.for_each.is_none() => gives.clone(),
            Role::Call => {
                Type::list(Type::either([gives.clone()].into_iter().chain(may_give_null.then_some(Type::Null))))
            }
        };
    }

    /// The type of what `steps` hand to the step after them.
    fn passed_on(&self, steps: &[usize]) -> Type {
        let output = |step: usize| self.types.outputs[step].clone();
        match *steps {
            [] => self.types.input.clone(),
            [only] => output(only),
            _ => Type::object(steps.iter().map(|&step| (self.plan.nodes[step].id.to_string(), output(step)))),
        }
    }

    fn send_default(&mut self, node: &Node, step: &Step, takes: &Type) -> Type {
        let sent = if node.for_each.is_some() { self.types.item.clone() } else { self.passed_on(&node.before) };
        // A link that was reported is lacking here, and what the step gets depends on it.
        let is_unsure = node.terms().flat_map(Term::references).any(|(path, _)| path.root == Root::Unresolved);
        if let Some(misfit) = sent.misfit(takes).filter(|_| !is_unsure) {
            let mut help = "say what to send, with `inputs` in a file or `input_with` in code".to_owned();
            let what = match *node.before {
                _ if node.for_each.is_some() => "each item".into(),
                [] => "the flow's input".into(),
                [only] => {
                    let Node { id, role, .. } = &self.plan.nodes[only];
                    if let Role::Approval { .. } = role {
                        help = format!("to send what was approved, take `{id}.output.content`");
                    }
                    format!("the output of `{id}`")
                }
                _ => "its predecessors' outputs, keyed by step id".into(),
            };
            self.types
                .report
                .add(step.recipient_span(), format!("`{}` cannot take {what}: {misfit}", node.to))
                .help(help);
        }
        sent
    }

    /// Checks `term` against what `receiver` takes, field by field where it is written so.
    fn send(&mut self, term: &Term, takes: &Type, node: &Node, receiver: &str, span: Span) -> Type {
        let mut objects = takes.options().iter().filter(|option| !matches!(option, Type::Null));
        let (Form::Object(keys, values), Some(Type::Object(wanted)), None) =
            (&term.form, objects.next(), objects.next())
        else {
            let sent = self.types.term(term);
            if let Some(misfit) = sent.misfit(takes) {
                let problem = self.types.report.add(term.span, format!("{receiver} cannot take this: {misfit}"));
                match (sent.widened(), takes.may_be(&Type::Text), takes.may_be(&Type::Number)) {
                    (Type::Text, _, true) => {
                        _ = problem.help("for a number, drop the quotes or add `| int` or `| float`")
                    }
                    (Type::Integer | Type::Number | Type::Bool, true, _) => {
                        _ = problem.help("for text, add quotes or `| string`")
                    }
                    _ => {}
                }
            }
            self.note_need(term, takes, node);
            return sent;
        };

        let is_given = |key: &str| keys.iter().any(|(given, _)| given == key);
        let mut is_misspelt = false;
        let mut sent = Vec::new();
        for ((key, key_span), value) in keys.iter().zip(values) {
            let takes = wanted.get(key).cloned().unwrap_or_else(|| {
                is_misspelt = true;
                let (message, names) =
                    (format!("{receiver} takes no `{key}`"), wanted.named.keys().map(String::as_str));
                self.types.report.unknown(*key_span, message, key, "inputs", names);
                Type::Any
            });
            sent.push((key.clone(), self.send(value, &takes, node, &format!("`{key}` of {receiver}"), *key_span)));
        }
        let lacking: Vec<_> = wanted.required.iter().filter(|key| !is_misspelt && !is_given(key)).collect();
        if let [first, ..] = *lacking {
            let help = format!("add `{first}`, which is {}", wanted.get(first).unwrap_or(&Type::Any));
            self.types.report.add(span, format!("{receiver} also needs {}", suggest::list(lacking))).help(help);
        }
        Type::object(sent)
    }

    /// A field of the flow's input that goes straight to a step which is sure to run must fit that step.
    fn note_need(&mut self, term: &Term, takes: &Type, node: &Node) {
        if let Form::Read(path) = &term.form
            && let (Root::Input, [Segment::Key(key)], false) = (path.root, &*path.path, path.optional)
            && node.before.is_empty()
            && node.when.is_none()
            && node.for_each.is_none()
            && self.needed.required.insert(key.to_string())
        {
            self.needed.named.insert(key.to_string(), takes.clone());
        }
    }
}

fn decision(content: Type) -> Type {
    let text = Type::either([Type::Text, Type::Null]);
    let fields = [("approved", Type::Bool), ("content", content), ("by", text.clone()), ("reason", text)];
    Type::object(fields.map(|(key, of)| (key.to_owned(), of)))
}
