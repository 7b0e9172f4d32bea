//! Works out a term from what a run knows so far. It copies only what ends up in the result.

use std::fmt::Write;

use serde_json::{Map, Value};

use super::datum::{Datum, Fault, Fuel, describe};
use super::reference::{Reference, Root};
use super::term::{Form, Term};

pub(crate) struct Evaluator<'a, F> {
    /// Gives what a path starts from, unless that is the output of a step that gave none.
    facts: &'a F,
    fuel: Fuel,
}

impl<'a, F: Fn(Root) -> Option<Datum<'a>>> Evaluator<'a, F> {
    pub fn new(facts: &'a F) -> Self {
        Self { facts, fuel: Fuel::full() }
    }

    pub fn value(&self, term: &'a Term) -> Result<Datum<'a>, Fault> {
        match &term.form {
            Form::Constant(content) => Ok(Datum::Whole(content)),
            Form::Read(reference) => self.read(reference),
            Form::List(_) | Form::Object(..) => self.gather(term, Self::value),
            Form::Text(parts) => self.text(parts).map(|text| Datum::Made(text.into())),
            Form::Merge(parts) => self.merge(parts).map(|fields| Datum::Made(fields.into())),
            #[cfg(feature = "yaml")]
            Form::Apply(operator, parts) => operator.apply(parts.len(), &|at| self.value(&parts[at]), &self.fuel),
            Form::Closure(..) | Form::Broken { .. } => unreachable!("a checked plan has neither inside a term"),
        }
    }

    /// As [`value`](Self::value), with null for each part that needs an output which was not given.
    pub fn value_or_null(&self, term: &'a Term) -> Result<Datum<'a>, Fault> {
        match (&term.form, self.value(term)) {
            (Form::List(_) | Form::Object(..), Err(Fault::Absent)) => self.gather(term, Self::value_or_null),
            (_, Err(Fault::Absent)) => Ok(Datum::Made(Value::Null)),
            (_, result) => result,
        }
    }

    fn gather(
        &self,
        term: &'a Term,
        value: impl Fn(&Self, &'a Term) -> Result<Datum<'a>, Fault>,
    ) -> Result<Datum<'a>, Fault> {
        let values = term.parts().iter().map(|part| self.fuel.own(value(self, part)?));
        let Form::Object(keys, _) = &term.form else { return values.collect::<Result<_, _>>().map(Datum::Made) };
        let mut fields = Map::new();
        for ((key, _), value) in keys.iter().zip(values) {
            fields.insert(key.clone(), value?);
        }
        Ok(Datum::Made(fields.into()))
    }

    fn read(&self, reference: &Reference) -> Result<Datum<'a>, Fault> {
        let found = (self.facts)(reference.root).ok_or(Fault::Absent).and_then(|root| {
            reference.path.iter().enumerate().try_fold(root, |datum, (depth, segment)| {
                datum.enter(segment).map_err(|datum| match reference.optional || reference.guarded {
                    true => Fault::Absent,
                    false => Fault::missing(&format!("`{}`", reference.prefix(depth)), &datum, segment),
                })
            })
        });
        if reference.optional { found.or(Ok(Datum::Made(Value::Null))) } else { found }
    }

    fn text(&self, parts: &'a [Term]) -> Result<String, Fault> {
        let mut text = String::new();
        for part in parts {
            let datum = self.value(part)?;
            self.fuel.walk(&datum)?;
            match &*datum {
                Value::String(part) => text.push_str(part),
                other => write!(text, "{other}").expect("a string takes any text"),
            }
        }
        Ok(text)
    }

    fn merge(&self, parts: &'a [Term]) -> Result<Map<String, Value>, Fault> {
        let mut merged = Map::new();
        for part in parts {
            match (self.fuel.own(self.value(part)?)?, &part.form) {
                (Value::Object(fields), _) => merged.extend(fields),
                (Value::Null, Form::Read(Reference { optional: true, .. })) => {}
                (other, form) => {
                    let name = if let Form::Read(path) = form { format!("`{path}`") } else { "a part".into() };
                    return Err(Fault::Wrong(format!("only objects merge, and {name} is {}", describe(&other))));
                }
            }
        }
        Ok(merged)
    }
}
