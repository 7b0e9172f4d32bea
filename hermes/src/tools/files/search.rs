//! Finds matching lines under a path. It follows no links, so it meets no circles.

use std::io;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::roots::{Place, Roots};
use crate::context::Context;
use crate::error::Result;
use crate::tools::built_in::bad_input;
use crate::tools::thread::Caller;

const MOST_MATCHES: usize = 100;
const LONGEST_PATTERN: usize = 4096;
const SHOWN_BEFORE: usize = 100;
const SHOWN: usize = 300;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    /// Where to look: a root's name, a folder or a file.
    path: String,
    /// A regular expression, tried on each line. Start it with `(?i)` to ignore case.
    pattern: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Found {
    /// Whether every match is here. If not, narrow the path or the pattern.
    complete: bool,
    matches: Vec<Match>,
    /// How many files and folders were left out, as too large, not text, or unreadable.
    skipped: usize,
}

#[derive(Serialize, JsonSchema)]
struct Match {
    path: String,
    /// From 1.
    line: usize,
    /// Where `text` starts in the file, in bytes.
    offset: usize,
    /// The line, or the part of a long one that has the match.
    text: String,
}

pub(super) fn search(roots: &Roots, arguments: Arguments, ctx: &Context, caller: Caller) -> Result<Found> {
    if arguments.pattern.len() > LONGEST_PATTERN {
        return Err(bad_input(format!("a pattern has at most {LONGEST_PATTERN} bytes")));
    }
    let pattern = Regex::new(&arguments.pattern).map_err(|error| bad_input(error.to_string()))?;
    let start = roots.find(&arguments.path)?;
    let is_folder = start.root.dir.metadata(&start.path).map_err(|error| start.explain(error))?.is_dir();
    let (mut found, mut pending) = (Found::default(), vec![(start, is_folder)]);
    while let Some((place, is_folder)) = pending.pop().filter(|_| !caller.has_left()) {
        if is_folder {
            match children(&place) {
                Ok(children) => pending.extend(children),
                Err(_) => found.skipped += 1,
            }
            continue;
        }
        let Ok(text) = roots.text(&place, ctx) else {
            found.skipped += 1;
            continue;
        };
        for next in matches(&pattern, &place.shown, &text) {
            if found.matches.len() == MOST_MATCHES {
                return Ok(found);
            }
            found.matches.push(next);
        }
    }
    Ok(Found { complete: !caller.has_left(), ..found })
}

/// A folder's files and folders, the last name first, and whether each is a folder.
fn children<'a>(place: &Place<'a>) -> io::Result<Vec<(Place<'a>, bool)>> {
    let mut children = Vec::new();
    for entry in place.root.dir.read_dir(&place.path)? {
        let entry = entry?;
        let kind = entry.file_type()?;
        if kind.is_file() || kind.is_dir() {
            children.push((place.join(&entry.file_name().to_string_lossy()), kind.is_dir()));
        }
    }
    children.sort_unstable_by(|a, b| b.0.shown.cmp(&a.0.shown));
    Ok(children)
}

fn matches(pattern: &Regex, path: &str, text: &str) -> impl Iterator<Item = Match> {
    let mut end = 0;
    text.split_inclusive('\n').zip(1..).filter_map(move |(line, number)| {
        let start = end;
        end += line.len();
        let line = line.trim_end_matches(['\r', '\n']);
        let from = line.floor_char_boundary(pattern.find(line)?.start().saturating_sub(SHOWN_BEFORE));
        let text = line[from..line.floor_char_boundary(from + SHOWN)].into();
        Some(Match { path: path.into(), line: number, offset: start + from, text })
    })
}
