//! A document's values, each with the place where it is written.

use foldhash::HashMap;
use serde_json::Value;

use crate::flow::datum::describe;
use crate::flow::finding::{Report, Span};

pub(crate) struct Tree {
    pub span: Span,
    pub branch: Branch,
}

pub(crate) enum Branch {
    Scalar(Value),
    List(Vec<Tree>),
    /// Keys may repeat, and need not be text.
    Map(Vec<(Tree, Tree)>),
}

pub(crate) struct Entry<'a> {
    pub key: String,
    pub key_span: Span,
    pub value: &'a Tree,
}

impl From<&Value> for Tree {
    fn from(value: &Value) -> Self {
        let branch = match value {
            Value::Array(items) => Branch::List(items.iter().map(Self::from).collect()),
            Value::Object(fields) => Branch::Map(
                fields.iter().map(|(key, field)| (Self::from(&key.as_str().into()), field.into())).collect(),
            ),
            scalar => Branch::Scalar(scalar.clone()),
        };
        Self { span: Span::default(), branch }
    }
}

impl Tree {
    /// The value as JSON. Its keys' problems are reported.
    pub fn to_value(&self, report: &mut Report) -> Value {
        match &self.branch {
            Branch::Scalar(value) => value.clone(),
            Branch::List(items) => items.iter().map(|item| item.to_value(report)).collect(),
            Branch::Map(_) => self.entries(report).into_iter().map(|it| (it.key, it.value.to_value(report))).collect(),
        }
    }

    /// A scalar as it is written, so that `1.10` stays what it was.
    pub fn text(&self, report: &Report) -> Option<String> {
        match (&self.branch, &report.source) {
            (Branch::Scalar(Value::String(text)), _) => Some(text.clone()),
            (Branch::Scalar(Value::Number(_) | Value::Bool(_)), Some(source)) => Some(source.slice(self.span).into()),
            _ => None,
        }
    }

    /// A list's items, or else the value alone.
    pub fn items(&self) -> &[Self] {
        if let Branch::List(items) = &self.branch { items } else { std::slice::from_ref(self) }
    }

    /// The value under `key`, with nothing reported.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Branch::Map(pairs) = &self.branch else { return None };
        pairs.iter().find(|(it, _)| matches!(&it.branch, Branch::Scalar(it) if it == key)).map(|(_, value)| value)
    }

    /// A mapping's entries, less those whose keys are reported.
    pub fn entries(&self, report: &mut Report) -> Vec<Entry<'_>> {
        let Branch::Map(pairs) = &self.branch else { return Vec::new() };
        let mut seen = HashMap::default();
        let mut entries = Vec::with_capacity(pairs.len());
        for (written, value) in pairs {
            let key_span = written.span;
            match written.text(report) {
                Some(key) if let Some(&first) = seen.get(&key) => {
                    let problem = report.add(key_span, format!("`{key}` is given twice"));
                    problem.related(first, "first given here").help("keep one of them");
                }
                Some(key) => {
                    seen.insert(key.clone(), key_span);
                    entries.push(Entry { key, key_span, value });
                }
                None if matches!(written.branch, Branch::Map(_)) => {
                    let problem = report.add(self.span, "without quotes, YAML reads `{{` as a mapping");
                    problem.help("put the template in quotes: \"{{ ... }}\"");
                }
                None => {
                    _ = report.add(key_span, format!("a key cannot be {}", written.describe())).help("put it in quotes")
                }
            }
        }
        entries
    }

    /// Reports that the value under `key` is not `expected`.
    pub fn refuse<T>(&self, key: &str, expected: &str, example: &str, report: &mut Report) -> Option<T> {
        let message = format!("`{key}` must be {expected}, and this is {}", self.describe());
        report.add(self.span, message).help(format!("for example, `{key}: {example}`"));
        None
    }

    pub fn describe(&self) -> String {
        match &self.branch {
            Branch::Scalar(Value::Null) => "empty".into(),
            Branch::Scalar(Value::Number(number)) => number.to_string(),
            Branch::Scalar(value) => describe(value),
            Branch::List(_) => "a list".into(),
            Branch::Map(_) => "a mapping".into(),
        }
    }
}
