//! Reads a tool's arguments, and says what is wrong with them in words that a model can act on.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::text::abridge;
use crate::card::input_schema;
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::suggest;

const MOST_LISTED: usize = 64;

/// What is wrong with a call's arguments.
pub(crate) enum Mistake<'a> {
    NotAnObject(&'a Value),
    Invented(&'a str),
    Missing(&'a str),
    /// `path` is empty when no one argument is at fault.
    Mistyped {
        path: &'a str,
        problem: &'a dyn Display,
    },
}

/// Reads arguments as the struct `A`. Null reads as `{}`. Only a failure pays for the schema.
pub fn read_arguments<A: DeserializeOwned + JsonSchema>(arguments: &Content) -> Result<A> {
    let none = Value::Object(Map::new());
    let arguments = match &**arguments {
        Value::Null => &none,
        object @ Value::Object(_) => object,
        other => return Err(Mistake::NotAnObject(other).explain(&input_schema::<A>())),
    };
    A::deserialize(arguments)
        .or_else(|_| serde_path_to_error::deserialize(arguments))
        .map_err(|error| explain_serde(&error, &input_schema::<A>()))
}

/// Serde decides, and not the schema, which knows nothing of aliases.
fn explain_serde(error: &serde_path_to_error::Error<serde_json::Error>, schema: &Value) -> Error {
    let problem = error.inner().to_string();
    let segments: Vec<_> = error.path().iter().collect();
    let named = |prefix| problem.strip_prefix(prefix)?.strip_suffix('`');
    let path = if segments.is_empty() { String::new() } else { error.path().to_string() };
    let mistake = match (segments.as_slice(), named("missing field `"), named("unknown field `")) {
        ([], Some(name), _) => Mistake::Missing(name),
        ([], _, Some(name)) => Mistake::Invented(name),
        ([Segment::Map { key }], ..) if problem.starts_with(&format!("unknown field `{key}`")) => {
            Mistake::Invented(key)
        }
        _ => Mistake::Mistyped { path: &path, problem: &problem },
    };
    mistake.explain(schema)
}

impl Mistake<'_> {
    /// The error, which ends in a list of the arguments that `schema` allows.
    pub fn explain(&self, schema: &Value) -> Error {
        let problem = match *self {
            Self::NotAnObject(value) => format!("arguments are an object of names and values, not {}", kind_of(value)),
            Self::Invented(name) => match suggest::nearest(name, declared(schema).map(|(name, _)| name.as_str())) {
                Some(nearest) => format!("there is no argument `{}`; the nearest is `{nearest}`", abridge(name)),
                None => format!("there is no argument `{}`", abridge(name)),
            },
            Self::Missing(name) => format!("the argument `{name}` is missing"),
            Self::Mistyped { path: "", problem } => {
                format!("the arguments do not fit: {}", abridge(&problem.to_string()))
            }
            Self::Mistyped { path, problem } => {
                format!("the argument `{}` does not fit: {}", abridge(path), abridge(&problem.to_string()))
            }
        };
        Error::new(ErrorKind::BadInput, format!("{problem}. {}", allowed(schema)))
    }
}

fn declared(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn allowed(schema: &Value) -> String {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let mut arguments = declared(schema);
    let describe = |(name, schema): (&String, &Value)| {
        let optional = if required.iter().any(|required| required == name) { "" } else { ", optional" };
        format!("`{name}` ({}{optional})", abridge(&type_of(schema)))
    };
    let listed: Vec<_> = arguments.by_ref().take(MOST_LISTED).map(describe).collect();
    match (listed.len(), arguments.count()) {
        (0, _) => "The tool declares no arguments".into(),
        (_, 0) => format!("The arguments are {}", listed.join(", ")),
        (_, more) => format!("The arguments are {} and {more} more", listed.join(", ")),
    }
}

/// A few words for what a schema accepts.
fn type_of(schema: &Value) -> String {
    let either = |key: &str, name: &dyn Fn(&Value) -> String| {
        Some(schema[key].as_array()?.iter().map(name).collect::<Vec<_>>().join(" or "))
    };
    let named = |name: &Value| match (name.as_str(), schema.get("items")) {
        (Some("array"), Some(items)) => format!("array of {}", type_of(items)),
        (name, _) => name.unwrap_or_default().into(),
    };
    (schema.get("const").map(Value::to_string))
        .or_else(|| either("enum", &Value::to_string))
        .or_else(|| either("type", &named))
        .or_else(|| schema.get("type").map(named))
        .or_else(|| either("oneOf", &type_of))
        .or_else(|| either("anyOf", &type_of))
        .or_else(|| Some(schema["$ref"].as_str()?.rsplit('/').next()?.into()))
        .unwrap_or_else(|| "any value".into())
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}
