//! Flows to and from YAML.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Location, Spanned};

use super::tree::{Branch, Tree};
use super::{read, write};
use crate::card::Directory;
use crate::error::{Error, ErrorKind, Result};
use crate::flow::check::check;
use crate::flow::definition::Flow;
use crate::flow::finding::{Finding, Report, Source, Span, refuse};
use crate::flow::plan::Plan;

const MOST_MEBIBYTES: usize = 4;
const DEEPEST: usize = 32;
const MOST_VALUES: usize = 500_000;

impl Flow {
    /// Reads a flow file's text. JSON is read too.
    ///
    /// The error shows every problem that can be seen without the recipients. The rest are found when the runtime
    /// is built.
    pub fn from_yaml(text: &str) -> Result<Self> {
        Self::from_source("<yaml>", text)
    }

    /// As [`from_yaml`](Self::from_yaml), for a UTF-8 file of at most 4 MiB.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_source(&path.as_ref().display().to_string(), &read_text(path.as_ref())?)
    }

    /// Finds every problem in a flow file's text, even one that [`from_yaml`](Self::from_yaml) refuses.
    ///
    /// `file` is the name that positions are given under.
    pub fn check_yaml(file: &str, text: &str, directory: &Directory) -> Vec<Finding> {
        load(file, text, Some(directory)).1
    }

    /// Writes a file that reads back as this flow. It fails if the flow has a closure.
    pub fn to_yaml(&self) -> Result<String> {
        let formulas =
            self.steps.iter().flat_map(|step| step.formulas().map(|(key, it)| (format!("{}.{key}", step.id), it)));
        let mut formulas = formulas.chain(self.output.iter().map(|output| ("output".into(), output)));
        if let Some((place, _)) = formulas.find(|(_, formula)| formula.is_closure()) {
            let message = format!("flow `{}` cannot be written as YAML, since `{place}` is a closure", self.name);
            return Err(Error::new(ErrorKind::Config, message));
        }
        let steps = self.steps.iter().map(|step| {
            let mut keys = write::step(step);
            let labels = [("name", &step.title), ("description", &step.description)];
            keys.splice(1..1, labels.into_iter().filter_map(|(key, text)| Some((key, text.as_deref()?.into()))));
            InOrder(keys)
        });
        let flow = Written {
            id: &self.name,
            name: self.title.as_deref(),
            description: self.description.as_deref(),
            version: self.version.as_deref(),
            input_schema: self.input_schema.as_ref(),
            steps: steps.collect(),
            output: self.output.as_ref().map(|output| &output.written),
        };
        serde_saphyr::to_string(&InOrder(vec![("flow", flow)])).map_err(|error| Error::new(ErrorKind::Config, error))
    }

    fn from_source(file: &str, text: &str) -> Result<Self> {
        let (flow, findings) = load(file, text, None);
        refuse(&findings).map(|()| flow.expect("a file with no flow has a finding"))
    }
}

/// A UTF-8 file of at most 4 MiB, less any byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let unreadable =
        |error: &dyn fmt::Display| Error::new(ErrorKind::Config, format!("cannot read `{}`: {error}", path.display()));
    let mut bytes = Vec::new();
    let read = |file: File| file.take(((MOST_MEBIBYTES as u64) << 20) + 1).read_to_end(&mut bytes);
    if File::open(path).and_then(read).map_err(|error| unreadable(&error))? > MOST_MEBIBYTES << 20 {
        return Err(unreadable(&too_large()));
    }
    let text = String::from_utf8(bytes).map_err(|error| unreadable(&format!("{error}; save it as UTF-8")))?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(&text).into())
}

fn too_large() -> String {
    format!("the file is larger than the limit of {MOST_MEBIBYTES} MiB")
}

