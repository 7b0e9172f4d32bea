//! Comparisons that refuse values of different types.

use std::cmp::Ordering;

use serde_json::Value;

use crate::flow::datum::{Fault, describe};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    pub const TESTS: [(Self, &[&str]); 6] = [
        (Self::Equal, &["eq", "equalto", "=="]),
        (Self::Unequal, &["ne", "!="]),
        (Self::Less, &["lt", "lessthan", "<"]),
        (Self::AtMost, &["le", "<="]),
        (Self::Greater, &["gt", "greaterthan", ">"]),
        (Self::AtLeast, &["ge", ">="]),
    ];

    pub fn named(test: &str) -> Option<Self> {
        Self::TESTS.into_iter().find(|(_, names)| names.contains(&test)).map(|(comparison, _)| comparison)
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::Unequal)
    }

    /// Anything may be asked whether it equals null.
    pub fn holds(self, left: &Value, right: &Value) -> Result<bool, Fault> {
        let is_alike = std::mem::discriminant(left) == std::mem::discriminant(right);
        let ordering = match order(left, right) {
            Some(ordering) => ordering,
            None if self.is_equality() && (is_alike || left.is_null() || right.is_null()) => {
                return Ok((left == right) == (self == Self::Equal));
            }
            None => return Err(Fault::Wrong(format!("cannot compare {} with {}", describe(left), describe(right)))),
        };
        Ok(match self {
            Self::Equal => ordering.is_eq(),
            Self::Unequal => ordering.is_ne(),
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        })
    }
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Number(left), Value::Number(right)) => match (left.as_i128(), right.as_i128()) {
            (Some(left), Some(right)) => Some(left.cmp(&right)),
            _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
        },
        _ => None,
    }
}

pub(super) fn contains(whole: &Value, part: &Value) -> Result<bool, Fault> {
    match (whole, part) {
        (Value::Array(items), _) => {
            items.iter().try_fold(false, |found, item| Ok(found || Comparison::Equal.holds(part, item)?))
        }
        (Value::Object(fields), Value::String(key)) => Ok(fields.contains_key(key)),
        (Value::String(text), Value::String(part)) => Ok(text.contains(part)),
        _ => Err(Fault::Wrong(format!("cannot look for {} in {}", describe(part), describe(whole)))),
    }
}

pub(super) fn length(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.chars().count()),
        Value::Array(items) => Some(items.len()),
        Value::Object(fields) => Some(fields.len()),
        _ => None,
    }
}

pub(super) fn is_empty(value: &Value) -> bool {
    value.is_null() || *value == false || value.as_f64() == Some(0.0) || length(value) == Some(0)
}
