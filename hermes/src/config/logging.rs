//! How much to log, and in what form, as flags and the configuration both say it.

use std::str::FromStr;

use serde::Deserialize;
use tracing::level_filters::LevelFilter;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub(crate) enum LogFormat {
    Text,
    Json,
}

/// A level, or levels by target: `warn,hermes=debug`.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command logs"))]
pub(crate) struct LogLevel(pub Vec<(String, LevelFilter)>);

impl FromStr for LogLevel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let directive = |part: &str| {
            let (target, level) = part.split_once('=').unwrap_or(("", part));
            Some((target.trim().into(), level.trim().parse().ok()?))
        };
        let help = || format!("`{text}` is not a level: write `off`, `error`, `warn`, `info`, `debug` or `trace`");
        text.split(',').map(directive).collect::<Option<_>>().map(Self).ok_or_else(help)
    }
}

impl TryFrom<String> for LogLevel {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
