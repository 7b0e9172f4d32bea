//! Arguments that several commands share.

use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use super::exit::bad_usage;
use crate::budget::Budget;
use crate::content::Content;
use crate::error::Result;
use crate::time::duration;

/// Bounds what is read. The runtime has its own limit on what the text stands for.
const MOST_MEBIBYTES: u64 = 256;

/// Reads the value of `flag`: JSON, `@FILE`, or `-` for standard input.
pub(super) fn json_argument(flag: &str, given: &str) -> Result<Content> {
    let (text, place) = match given.strip_prefix('@') {
        Some(path) => (File::open(path).and_then(read), format!("`{path}`")),
        None if given == "-" => (read(io::stdin()), "standard input".into()),
        None => (Ok(given.into()), format!("`{flag}`")),
    };
    let text = text.map_err(|error| bad_usage(format!("cannot read {place}: {error}")))?;
    serde_json::from_str(text.strip_prefix('\u{feff}').unwrap_or(&text)).map_err(|error| {
        let help = format!("write `{flag} '{{\"key\": \"text\"}}'`, `{flag} '\"text\"'` or `{flag} @FILE`");
        bad_usage(format!("{place} is not JSON: {error}; {help}"))
    })
}

fn read(source: impl Read) -> io::Result<String> {
    let mut source = source.take((MOST_MEBIBYTES << 20) + 1);
    let text = io::read_to_string(&mut source)?;
    if source.limit() == 0 { Err(io::Error::other(format!("it is over {MOST_MEBIBYTES} MiB"))) } else { Ok(text) }
}

/// Limits on a whole run.
#[derive(clap::Args)]
pub(super) struct Limits {
    /// How long the run may work, such as 90 or 20m
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    pub timeout: Option<Duration>,
    /// The most tokens that the run may spend on models
    #[arg(long, value_name = "COUNT")]
    max_tokens: Option<u64>,
    /// The most that the run may spend, in the currency of the models' prices
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    max_cost: Option<f64>,
}

impl Limits {
    pub fn budget(&self) -> Option<Budget> {
        Some(Budget { tokens: self.max_tokens, cost: self.max_cost }).filter(|budget| *budget != Budget::default())
    }
}

fn amount(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|amount| (0.0..f64::INFINITY).contains(amount)).ok_or("write an amount such as 0.50")
}

/// The name of the person at the terminal, as answers record it.
pub(super) fn user() -> Option<String> {
    ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok())
}
