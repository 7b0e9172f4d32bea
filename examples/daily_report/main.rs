//! Fetches the day's checks, summarises them, and tells the team once a person approves:
//! `cargo run --bin daily_report -- [CHECKS.json]`.
//!
//! With `SLACK_WEBHOOK` set, the request for approval and any failure are pushed there too.

mod app;
#[path = "../console.rs"]
mod console;

use std::env;

use hermes::Notifier;
use hermes::prelude::*;

#[tokio::main]
async fn main() -> Result<()> {
    let source = env::args().nth(1).unwrap_or_else(|| app::SAMPLE.into());
    let mut builder = app::app("daily_report.txt".as_ref())?;
    if let Ok(url) = env::var("SLACK_WEBHOOK") {
        builder = builder.notifier(Notifier::slack(url));
    }
    let runtime = builder.open("sqlite://daily_report.db").await?;
    console::run(&runtime, "daily_report", json!({ "source": source })).await
}
