//! The `hermes` command.

use std::process::ExitCode;

use hermes::Runtime;
use hermes::cli::Cli;

#[tokio::main]
async fn main() -> ExitCode {
    Cli::new(Runtime::builder()).main().await
}
