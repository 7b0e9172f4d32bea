//! Keeps the credentials that a server was given out of the results, errors and logs that quote it.

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::Value;

/// A shorter value, such as `1` or `debug`, is no credential and would be found everywhere.
const SHORTEST: usize = 8;

/// A name with one of these in it holds a credential. Other settings, such as a folder, belong in results.
const TELLING: [&str; 9] = ["AUTH", "COOKIE", "CREDENTIAL", "DSN", "KEY", "PASS", "_PAT}", "SECRET", "TOKEN"];

/// Values, each with what is shown in its place.
#[derive(Clone)]
pub(super) struct Mask(Arc<[(String, String)]>);

impl Mask {
    pub fn new(values: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut values: Vec<_> = values.into_iter().filter(|(value, _)| value.len() >= SHORTEST).collect();
        // One value may hold another.
        values.sort_by_key(|(value, _)| Reverse(value.len()));
        Self(values.into())
    }

    pub fn apply(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, (value, shown)| text.replace(value, shown))
    }

    /// Masks what looks like a credential, by its name or by being a URL with a user.
    pub fn apply_to_result(&self, result: &mut Value) {
        for (value, shown) in self.0.iter() {
            let (name, has_user) =
                (shown.to_uppercase(), value.split_once("://").is_some_and(|(_, rest)| rest.contains('@')));
            if has_user || TELLING.iter().any(|word| name.contains(word)) {
                replace(result, value, shown);
            }
        }
    }
}

fn replace(within: &mut Value, value: &str, shown: &str) {
    match within {
        Value::String(text) if text.contains(value) => *text = text.replace(value, shown),
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, value, shown)),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace(field, value, shown)),
        _ => {}
    }
}
