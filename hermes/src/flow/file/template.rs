//! Reads the values of a file that are worked out as a flow runs.

use foldhash::HashSet;
use serde_json::Value;

use super::tree::{Branch, Tree};
use crate::flow::finding::{Report, Span};
use crate::flow::reference::Reference;
use crate::flow::term::{CLOSURE, Form, LITERAL, Term};

/// Data in which any text may hold `{{ expression }}`. `steps` are the ids of the flow's steps.
pub(super) fn data(tree: &Tree, steps: &HashSet<String>, report: &mut Report) -> Term {
    let form = match &tree.branch {
        Branch::Scalar(Value::String(text)) if text.contains("{{") => return template(text, tree.span, report),
        Branch::Scalar(Value::String(text))
            if Reference::parse(text)
                .is_some_and(|path| path.enters("output") && steps.contains(path.head.as_str())) =>
        {
            let help = format!("for its value, write \"{{{{ {text} }}}}\"; for the text, `{{ {LITERAL}: {text} }}`");
            Form::broken(format!("`{text}` would be sent as text"), help)
        }
        Branch::Scalar(value) => Form::Constant(value.clone().into()),
        Branch::List(items) => Form::List(items.iter().map(|item| data(item, steps, report)).collect()),
        Branch::Map(_) if tree.get(CLOSURE).is_some() => {
            Form::broken("a file cannot hold a closure", "write an expression")
        }
        // Whoever keeps the written form reports the keys.
        Branch::Map(pairs) => {
            match (tree.get(LITERAL), pairs.len(), &mut Report::new("".into(), report.source.clone())) {
                (Some(value), 1, unheard) => Form::Constant(value.to_value(unheard).into()),
                (.., unheard) => {
                    let entries = tree.entries(unheard);
                    let values = entries.iter().map(|entry| data(entry.value, steps, report)).collect();
                    let keys: Vec<_> = entries.into_iter().map(|entry| (entry.key, entry.key_span)).collect();
                    // A template without quotes has been reported, and stands for any value.
                    if keys.is_empty() && !pairs.is_empty() {
                        Form::Read(Reference::new("input".into()))
                    } else {
                        Form::Object(keys, values)
                    }
                }
            }
        }
    };
    form.at(tree.span)
}

/// As [`data`], where text is an expression even without braces.
pub(super) fn bare(tree: &Tree, steps: &HashSet<String>, report: &mut Report) -> Term {
    match &tree.branch {
        Branch::Scalar(Value::String(text)) if !text.contains("{{") => {
            expression(text.trim(), Finder::new(tree.span, report).find(text.trim()))
        }
        Branch::Scalar(Value::String(text)) => template(text.trim(), tree.span, report),
        _ => data(tree, steps, report),
    }
}

/// One path, or a list of them.
pub(super) fn paths(tree: &Tree, report: &mut Report) -> Term {
    let path = |tree: &Tree| match tree.text(report) {
        Some(text) => {
            let text = text.trim().strip_prefix("{{").and_then(|text| text.strip_suffix("}}")).unwrap_or(&text).trim();
            Form::path(text).at(Finder::new(tree.span, report).find(text))
        }
        None => {
            let help = "write `inputs_from: fetch.output.urls`; to name each field, use `inputs`";
            Form::broken(format!("`inputs_from` takes paths, and this is {}", tree.describe()), help).at(tree.span)
        }
    };
    Form::List(tree.items().iter().map(path).collect()).at(tree.span)
}

fn template(mut text: &str, span: Span, report: &Report) -> Term {
    let mut finder = Finder::new(span, report);
    let constant = |text: &str| (!text.is_empty()).then(|| Form::Constant(Value::from(text).into()).at(span));
    let mut parts = Vec::new();
    while let Some((before, rest)) = text.split_once("{{") {
        let Some(end) = closing(rest) else {
            return Form::broken(
                "this `{{` is never closed",
                "close it with `}}`; for the braces alone, write `{{ '{{' }}`",
            )
            .at(span);
        };
        let inside = rest[..end].trim();
        finder.find("{{");
        parts.extend(constant(before).into_iter().chain([expression(inside, finder.find(inside))]));
        text = &rest[end + 2..];
    }
    parts.extend(constant(text));
    if parts.len() == 1 { parts.remove(0) } else { Form::Text(parts).at(span) }
}

/// Where the first `}}` is that lies outside quotes and braces.
fn closing(text: &str) -> Option<usize> {
    let (mut quote, mut depth, mut is_escaped) = (None, 0usize, false);
    for (at, byte) in text.bytes().enumerate() {
        match (quote, byte) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), b'\\') => is_escaped = true,
            (Some(open), _) => quote = Some(open).filter(|&open| open != byte),
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'{') => depth += 1,
            (None, b'}') if depth == 0 && text[at..].starts_with("}}") => return Some(at),
            (None, b'}') => depth = depth.saturating_sub(1),
            (None, _) => {}
        }
    }
    None
}

fn expression(text: &str, span: Span) -> Term {
    const CONSTANTS: [&str; 7] = ["true", "True", "false", "False", "none", "None", "null"];
    match Reference::parse(text).filter(|_| !CONSTANTS.contains(&text)) {
        Some(reference) => Form::Read(reference).at(span),
        #[cfg(feature = "yaml")]
        None => crate::flow::expression::parse::parse(text, span),
        #[cfg(not(feature = "yaml"))]
        None => Form::broken("an expression needs the `yaml` feature", "turn it on").at(span),
    }
}

/// Finds the pieces of a scalar, in order, in the text that it was read from.
struct Finder<'a> {
    whole: Span,
    rest: &'a str,
}

impl<'a> Finder<'a> {
    fn new(whole: Span, report: &'a Report) -> Self {
        Self { whole, rest: report.source.as_ref().map_or("", |source| source.slice(whole)) }
    }

    fn find(&mut self, piece: &str) -> Span {
        let Some((_, rest)) = std::mem::take(&mut self.rest).split_once(piece) else { return self.whole };
        self.rest = rest;
        let end = self.whole.end - rest.len();
        Span { start: end - piece.len(), end }
    }
}
