//! Follows the paths in a term through the types of what they read.

use std::rc::Rc;

use super::finding::{Report, Span};
use super::reference::{Reference, Root, Segment};
use super::term::{Form, Term};
use super::types::{Fields, Type};

/// The types of what a path can start from.
pub(crate) struct Inference<'a> {
    pub input: Type,
    pub outputs: Vec<Type>,
    pub item: Type,
    pub latest: Type,
    pub report: &'a mut Report,
}

impl Inference<'_> {
    /// The type of `term`. A part that is reported counts as anything, so one mistake gives one finding.
    pub fn term(&mut self, term: &Term) -> Type {
        let parts: Vec<_> = term.parts().iter().map(|part| self.term(part)).collect();
        match &term.form {
            Form::Constant(content) => Type::of(content),
            Form::Read(reference) => self.read(reference, term.span),
            Form::List(_) => Type::list(Type::either(parts)),
            Form::Object(keys, _) => Type::object(keys.iter().map(|(key, _)| key.clone()).zip(parts)),
            Form::Text(_) => Type::Text,
            Form::Merge(terms) => self.merge(terms, parts),
            #[cfg(feature = "yaml")]
            Form::Apply(operator, _) => {
                super::expression::typing::result(operator, &parts).unwrap_or_else(|(message, help)| {
                    self.report.add(term.span, message).help(help);
                    Type::Any
                })
            }
            Form::Closure(..) | Form::Broken { .. } => Type::Any,
        }
    }

    pub fn condition(&mut self, key: &str, term: &Term) {
        let found = self.term(term);
        if !found.may_be(&Type::Bool) {
            let help = match found.widened() {
                Type::List(_) => "to ask whether it has items, add `| length > 0`",
                _ => "compare it with something, as in `== 'done'` or `> 0`",
            };
            self.report.add(term.span, format!("`{key}` must be true or false, and this is {found}")).help(help);
        }
    }

    /// The type of each item of the list that `term` gives.
    pub fn items(&mut self, term: &Term) -> Type {
        let found = self.term(term);
        found.enter(&Segment::Index(0)).unwrap_or_else(|| {
            let is_list = |key: &&str| matches!(found.enter(&Segment::Key((*key).into())), Some(Type::List(_)));
            let help = match (&term.form, found.field_names().find(is_list)) {
                (Form::Read(path), Some(key)) => format!("did you mean `{path}.{key}`?"),
                _ => "give the path of a list, such as `fetch.output.urls`".into(),
            };
            self.report.add(term.span, format!("`for_each` needs a list, and this is {found}")).help(help);
            Type::Any
        })
    }

    fn read(&mut self, reference: &Reference, span: Span) -> Type {
        let mut found = match reference.root {
            Root::Unresolved => Type::Any,
            Root::Input => self.input.clone(),
            Root::Item => self.item.clone(),
            Root::Index | Root::Round => Type::Integer,
            Root::Latest => self.latest.clone(),
            Root::Output(step) => self.outputs[step].clone(),
            Root::Status(_) => {
                Type::either(["SUCCESS", "FAILED", "TIMEOUT", "SKIPPED"].map(|it| Type::Exactly(it.into())))
            }
            Root::Error(_) => {
                Type::either([Type::object(["kind", "message"].map(|it| (it.into(), Type::Text))), Type::Null])
            }
        };
        for (depth, segment) in reference.path.iter().enumerate() {
            let Some(inner) = found.enter(segment) else {
                self.dead_end(&reference.prefix(depth), &found, segment, span);
                return Type::Any;
            };
            found = inner;
        }
        if reference.optional { Type::either([found, Type::Null]) } else { found }
    }

    fn dead_end(&mut self, path: &str, found: &Type, segment: &Segment, span: Span) {
        let Segment::Key(key) = segment else {
            self.report.add(span, format!("`{path}` is {found}, not a list")).help(format!("remove `{segment}`"));
            return;
        };
        let span = self.report.narrow(span, key);
        if found.field_names().next().is_some() {
            self.report.unknown(span, format!("`{path}` has no field `{key}`"), key, "fields", found.field_names());
        } else {
            let help = match found {
                Type::List(_) if key == "length" => format!("write `{path} | length`"),
                Type::List(_) => format!("take one item, as in `{path}[0].{key}`, or go through them with `for_each`"),
                _ => format!("write `{path}`"),
            };
            self.report.add(span, format!("`{path}` is {found}, so it has no field `{key}`")).help(help);
        }
    }

    fn merge(&mut self, terms: &[Term], parts: Vec<Type>) -> Type {
        let any_object = Type::Object(Rc::new(Fields { others: Some(Type::Any), ..Fields::default() }));
        let mut merged = Fields::default();
        for (term, part) in terms.iter().zip(parts) {
            if let Type::Object(fields) = &part
                && fields.others.is_none()
            {
                merged.named.extend(fields.named.clone());
                continue;
            }
            if !part.may_be(&any_object) {
                let help = "give it a name under `inputs`, as in `name: \"{{ step.output }}\"`";
                self.report.add(term.span, format!("only objects merge, and this is {part}")).help(help);
            }
            // It may replace any field so far.
            merged = Fields { others: Some(Type::Any), ..Fields::default() };
        }
        Type::Object(Rc::new(merged))
    }
}
