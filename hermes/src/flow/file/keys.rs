//! The keys of each level of a flow file.

use serde_json::Value;

use super::tree::{Branch, Entry, Tree};
use crate::flow::finding::{Report, Span};
use crate::suggest;

pub(super) struct Level {
    name: &'static str,
    keys: &'static [&'static str],
}

pub(super) const FILE: Level = Level { name: "the top of the file", keys: &["flow", "pipeline"] };
pub(super) const FLOW: Level =
    Level { name: "the flow", keys: &["id", "name", "description", "version", "input_schema", "steps", "output"] };
pub(super) const RETRY: Level = Level { name: "`retry`", keys: &["max_retries", "delay", "max_delay", "on_timeout"] };
#[rustfmt::skip]
pub(super) const STEP: Level = Level {
    name: "a step",
    keys: &[
        "id", "name", "description", "agent", "tool", "flow", "call", "action", "sleep", "wait_for",
        "inputs", "inputs_from", "depends_on", "next", "when", "for_each", "concurrency", "until", "max_rounds",
        "timeout", "retry", "priority", "metadata", "on_error", "on_timeout", "on_reject",
    ],
};

/// The entries of one mapping, each under a key that its level has.
pub(super) struct Keys<'a>(pub Vec<(&'static str, Entry<'a>)>);

impl Level {
    /// Reports every other key, except those that start with `x-`, which can hold anchors.
    pub fn read<'a>(&self, tree: &'a Tree, report: &mut Report) -> Option<Keys<'a>> {
        if !matches!(tree.branch, Branch::Map(_)) {
            let message = format!("{} must be a mapping, and this is {}", self.name, tree.describe());
            report.add(tree.span, message).help(format!("it starts with `{}:`", self.keys[0]));
            return None;
        }
        let mut known = Vec::new();
        for entry in tree.entries(report).into_iter().filter(|entry| !entry.key.starts_with("x-")) {
            match self.keys.iter().find(|&&key| key == entry.key) {
                Some(key) => known.push((*key, entry)),
                None => self.refuse(&entry, report),
            }
        }
        Some(Keys(known))
    }

    fn refuse(&self, Entry { key, key_span, .. }: &Entry, report: &mut Report) {
        let nearest = suggest::nearest(key, self.keys.iter().copied()).unwrap_or_default();
        let help = match [FLOW, STEP, RETRY].iter().find(|level| level.keys.contains(&key.as_str())) {
            Some(home) => {
                format!("it is a key of {}, so check its indentation; the nearest key here is `{nearest}`", home.name)
            }
            None => suggest_key(key, self.keys),
        };
        report.add(*key_span, format!("{} has no key `{key}`", self.name)).help(help);
    }
}

/// The help for a key that is none of `keys`.
pub(crate) fn suggest_key(key: &str, keys: &[&str]) -> String {
    let nearest = suggest::nearest(key, keys.iter().copied()).unwrap_or_default();
    match strsim::osa_distance(key, nearest) {
        ..=2 => format!("did you mean `{nearest}`?"),
        _ => format!("the nearest key is `{nearest}`; the keys are `{}`", keys.join("`, `")),
    }
}

impl<'a> Keys<'a> {
    pub fn get(&self, key: &str) -> Option<&'a Tree> {
        self.0.iter().find(|(known, _)| *known == key).map(|(_, entry)| entry.value)
    }

    /// The first of `keys` that is given. Any other is reported.
    pub fn one_of(&self, keys: &[&str], help: &str, report: &mut Report) -> Option<(&'static str, &'a Tree)> {
        let mut given = self.0.iter().filter(|(key, _)| keys.contains(key));
        let (key, first) = given.next()?;
        for (other, entry) in given {
            let problem = report.add(entry.key_span, format!("`{other}` cannot go with `{key}`"));
            problem.related(first.key_span, "given here").help(help);
        }
        Some((key, first.value))
    }

    pub fn text(&self, key: &str, report: &mut Report) -> Option<String> {
        let tree = self.get(key)?;
        tree.text(report).or_else(|| tree.refuse(key, "text", "daily_report", report))
    }

    pub fn number<T: TryFrom<i64>>(&self, key: &str, report: &mut Report) -> Option<T> {
        let tree = self.get(key)?;
        let number = if let Branch::Scalar(Value::Number(number)) = &tree.branch { number.as_i64() } else { None };
        let expected = if T::try_from(-1).is_ok() { "a whole number" } else { "a count" };
        number.and_then(|number| number.try_into().ok()).or_else(|| tree.refuse(key, expected, "3", report))
    }

    /// Where each value is, or its key if the value can take many lines.
    pub fn spans(&self) -> Vec<(&'static str, Span)> {
        let span =
            |entry: &Entry| if let Branch::Scalar(_) = entry.value.branch { entry.value.span } else { entry.key_span };
        self.0.iter().map(|(key, entry)| (*key, span(entry))).collect()
    }
}
