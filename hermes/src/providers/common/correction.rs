//! Changes to a request that a server refused for a field that hermes chose to send.

use serde_json::Value;

use super::failure::Failure;
use crate::error::ErrorKind;

/// How servers say that they do not take a field at all, as against a value that is out of range.
pub const NOT_TAKEN: &[&str] = &[
    "unsupported",
    "not support",
    "unavailable",
    "deprecated",
    "not permitted",
    "not allowed",
    "unknown",
    "unrecognized",
    "only 1 is allowed",
];

pub struct Correction {
    /// The report must hold a phrase from each of these lists.
    pub when: [&'static [&'static str]; 2],
    /// Whether the fault lies with the model, so that later requests need the same change.
    pub lasting: bool,
    pub apply: fn(&mut Value),
}

impl Correction {
    pub const NO_TEMPERATURE: Self =
        Self { when: [&["temperature"], NOT_TAKEN], lasting: true, apply: |body| _ = remove(body, "temperature") };

    pub fn answers(&self, failure: &Failure) -> bool {
        matches!(failure.status, Some(400 | 422))
            && failure.diagnose().0 == ErrorKind::Permanent
            && self.when.iter().all(|phrases| failure.says(phrases))
    }
}

pub fn remove(object: &mut Value, field: &str) -> Option<Value> {
    object.as_object_mut()?.remove(field)
}

/// The items of a list, or none.
pub fn items_mut<'a>(object: &'a mut Value, field: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten()
}
