//! What the checker finds, and how it is shown.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;
use crate::suggest;

/// Each one shown costs a search for the nearest name and a pass over the file.
const MOST_SHOWN: usize = 100;

/// One problem in a flow. It displays as a compiler's error does.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The flow that has the problem.
    pub flow: Name,
    /// The step that has it, if one does.
    pub step: Option<Name>,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// Where it is, if the flow was read from text.
    pub position: Option<Position>,
    /// Another place that takes part, such as the first of two equal keys.
    pub related: Option<Position>,
    #[serde(skip)]
    shown: String,
}

/// A stretch of a flow file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Position {
    /// The file's path.
    pub file: String,
    /// The line on which it starts, from 1.
    pub line: usize,
    /// The character at which it starts, from 1.
    pub column: usize,
    /// Its bytes, counted after any byte-order mark.
    pub bytes: Range<usize>,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

/// Makes one error of all the findings, if there are any.
pub(crate) fn refuse(findings: &[Finding]) -> Result<()> {
    let heading = match findings {
        [] => return Ok(()),
        [only] => format!("flow `{}` has a problem", only.flow),
        [first, rest @ ..] if rest.iter().all(|other| other.flow == first.flow) => {
            format!("flow `{}` has problems", first.flow)
        }
        _ => "several flows have problems".into(),
    };
    Err(Error::new(ErrorKind::Config, findings.iter().fold(heading, |text, finding| text + "\n\n" + &finding.shown)))
}

/// The text that a flow was read from.
#[derive(Debug)]
pub(crate) struct Source {
    pub file: String,
    pub text: String,
}

/// Bytes of a [`Source`]. What was made in code has the default, which is nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl Source {
    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.start..span.end).unwrap_or_default()
    }

    fn position(&self, span: Span) -> Option<Position> {
        let before = self.text.get(..span.start).filter(|_| span != Span::default())?;
        let line = before.rsplit('\n').next().unwrap_or_default();
        Some(Position {
            file: self.file.clone(),
            line: before.matches('\n').count() + 1,
            column: line.chars().count() + 1,
            bytes: span.start..span.start + self.slice(span).trim_end().len(),
        })
    }

    #[cfg(feature = "yaml")]
    fn show(&self, finding: &Finding, related_label: &str) -> Option<String> {
        use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

        let primary = AnnotationKind::Primary.span(finding.position.clone()?.bytes);
        let related = finding.related.clone().map(|at| AnnotationKind::Context.span(at.bytes).label(related_label));
        let snippet = Snippet::source(&self.text).path(&self.file).annotation(primary).annotations(related);
        let group = Level::ERROR.primary_title(&finding.message).element(snippet);
        Some(Renderer::plain().render(&[group.elements(finding.help.iter().map(|help| Level::HELP.message(help)))]))
    }

    #[cfg(not(feature = "yaml"))]
    fn show(&self, _: &Finding, _: &str) -> Option<String> {
        None
    }
}

/// Gathers the problems of one flow.
#[derive(Default)]
pub(crate) struct Report {
    pub flow: Name,
    pub source: Option<Arc<Source>>,
    /// The step that the next problems belong to.
    pub step: Option<Name>,
    problems: Vec<Problem>,
}

pub(crate) struct Problem {
    step: Option<Name>,
    span: Span,
    message: String,
    help: Option<String>,
    related: (Span, &'static str),
}

impl Problem {
    pub fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    pub fn related(&mut self, span: Span, label: &'static str) -> &mut Self {
        self.related = (span, label);
        self
    }
}

impl Report {
    pub fn new(flow: Name, source: Option<Arc<Source>>) -> Self {
        Self { flow, source, ..Self::default() }
    }

    pub fn add(&mut self, span: Span, message: impl Into<String>) -> &mut Problem {
        let step = self.step.clone();
        self.problems.push_mut(Problem { step, span, message: message.into(), help: None, related: Default::default() })
    }

    /// Further problems are only counted, so are not worth a search for help.
    pub fn is_full(&self) -> bool {
        self.problems.len() >= MOST_SHOWN
    }

    /// Adds a problem whose help names the candidate that `name` is a slip for, or else lists them as `plural`.
    pub fn unknown<'a>(
        &mut self,
        span: Span,
        message: String,
        name: &str,
        plural: &str,
        candidates: impl Iterator<Item = &'a str> + Clone,
    ) -> &mut Problem {
        let help = (!self.is_full()).then(|| match suggest::nearest(name, candidates.clone()) {
            Some(nearest) if is_slip(name, nearest) => format!("did you mean `{nearest}`?"),
            Some(_) => format!("the {plural} are {}", suggest::list(candidates)),
            None => format!("there are no {plural}"),
        });
        let problem = self.add(span, message);
        problem.help = help;
        problem
    }

    /// The last place inside `span` where `text` is written, or else all of `span`.
    pub fn narrow(&self, span: Span, text: &str) -> Span {
        let found = self.source.as_ref().and_then(|source| source.slice(span).rfind(text));
        found.map_or(span, |at| Span { start: span.start + at, end: span.start + at + text.len() })
    }

    /// The findings, in the order of the file.
    pub fn finish(mut self) -> Vec<Finding> {
        let hidden = self.problems.len().saturating_sub(MOST_SHOWN);
        self.problems.truncate(MOST_SHOWN);
        self.problems.sort_by_key(|problem| problem.span.start);
        if hidden > 0 {
            self.step = None;
            self.add(Span::default(), format!("{hidden} more problems are not shown"));
        }
        std::mem::take(&mut self.problems).into_iter().map(|problem| self.finding(problem)).collect()
    }

    fn finding(&self, Problem { step, span, message, help, related }: Problem) -> Finding {
        let source = self.source.as_deref();
        let [position, related_position] = [span, related.0].map(|span| source?.position(span));
        let flow = self.flow.clone();
        let finding = Finding { flow, step, message, help, position, related: related_position, shown: String::new() };
        let shown = source.and_then(|source| source.show(&finding, related.1)).unwrap_or_else(|| {
            let place = source.map_or_else(|| format!("flow `{}`", finding.flow), |source| source.file.clone());
            let step = finding.step.as_ref().map(|step| format!(", step `{step}`")).unwrap_or_default();
            let help = finding.help.as_ref().map(|help| format!("\n  = help: {help}")).unwrap_or_default();
            format!("error: {}\n --> {place}{step}{help}", finding.message)
        });
        Finding { shown, ..finding }
    }
}

fn is_slip(name: &str, meant: &str) -> bool {
    let allowed = (meant.chars().count() / 3).max(1);
    name.len() <= 4 * meant.len()
        && (meant.starts_with(name) || strsim::osa_distance(&name.to_lowercase(), &meant.to_lowercase()) <= allowed)
}
