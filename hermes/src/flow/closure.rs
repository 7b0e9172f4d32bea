//! Turns the paths, values and typed closures that the builder is given into formulas.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::de::value::SeqDeserializer;
use serde::{Deserializer, Serialize};
use serde_json::{Value, json};

use super::datum::Datum;
use super::finding::Span;
use super::term::{CLOSURE, Closure, Form, Formula, LITERAL, Term};
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};

/// What a closure reads: one path, or an array or `Vec` of paths.
///
/// A path is `input`, `item` or `STEP.output`, then any fields: `fetch.output.urls[0]`. A step's id alone is its
/// output. One path is read as any type that fits its value, and several as a tuple or a `Vec`. A path that ends in
/// `?` gives null where there is no value, so is read as an `Option`.
pub trait Reads {
    #[doc(hidden)]
    fn written(self) -> Value;
}

impl Reads for &str {
    fn written(self) -> Value {
        self.into()
    }
}

impl Reads for String {
    fn written(self) -> Value {
        self.into()
    }
}

impl<S: AsRef<str>> Reads for Vec<S> {
    fn written(self) -> Value {
        self.iter().map(S::as_ref).collect()
    }
}

impl<S: AsRef<str>, const N: usize> Reads for [S; N] {
    fn written(self) -> Value {
        Vec::from(self).written()
    }
}

fn paths(written: &Value) -> Vec<Term> {
    let paths = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
    paths.iter().filter_map(Value::as_str).map(|path| Form::path(path).at(Span::default())).collect()
}

fn formula(form: Form, written: Value) -> Formula {
    Formula { term: form.at(Span::default()), written }
}

pub(super) fn path(path: &str) -> Formula {
    formula(Form::path(path), format!("{{{{ {path} }}}}").into())
}

pub(super) fn path_list(reads: impl Reads) -> Formula {
    let written = reads.written();
    formula(Form::List(paths(&written)), written)
}

pub(super) fn constant(value: impl Serialize) -> Formula {
    match Content::encode(&value) {
        Ok(content) => {
            let text = content.to_string();
            let is_plain = !["{{", "\"$", "output"].iter().any(|mark| text.contains(mark));
            let written = if is_plain { Value::clone(&content) } else { json!({ LITERAL: content }) };
            formula(Form::Constant(content), written)
        }
        Err(error) => {
            formula(Form::broken(format!("the input {error}"), "give a value that JSON can hold"), Value::Null)
        }
    }
}

pub(super) fn closure<T: DeserializeOwned, O: Serialize + 'static>(
    reads: impl Reads,
    function: impl Fn(T) -> Result<O> + Send + Sync + 'static,
) -> Formula {
    let reads = reads.written();
    let (parts, written) = (paths(&reads), json!({ CLOSURE: reads }));
    let call = move |values: &[Datum]| {
        let argument = match (&reads, values) {
            (Value::String(_), [only]) => decode(|| &**only),
            _ => decode(|| SeqDeserializer::new(values.iter().map(|value| &**value))),
        };
        let unfit = |why| Error::new(ErrorKind::BadInput, format!("the closure cannot take {reads}: {why}"));
        Content::encode_owned(function(argument.map_err(unfit)?)?)
    };
    let guarded = move |values: &[Datum]| {
        catch_unwind(AssertUnwindSafe(|| call(values))).unwrap_or_else(|panic| Err(Error::from_panic(panic)))
    };
    formula(Form::Closure(Closure(Arc::new(guarded)), parts), written)
}

/// Tracking the path is slow, so only a failure pays for it.
fn decode<'de, T: DeserializeOwned, D: Deserializer<'de>>(value: impl Fn() -> D) -> Result<T, String> {
    T::deserialize(value()).or_else(|_| serde_path_to_error::deserialize(value())).map_err(|error| error.to_string())
}
