//! One YAML file as it is read: its values, and the problems found so far.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::redact::redact;
use super::secret::Secret;
use super::variables::{Gap, Variables};
use crate::card::model_address;
use crate::error::Result;
use crate::flow::file::keys::suggest_key;
use crate::flow::file::tree::{Branch, Entry, Tree};
use crate::flow::file::yaml::{parse, read_text};
use crate::flow::finding::{Finding, Problem, Report, Source, Span};
use crate::id::Name;

/// What a configuration is read for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Run,
    /// Nothing will be run, so secrets need not be set.
    Inspect,
}

/// What the files of one project share.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub variables: &'a Variables,
    pub purpose: Purpose,
    /// The folder that paths are relative to.
    pub folder: &'a Path,
}

pub(super) struct Document<'a> {
    pub report: Report,
    pub surroundings: Surroundings<'a>,
    /// The variables of secrets that were done without.
    pub unset: Vec<String>,
    /// The recipients that it speaks of, which are looked for once every file has been read.
    pub mentions: Vec<(Name, Span)>,
    harmless: Vec<Span>,
    /// Each value that variables went into, and how it is written.
    substituted: Vec<(String, String)>,
}

impl<'a> Document<'a> {
    /// Gives no tree if the file is not YAML.
    pub fn open(path: &Path, surroundings: Surroundings<'a>) -> Result<(Self, Option<Tree>)> {
        let source = Arc::new(Source { file: path.display().to_string(), text: read_text(path)? });
        let mut report = Report::new(source.file.as_str().into(), Some(source.clone()));
        let tree = parse(&source.text, &mut report);
        let (unset, mentions, harmless, substituted) = Default::default();
        Ok((Self { report, surroundings, unset, mentions, harmless, substituted }, tree))
    }

    /// A mapping's entries. An empty value has none.
    pub fn entries<'t>(&mut self, tree: &'t Tree) -> Option<Vec<Entry<'t>>> {
        if !matches!(tree.branch, Branch::Map(_) | Branch::Scalar(Value::Null)) {
            return self.mismatch(tree, "a mapping", "write `key: value` lines, indented beneath their key");
        }
        Some(tree.entries(&mut self.report))
    }

    /// As [`entries`](Self::entries), reporting those that are not among `keys`. Those under `x-` can hold anchors.
    pub fn fields<'t>(&mut self, tree: &'t Tree, keys: &[&str]) -> Option<Vec<Entry<'t>>> {
        let entries = self.entries(tree)?.into_iter().filter(|entry| !entry.key.starts_with("x-"));
        let (known, unknown): (Vec<_>, Vec<_>) = entries.partition(|entry| keys.contains(&entry.key.as_str()));
        for Entry { key, key_span, .. } in unknown {
            self.report.add(key_span, format!("there is no key `{key}` here")).help(suggest_key(&key, keys));
        }
        Some(known)
    }

    /// A scalar as text, with its variables filled in.
    pub fn text(&mut self, tree: &Tree) -> Option<String> {
        self.harmless.push(tree.span);
        let written = self.written(tree)?;
        let text = self.surroundings.variables.substitute(&written).map_err(|gap| self.gap(tree.span, gap)).ok()?;
        if text != written && !text.is_empty() {
            self.substituted.push((text.clone(), written));
        }
        Some(text)
    }

    /// As [`text`](Self::text), for a value that no message may show.
    pub fn secret(&mut self, tree: &Tree) -> Option<String> {
        let written = self.written(tree)?;
        self.fill_secret(&written, tree.span)
    }

    /// Fills in a secret that is `written` at `span`, or implied there.
    pub fn fill_secret(&mut self, written: &str, span: Span) -> Option<String> {
        match self.surroundings.variables.substitute(written) {
            Err(Gap::Unset(name)) if self.surroundings.purpose == Purpose::Inspect => {
                self.unset.push(name.into());
                Some(Secret::STAND_IN.into())
            }
            filled => filled.map_err(|gap| self.gap(span, gap)).ok(),
        }
    }

    /// Adds a mention, if `name` has no `*`.
    pub fn mention_unless_pattern(&mut self, name: &str, span: Span) {
        self.mentions.extend((!name.contains('*')).then(|| (name.into(), span)));
    }

    /// Reports a problem in words that may quote a value.
    pub fn refuse(&mut self, span: Span, message: &str) -> &mut Problem {
        self.report.add(span, self.unfilled(message))
    }

    /// Puts what came from a variable back as it is written.
    fn unfilled(&self, message: &str) -> String {
        let unfill = |message: String, (text, written): &(String, String)| {
            let quoted = |text: &str| [format!("`{text}`"), format!("{text:?}")];
            quoted(text).iter().zip(quoted(written)).fold(message, |message, (from, to)| message.replace(from, &to))
        };
        self.substituted.iter().fold(message.into(), unfill)
    }

    /// The value, or else its error reported at `span`.
    pub fn accept<T>(&mut self, span: Span, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = self.refuse(span, error.message())).ok()
    }

    /// Reports that a value has the wrong shape, without quoting it.
    pub fn mismatch<T>(&mut self, tree: &Tree, expected: &str, help: &str) -> Option<T> {
        let found = match &tree.branch {
            Branch::Scalar(Value::Null) | Branch::List(_) | Branch::Map(_) => tree.describe(),
            Branch::Scalar(_) => "a single value".into(),
        };
        self.report.add(tree.span, format!("this must be {expected}, and it is {found}")).help(help);
        None
    }

    /// Gives its problems, with each mention of what is not among `names`.
    pub fn finish(mut self, names: &BTreeSet<Name>) -> Vec<Finding> {
        let prefix = model_address("");
        let is_model = |name: &str| name.starts_with(&*prefix);
        let is_action = |name: &str| !is_model(name) && name.rsplit_once('.').is_some_and(|it| names.contains(it.0));
        let is_known = |name: &str| names.contains(name) || is_action(name);
        for (address, span) in std::mem::take(&mut self.mentions).into_iter().filter(|(it, _)| !is_known(it)) {
            let (what, plural) =
                if is_model(&address) { ("model", "models") } else { ("agent, tool or flow", "names") };
            let alike = names.iter().filter(|name| is_model(name) == is_model(&address));
            let (name, alike) = (address.trim_start_matches(&*prefix), alike.map(|it| it.trim_start_matches(&*prefix)));
            self.report.unknown(span, self.unfilled(&format!("there is no {what} `{name}`")), name, plural, alike);
        }
        let redacted =
            |source: Arc<Source>| Source { file: source.file.clone(), text: redact(&source.text, &self.harmless) };
        self.report.source = self.report.source.take().map(|source| Arc::new(redacted(source)));
        self.report.finish()
    }

    fn written(&mut self, tree: &Tree) -> Option<String> {
        let help = "write a value after the colon, in quotes if it holds `: ` or a bracket";
        tree.text(&self.report).or_else(|| self.mismatch(tree, "a single value", help))
    }

    fn gap(&mut self, span: Span, gap: Gap) {
        match gap {
            Gap::Unset(name) => {
                let help = format!("export it, or add `{name}=...` to `.env` beside the configuration");
                let span = self.report.narrow(span, &format!("${{{name}}}"));
                self.report.add(span, format!("the variable `{name}` is not set")).help(help);
            }
            Gap::Malformed => {
                let help = "write `${NAME}` or `${NAME:-default}`, or `$${` for the characters themselves";
                self.report.add(span, "this `${` does not start a variable").help(help);
            }
        }
    }
}
