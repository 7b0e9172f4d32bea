//! Results go to standard output, and all else to standard error. A reader that has gone away is no error.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::ProgressBar;
use parking_lot::Mutex;
use serde::Serialize;

use super::text;
use crate::error::{Error, Result};

/// The live progress at the foot of the terminal, which notes must go above.
pub(super) static PROGRESS: Mutex<Option<ProgressBar>> = Mutex::new(None);

pub fn print(text: impl Display) -> Result<()> {
    match anstream::stdout().write_all(format!("{text}\n").as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::from(error).context("cannot write the result"))
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(text::json(value)?)
}

/// Prints `value` if JSON was asked for, and otherwise `text`.
pub fn print_either(json: bool, value: &impl Serialize, text: impl Display) -> Result<()> {
    if json { print_json(value) } else { print(text) }
}

pub fn note(text: impl Display) {
    let write = || _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
    let progress = PROGRESS.lock().clone();
    progress.map_or_else(write, |progress| progress.suspend(write));
}
