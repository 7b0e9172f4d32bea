//! A path to a value, such as `fetch.output.urls[0]`.

use std::fmt;

use serde_json::Value;

use crate::id::Name;

/// What a path can read of a step.
pub(crate) const STEP_FIELDS: [&str; 3] = ["output", "status", "error"];

#[derive(Clone, Debug)]
pub(crate) struct Reference {
    /// The first word, and once resolved, all the words that `root` stands for.
    pub head: Name,
    pub root: Root,
    pub path: Vec<Segment>,
    /// It ends in `?`, so gives null where there is no value.
    pub optional: bool,
    /// It is the subject of `default` or `is defined`.
    pub guarded: bool,
}

/// Where a path starts. Steps are given by index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Root {
    Unresolved,
    Input,
    Item,
    Index,
    Round,
    /// The output of the round that has just ended.
    Latest,
    Output(usize),
    Status(usize),
    Error(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Segment {
    Key(Name),
    /// A negative index counts from the end.
    Index(i64),
}

impl Root {
    pub fn step(self) -> Option<usize> {
        match self {
            Self::Output(step) | Self::Status(step) | Self::Error(step) => Some(step),
            _ => None,
        }
    }
}

impl Segment {
    pub fn key(&self) -> Option<&Name> {
        match self {
            Self::Key(key) => Some(key),
            Self::Index(_) => None,
        }
    }

    pub fn of<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match (self, value) {
            (Self::Key(key), Value::Object(fields)) => fields.get(key.as_str()),
            (&Self::Index(index), Value::Array(items)) => {
                items.get(usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok()?)
            }
            _ => None,
        }
    }
}

impl Reference {
    pub fn new(head: Name) -> Self {
        Self { head, root: Root::Unresolved, path: Vec::new(), optional: false, guarded: false }
    }

    /// Reads `text` if it is a path and nothing more.
    pub fn parse(text: &str) -> Option<Self> {
        let (text, optional) = text.strip_suffix('?').map_or((text, false), |text| (text, true));
        let (head, mut rest) = word(text, true)?;
        // A step's id may hold hyphens, but `index-1` is a subtraction.
        let is_value = |word| ["input", "item", "index", "round", "output"].contains(&word);
        let is_of_step = rest.strip_prefix('.').is_some_and(|rest| STEP_FIELDS.iter().any(|it| rest.starts_with(it)));
        if head.split_once('-').is_some_and(|(first, _)| is_value(first)) && !is_of_step {
            return None;
        }
        let mut reference = Self { optional, ..Self::new(head.into()) };
        while !rest.is_empty() {
            let segment;
            (segment, rest) = match rest.strip_prefix('.') {
                Some(rest) => word(rest, false).map(|(key, rest)| (Segment::Key(key.into()), rest))?,
                None => rest.strip_prefix('[')?.split_once(']').and_then(|(at, rest)| Some((subscript(at)?, rest)))?,
            };
            reference.path.push(segment);
        }
        Some(reference)
    }

    /// Whether the path starts with this key.
    pub fn enters(&self, key: &str) -> bool {
        self.path.first().and_then(Segment::key).is_some_and(|first| first == key)
    }

    /// The path as it is written, as far as its first `segments`.
    pub fn prefix(&self, segments: usize) -> String {
        self.path[..segments].iter().fold(self.head.to_string(), |text, segment| format!("{text}{segment}"))
    }
}

fn word(text: &str, hyphens: bool) -> Option<(&str, &str)> {
    let end = text.find(|c: char| !(c.is_alphanumeric() || c == '_' || hyphens && c == '-')).unwrap_or(text.len());
    text.starts_with(|c: char| c.is_alphabetic() || c == '_').then(|| text.split_at(end))
}

fn subscript(text: &str) -> Option<Segment> {
    let quoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    match quoted {
        Some(key) => (!key.contains(['"', '\'', '\\'])).then(|| Segment::Key(key.into())),
        None => text.parse().ok().map(Segment::Index),
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Key(key) if word(key, false).is_some_and(|(_, rest)| rest.is_empty()) => write!(f, ".{key}"),
            Self::Key(key) => write!(f, "[{key:?}]"),
            Self::Index(index) => write!(f, "[{index}]"),
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.prefix(self.path.len()))
    }
}
