//! The environment and `.env`, and `${VAR}` in values.

use std::path::Path;
use std::{env, fmt};

use foldhash::HashMap;

use crate::error::{Error, ErrorKind, Result};
use crate::flow::file::yaml::read_text;

/// The variables of `.env`, beneath those of the process. The process's environment is never changed.
#[derive(Default)]
pub(crate) struct Variables(HashMap<String, String>);

/// Why a value could not be filled in.
pub(super) enum Gap<'a> {
    Unset(&'a str),
    Malformed,
}

impl Variables {
    /// Reads the `.env` in `folder`, if there is one.
    pub fn of(folder: &Path) -> Result<Self> {
        let path = folder.join(".env");
        // Python's virtual environments are often called this too.
        if !path.is_file() {
            return Ok(Self::default());
        }
        let text = read_text(&path)?;
        let variables = dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>();
        variables.map(Self).map_err(|error| malformed(&path.display(), &text, &error))
    }

    /// A variable that is set and not empty.
    pub fn get(&self, name: &str) -> Option<String> {
        let given = |value: &String| !value.is_empty();
        env::var(name).ok().filter(given).or_else(|| self.0.get(name).cloned().filter(given))
    }

    /// Replaces each `${NAME}` and `${NAME:-default}`, and turns `$${` into `${`. What is put in is not read again.
    pub(super) fn substitute<'a>(&self, mut text: &'a str) -> Result<String, Gap<'a>> {
        let mut filled = String::new();
        while let Some((before, after)) = text.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                filled.extend([before, "${"]);
                text = after;
                continue;
            }
            let (inside, rest) = after.split_once('}').ok_or(Gap::Malformed)?;
            let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, it)| (name, Some(it)));
            if name.is_empty() || !name.chars().all(is_name_character) || inside.contains("${") {
                return Err(Gap::Malformed);
            }
            filled.extend([before, &self.get(name).or(default.map(Into::into)).ok_or(Gap::Unset(name))?]);
            text = rest;
        }
        Ok(filled + text)
    }
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// dotenvy's own message quotes the line, and so the secret.
fn malformed(file: &impl fmt::Display, text: &str, error: &dotenvy::Error) -> Error {
    let start = if let dotenvy::Error::LineParse(part, _) = error { text.find(part.trim_end()) } else { None };
    let line = start.map(|start| format!(":{}", text[..start].matches('\n').count() + 1)).unwrap_or_default();
    let help = "write NAME=value, with the value in single quotes if it holds a space, a quote, `\\` or `$`";
    Error::new(ErrorKind::Config, format!("{file}{line}: this line does not set a variable; {help}"))
}
