//! Shows stored values on one line of a terminal.

use std::fmt::{self, Write};

const WIDTH: usize = 160;

/// The start of `value`, with control characters escaped. The rest is never rendered.
pub(crate) fn brief(value: &impl fmt::Display) -> String {
    let mut line = Line { text: String::new(), room: WIDTH };
    if write!(line, "{value}").is_err() {
        line.text.push('…');
    }
    line.text
}

struct Line {
    text: String,
    room: usize,
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            self.room = self.room.checked_sub(1).ok_or(fmt::Error)?;
            match character.is_control() {
                true => self.text.extend(character.escape_default()),
                false => self.text.push(character),
            }
        }
        Ok(())
    }
}
