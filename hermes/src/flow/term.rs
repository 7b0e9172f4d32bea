//! How a flow says where a value comes from: a constant, a path, an expression or a closure.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::datum::Datum;
#[cfg(feature = "yaml")]
use super::expression::operator::Operator;
use super::finding::Span;
use super::reference::Reference;
use crate::content::Content;
use crate::error::Result;

/// The key under which a closure is written, with the paths that it reads.
pub(crate) const CLOSURE: &str = "$closure";
/// The key under which data is written if it could be taken for a template.
pub(crate) const LITERAL: &str = "$literal";

/// A term, with the way that a flow file writes it.
#[derive(Clone, Debug)]
pub(crate) struct Formula {
    pub term: Term,
    pub written: Value,
}

#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub form: Form,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Form {
    Constant(Content),
    Read(Reference),
    List(Vec<Term>),
    /// Each key goes with the term in the same place.
    Object(Vec<(String, Span)>, Vec<Term>),
    /// The parts as text, end to end.
    Text(Vec<Term>),
    /// The fields of several objects. Of two equal keys, the later wins.
    Merge(Vec<Term>),
    /// Only ever a whole formula, since its result is recorded.
    Closure(Closure, Vec<Term>),
    #[cfg(feature = "yaml")]
    Apply(Operator, Vec<Term>),
    /// What could not be read. The checker reports it along with everything else.
    Broken {
        message: String,
        help: String,
    },
}

#[derive(Clone)]
pub(crate) struct Closure(pub Arc<Function>);

type Function = dyn Fn(&[Datum]) -> Result<Content> + Send + Sync;

impl fmt::Debug for Closure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("closure")
    }
}

impl Form {
    pub fn at(self, span: Span) -> Term {
        Term { form: self, span }
    }

    pub fn broken(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Broken { message: message.into(), help: help.into() }
    }

    pub fn path(text: &str) -> Self {
        let help = "write a path such as `input.query` or `fetch.output.urls[0]`";
        Reference::parse(text.trim()).map_or_else(|| Self::broken(format!("`{text}` is not a path"), help), Self::Read)
    }
}

impl Formula {
    pub fn is_closure(&self) -> bool {
        matches!(self.term.form, Form::Closure(..))
    }
}

impl Term {
    pub fn parts(&self) -> &[Self] {
        match &self.form {
            Form::List(parts) | Form::Text(parts) | Form::Merge(parts) => parts,
            Form::Object(_, parts) | Form::Closure(_, parts) => parts,
            #[cfg(feature = "yaml")]
            Form::Apply(_, parts) => parts,
            Form::Constant(_) | Form::Read(_) | Form::Broken { .. } => &[],
        }
    }

    pub fn parts_mut(&mut self) -> &mut [Self] {
        match &mut self.form {
            Form::List(parts) | Form::Text(parts) | Form::Merge(parts) => parts,
            Form::Object(_, parts) | Form::Closure(_, parts) => parts,
            #[cfg(feature = "yaml")]
            Form::Apply(_, parts) => parts,
            Form::Constant(_) | Form::Read(_) | Form::Broken { .. } => &mut [],
        }
    }

    /// Every path that it reads.
    pub fn references(&self) -> impl Iterator<Item = (&Reference, Span)> {
        let mut unvisited = vec![self];
        std::iter::from_fn(move || {
            loop {
                let term = unvisited.pop()?;
                unvisited.extend(term.parts().iter().rev());
                if let Form::Read(reference) = &term.form {
                    return Some((reference, term.span));
                }
            }
        })
    }
}
