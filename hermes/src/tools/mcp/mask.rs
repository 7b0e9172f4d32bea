//! Keeps the credentials that a server was given out of the errors and logs that quote it.

use std::cmp::Reverse;
use std::sync::Arc;

/// A shorter value, such as `1` or `debug`, is no credential and would be found everywhere.
const SHORTEST: usize = 8;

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
}
