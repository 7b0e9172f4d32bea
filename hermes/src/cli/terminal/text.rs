//! Makes stored text safe for a terminal, and gives it colour.

use std::fmt::{Display, Write};

use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::content::Content;
use crate::journal::Status;
use crate::time::Timestamp;

pub const DIM: Style = Style::new().dimmed();
pub const BOLD: Style = Style::new().bold();

/// Whether a terminal would obey the character, or reorder the text around it.
fn is_command(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes as JSON does, so that JSON stays valid.
fn escape(text: &str, kept: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            _ if !is_command(character) || kept.contains(character) => escaped.push(character),
            '\n' => escaped.push_str("\\n"),
            _ => _ = write!(escaped, "\\u{:04x}", u32::from(character)),
        }
    }
    escaped
}

/// Text that stays on one line.
pub fn line(text: &(impl Display + ?Sized)) -> String {
    escape(&text.to_string(), "")
}

/// Text that keeps its line breaks and tabs.
pub fn paragraph(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), "\n\t")
}

/// Text as it is, and anything else as indented JSON.
pub fn content(content: &Content) -> String {
    content.as_str().map_or_else(|| paragraph(&format!("{:#}", **content)), paragraph)
}

/// JSON on one line.
pub fn json(value: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string(value).map(|text| escape(&text, ""))
}

/// An id as a shell needs it to be typed.
pub fn quoted(id: &str) -> String {
    match id.starts_with(char::is_alphanumeric) && id.chars().all(|c| c.is_alphanumeric() || "-_./:#".contains(c)) {
        true => id.into(),
        false => format!("'{}'", line(id).replace('\'', r"'\''")),
    }
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn style_of(status: Status) -> Style {
    match status {
        Status::Success => AnsiColor::Green.on_default(),
        Status::Failed | Status::Timeout => AnsiColor::Red.on_default(),
        Status::Waiting | Status::Retry => AnsiColor::Yellow.on_default(),
        Status::Pending | Status::Running => AnsiColor::Cyan.on_default(),
        Status::Cancelled | Status::Skipped => DIM,
    }
}

pub fn status(status: Status) -> String {
    paint(style_of(status), status)
}

/// How many columns painted text takes.
pub fn width(text: &str) -> usize {
    anstream::adapter::strip_str(text).map(UnicodeWidthStr::width).sum()
}

pub fn to_the_second(at: Timestamp) -> String {
    Timestamp::from_micros(at.as_micros() / 1_000_000 * 1_000_000).to_string()
}
