//! Reads the command line, runs one command, and turns its end into an exit status.

use std::process::ExitCode;

use clap::Parser;
use serde_json::json;

use super::commands::CommandLine;
use super::exit::Exit;
use super::project::Project;
use super::terminal::output::{note, print_json};
use super::terminal::text::paragraph;
use crate::runtime::RuntimeBuilder;

/// The `hermes` commands, over an application's own recipients and those of its `hermes.yaml`, if it has one.
///
/// ```no_run
/// use hermes::{Runtime, cli::Cli};
///
/// #[tokio::main]
/// async fn main() -> std::process::ExitCode {
///     Cli::new(Runtime::builder()).store("sqlite://app.db").main().await
/// }
/// ```
#[must_use = "no command runs until `main` is awaited"]
pub struct Cli {
    builder: RuntimeBuilder,
    store: Option<String>,
}

impl Cli {
    /// The commands, over what `builder` has registered.
    pub fn new(builder: RuntimeBuilder) -> Self {
        Self { builder, store: None }
    }

    /// Names the store to use unless `--store` or `hermes.yaml` does. With it, no `hermes.yaml` is needed.
    pub fn store(self, dsn: impl Into<String>) -> Self {
        Self { store: Some(dsn.into()), ..self }
    }

    /// Runs the command that the process was started with.
    ///
    /// A command that runs anything handles Ctrl-C and SIGTERM, and installs a `tracing` subscriber if there is none.
    pub async fn main(self) -> ExitCode {
        let CommandLine { options, command } = match CommandLine::try_parse() {
            Ok(line) => line,
            Err(refusal) => {
                _ = refusal.print();
                return if refusal.use_stderr() { Exit::BadUsage } else { Exit::Done }.into();
            }
        };
        let json = options.json;
        let ended = command.run(Project::new(options, self.builder, self.store)).await;
        let exit = ended.unwrap_or_else(|error| {
            let text = paragraph(&error.to_string());
            // The checker's findings have headings of their own.
            note(if text.starts_with("error: ") { text } else { format!("error: {text}") });
            if json {
                _ = print_json(&json!({ "error": error }));
            }
            Exit::after(&error)
        });
        exit.into()
    }
}
