//! Finds what each name in a flow stands for.

use foldhash::HashMap;
use smol_str::format_smolstr;

use super::finding::{Report, Span};
use super::reference::{Reference, Root, STEP_FIELDS, Segment};
use super::step::Step;
use super::term::{Form, Formula, Term};
use crate::id::Name;
use crate::suggest;

/// Words that a path starts with, even if a step has that id.
pub(crate) const RESERVED: [&str; 3] = ["input", "item", "steps"];

pub(crate) struct Names<'a> {
    steps: &'a [Step],
    indexes: HashMap<&'a str, usize>,
}

/// What a term may read, besides the input and other steps.
#[derive(Clone, Copy, Default)]
pub(crate) struct Visible {
    pub item: bool,
    /// The step whose `until` this is.
    pub repeating: Option<usize>,
}

impl<'a> Names<'a> {
    pub fn new(steps: &'a [Step], report: &mut Report) -> Self {
        let mut indexes = HashMap::default();
        for (index, step) in steps.iter().enumerate() {
            let first = *indexes.entry(step.id.as_str()).or_insert(index);
            if first != index {
                report.step = Some(step.id.clone());
                report
                    .add(step.span(&[]), format!("two steps have the id `{}`", step.id))
                    .related(steps[first].span(&[]), "first used here")
                    .help("give each step an id of its own");
            }
        }
        Self { steps, indexes }
    }

    pub fn step(&self, id: &str, span: Span, report: &mut Report) -> Option<usize> {
        let found = self.indexes.get(id).copied();
        if found.is_none() {
            report.unknown(span, format!("there is no step `{id}`"), id, "steps", self.ids());
        }
        found
    }

    /// A copy of the term in which every path has its root.
    pub fn term(&self, formula: &Formula, visible: Visible, report: &mut Report) -> Term {
        let mut term = formula.term.clone();
        self.resolve(&mut term, visible, report);
        term
    }

    fn ids(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.steps.iter().map(Step::id)
    }

    fn resolve(&self, term: &mut Term, visible: Visible, report: &mut Report) {
        match &mut term.form {
            Form::Read(reference) => {
                reference.root = self.root(reference, term.span, visible, report).unwrap_or(Root::Unresolved);
            }
            Form::Broken { message, help } => _ = report.add(term.span, &*message).help(&*help),
            _ => term.parts_mut().iter_mut().for_each(|part| self.resolve(part, visible, report)),
        }
    }

    fn root(&self, reference: &mut Reference, span: Span, visible: Visible, report: &mut Report) -> Option<Root> {
        let head = reference.head.clone();
        let step = match (head.as_str(), self.indexes.get(head.as_str())) {
            ("input", _) => return Some(Root::Input),
            ("item", _) if visible.item => return Some(Root::Item),
            ("index", None) if visible.item => return Some(Root::Index),
            ("round", None) if visible.repeating.is_some() => return Some(Root::Round),
            ("output", None) if visible.repeating.is_some() => return Some(Root::Latest),
            ("steps", _) if reference.path.first().and_then(Segment::key).is_some() => {
                let id = reference.path.remove(0).key()?.clone();
                self.step(&id, report.narrow(span, &id), report)?
            }
            (id, Some(&step)) if !RESERVED.contains(&id) => step,
            _ => {
                self.unknown(&head, span, visible, report);
                return None;
            }
        };

        let id = &self.steps[step].id;
        let field = (!reference.path.is_empty()).then(|| reference.path.remove(0));
        let name = field.as_ref().map_or("output", |field| field.key().map_or("", Name::as_str));
        reference.head = format_smolstr!("{id}.{name}");
        match name {
            "output" if visible.repeating == Some(step) => Some(Root::Latest),
            "output" => Some(Root::Output(step)),
            "status" => Some(Root::Status(step)),
            "error" => Some(Root::Error(step)),
            _ => {
                let (span, message) =
                    (report.narrow(span, name), format!("a step has only {}", suggest::list(STEP_FIELDS)));
                let meant = STEP_FIELDS.into_iter().find(|field| strsim::osa_distance(field, name) <= 2);
                let meant = meant
                    .map_or_else(|| format!("output{}", field.as_ref().expect("no field is `output`")), str::to_owned);
                report.add(span, message).help(format!("did you mean `{id}.{meant}`?"));
                None
            }
        }
    }

    fn unknown(&self, name: &str, span: Span, visible: Visible, report: &mut Report) {
        let span = report.narrow(Span { end: span.end.min(span.start + name.len()), ..span }, name);
        let message = format!("there is no step `{name}`");
        let is_hyphenated = |id: &&str| id.contains('-') && id.split('-').any(|word| word == name);
        let (message, help) = match name {
            "item" | "index" => (
                format!("`{name}` has no value here"),
                "it can be read in the `inputs` and `until` of a step that has `for_each`".into(),
            ),
            "round" | "output" => (format!("`{name}` has no value here"), "it can be read in `until`".into()),
            "yes" | "no" | "on" | "off" | "Yes" | "No" | "On" | "Off" | "YES" | "NO" | "ON" | "OFF" => {
                (format!("`{name}` is neither a boolean nor a step"), "write `true` or `false`".into())
            }
            _ if !report.is_full()
                && let Some(id) = self.ids().find(is_hyphenated) =>
            {
                (message, format!("`-` subtracts in an expression, so write `steps['{id}']` for `{id}`"))
            }
            _ => {
                let words = ["input"].into_iter().chain(visible.item.then_some("item"));
                report.unknown(span, message, name, "names here", words.chain(self.ids()));
                return;
            }
        };
        report.add(span, message).help(help);
    }
}