pub(crate) fn load(file: &str, text: &str, directory: Option<&Directory>) -> (Option<Flow>, Vec<Finding>) {
    let is_too_large = text.len() > MOST_MEBIBYTES << 20;
    let text = if is_too_large { "" } else { text.strip_prefix('\u{feff}').unwrap_or(text) };
    let mut report = Report::new(file.into(), Some(Arc::new(Source { file: file.into(), text: text.into() })));
    if is_too_large {
        report.add(Span::default(), too_large()).help("move data into the run's input, and steps into sub-flows");
        return (None, report.finish());
    }
    let flow = parse(text, &mut report).and_then(|tree| read::document(&tree, &|_, _, _| None, &mut report));
    if let Some(flow) = &flow {
        check(flow, &Plan::new(flow, &mut report), directory, &mut report);
    }
    (flow, report.finish())
}

pub(crate) fn parse(text: &str, report: &mut Report) -> Option<Tree> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        reject_unsupported_tags: true,
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: DEEPEST,
            max_nodes: MOST_VALUES,
            max_total_scalar_bytes: (4 * MOST_MEBIBYTES) << 20,
            max_merge_keys: MOST_VALUES,
            // Many steps may share one anchor. The other limits bound what it expands to.
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| explain(&error, text, report)).ok()
}

fn explain(error: &serde_saphyr::Error, text: &str, report: &mut Report) {
    let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let why = message.split_once(" at line ").map_or(&*message, |(why, _)| why);
    // A syntax error has a line and a column, but no offset in bytes.
    let (line, column) = error.location().map_or((0, 0), |at| (at.line() as usize, at.column() as usize));
    let line_start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let mut start =
        line_start + text[line_start..].chars().take(column.saturating_sub(1)).map(char::len_utf8).sum::<usize>();
    let (heading, help) = if error.budget_breach().is_some() || why.contains("limit") {
        let limits = format!("{DEEPEST} levels, {MOST_VALUES} values and {} MiB of text", 4 * MOST_MEBIBYTES);
        ("the file is over a limit", format!("with its aliases expanded, it may have {limits}"))
    } else if why.contains("multiple") {
        ("a file holds one flow", "move what follows `---` to a file of its own".into())
    } else if why.starts_with("tab") {
        // The parser points at the start of the block.
        start = text[line_start..].find('\t').map_or(start, |tab| line_start + tab);
        ("this is not valid YAML", "indent with spaces".into())
    } else if text.trim_start().starts_with("```") {
        ("this is not valid YAML", "remove the Markdown fence around it".into())
    } else if let Some(at) = text.find(":\u{a0}").or_else(|| text.find("\n\u{a0}")) {
        start = at + 1;
        ("this is not valid YAML", "this is a no-break space: type an ordinary one in its place".into())
    } else {
        let help = "check the indentation, and put quotes around text that holds `: ` or starts with `{`, `[` or `*`";
        ("this is not valid YAML", help.into())
    };
    report.add(Span { start, end: text.ceil_char_boundary(start + 1) }, format!("{heading}: {why}")).help(help);
}

fn span(location: Location) -> Span {
    let start = location.span().byte_offset().unwrap_or_default() as usize;
    Span { start, end: start + location.span().byte_len().unwrap_or_default() as usize }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, defined, .. } = Spanned::deserialize(deserializer)?;
        Ok(Self { span: span(defined), branch: value })
    }
}

impl<'de> Deserialize<'de> for Branch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(BranchVisitor)
    }
}

struct BranchVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E>(self, value: $scalar) -> Result<Branch, E> {
            Ok(Branch::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for BranchVisitor {
    type Value = Branch;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Branch, E> {
        Ok(Branch::Scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<Branch, E> {
        Ok(Branch::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Branch, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Branch::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut pairs: A) -> Result<Branch, A::Error> {
        std::iter::from_fn(|| pairs.next_entry().transpose()).collect::<Result<_, _>>().map(Branch::Map)
    }
}

#[derive(Serialize)]
struct Written<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input_schema: Option<&'a Value>,
    steps: Vec<InOrder<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a Value>,
}

struct InOrder<T>(Vec<(&'static str, T)>);

impl<T: Serialize> Serialize for InOrder<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}
