//! Finds where two JSON values differ.

use std::collections::BTreeSet;

use serde_json::Value;

/// One place at which two values differ. A side that has nothing there is `None`.
pub(crate) struct Contrast<'a> {
    /// Such as `cases[2].amount`, or empty for the whole value.
    pub path: String,
    pub sides: [Option<&'a Value>; 2],
}

/// The first place that is not `ignored`. Keys are taken in sorted order.
pub(crate) fn contrast<'a>(a: &'a Value, b: &'a Value, ignored: &mut impl FnMut(&str) -> bool) -> Option<Contrast<'a>> {
    search(String::new(), [Some(a), Some(b)], ignored)
}

fn search<'a>(
    path: String,
    sides: [Option<&'a Value>; 2],
    ignored: &mut impl FnMut(&str) -> bool,
) -> Option<Contrast<'a>> {
    match sides {
        [a, b] if a == b => None,
        [Some(Value::Object(a)), Some(Value::Object(b))] => {
            let dot = if path.is_empty() { "" } else { "." };
            let keys: BTreeSet<_> = a.keys().chain(b.keys()).collect();
            keys.into_iter().find_map(|key| search(format!("{path}{dot}{key}"), [a.get(key), b.get(key)], ignored))
        }
        [Some(Value::Array(a)), Some(Value::Array(b))] => (0..a.len().max(b.len()))
            .find_map(|index| search(format!("{path}[{index}]"), [a.get(index), b.get(index)], ignored)),
        _ => (!ignored(&path)).then_some(Contrast { path, sides }),
    }
}
