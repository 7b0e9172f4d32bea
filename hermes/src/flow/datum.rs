//! A value met while working out a term, and the ways in which that can fail.

use std::cell::Cell;
use std::ops::Deref;

use serde_json::Value;

use super::reference::Segment;
use crate::content::Content;
use crate::suggest;

/// Borrows from earlier outputs for as long as it can.
pub(crate) enum Datum<'a> {
    Whole(&'a Content),
    Part(&'a Value),
    Made(Value),
}

pub(crate) enum Fault {
    /// It needs the output of a step that gave none.
    Absent,
    /// A path leads nowhere.
    Missing(String),
    Wrong(String),
}

impl Deref for Datum<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        match self {
            Self::Whole(content) => content,
            Self::Part(value) => value,
            Self::Made(value) => value,
        }
    }
}

impl Datum<'_> {
    pub fn into_content(self) -> Content {
        match self {
            Self::Whole(content) => content.clone(),
            Self::Part(value) => value.clone().into(),
            Self::Made(value) => value.into(),
        }
    }

    /// Goes one level down, or gives itself back if there is nothing there.
    pub fn enter(self, segment: &Segment) -> Result<Self, Self> {
        let inner = match self {
            Self::Whole(content) => segment.of(content).map(Self::Part),
            Self::Part(value) => segment.of(value).map(Self::Part),
            Self::Made(ref value) => segment.of(value).cloned().map(Self::Made),
        };
        inner.ok_or(self)
    }
}

impl Fault {
    /// Says that `value`, which the writer calls `name`, has nothing at `segment`, and what it does have.
    pub fn missing(name: &str, value: &Value, segment: &Segment) -> Self {
        Self::Missing(match (value, segment) {
            (Value::Object(fields), Segment::Key(key)) => {
                format!("{name} has no field `{key}`; its fields are {}", suggest::list(fields.keys()))
            }
            (Value::Array(items), Segment::Index(index)) => {
                format!("{name} has no item {index}; its length is {}", items.len())
            }
            (_, Segment::Key(key)) => format!("{name} has no field `{key}`; it is {}", describe(value)),
            (_, Segment::Index(index)) => format!("{name} has no item {index}; it is {}", describe(value)),
        })
    }
}

/// Names a value's type, without showing what may be private.
pub(crate) fn describe(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Bool(_) => "a boolean".into(),
        Value::Number(_) => "a number".into(),
        Value::String(_) => "text".into(),
        Value::Array(_) => "a list".into(),
        Value::Object(fields) if fields.is_empty() => "an empty object".into(),
        Value::Object(fields) => format!("an object with {}", suggest::list(fields.keys())),
    }
}

/// How many bytes one expression may still copy or make.
pub(crate) struct Fuel(Cell<usize>);

impl Fuel {
    const MEBIBYTES: usize = 64;

    pub fn full() -> Self {
        Self(Cell::new(Self::MEBIBYTES << 20))
    }

    pub fn burn(&self, bytes: usize) -> Result<(), Fault> {
        let spent = || Fault::Wrong(format!("it works on more than the limit of {} MiB", Self::MEBIBYTES));
        self.0.set(self.0.get().checked_sub(bytes).ok_or_else(spent)?);
        Ok(())
    }

    /// Pays for a pass over `value`.
    pub fn walk(&self, value: &Value) -> Result<(), Fault> {
        match value {
            Value::String(text) => self.burn(text.len() + 2),
            Value::Array(items) => self.burn(2).and_then(|()| items.iter().try_for_each(|item| self.walk(item))),
            Value::Object(fields) => self.burn(2).and_then(|()| {
                fields.iter().try_for_each(|(key, field)| self.burn(key.len()).and_then(|()| self.walk(field)))
            }),
            _ => self.burn(4),
        }
    }

    /// Takes the value, paying if that copies it.
    pub fn own(&self, datum: Datum) -> Result<Value, Fault> {
        match datum {
            Datum::Made(value) => Ok(value),
            borrowed => self.walk(&borrowed).map(|()| Value::clone(&borrowed)),
        }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Absent => f.write_str("it reads the output of a step that gave none"),
            Self::Missing(message) | Self::Wrong(message) => f.write_str(message),
        }
    }
}
