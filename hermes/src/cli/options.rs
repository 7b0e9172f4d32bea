//! The flags that every command takes.

use std::path::PathBuf;

use crate::config::{LogFormat, LogLevel};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Options of every command")]
pub(super) struct Options {
    /// The configuration [default: hermes.yaml]
    #[arg(long, short, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The store, in place of the configuration's, such as sqlite://app.db
    #[arg(long, global = true, value_name = "DSN")]
    pub store: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// What to log: a level such as `info`, or levels by target such as `warn,hermes=debug`
    #[arg(long, global = true, env = "HERMES_LOG", value_name = "LEVEL")]
    pub log_level: Option<LogLevel>,
    /// How to write logs to standard error
    #[arg(long, global = true, env = "HERMES_LOG_FORMAT", value_name = "FORMAT")]
    pub log_format: Option<LogFormat>,
}
