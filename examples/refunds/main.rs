//! Refunds a queue's open tickets, and asks a person if they come to over 100: `cargo run --bin refunds -- [QUEUE]`.
//!
//! The queues are `billing` and `shipping`. Quit at the question and run it again, and it is still waiting.

mod app;
#[path = "../console.rs"]
mod console;

use hermes::prelude::*;

#[tokio::main]
async fn main() -> Result<()> {
    let queue = std::env::args().nth(1).unwrap_or_else(|| "billing".into());
    let runtime = app::app("refunds.txt".as_ref())?.open("sqlite://refunds.db").await?;
    console::run(&runtime, "refunds", json!({ "queue": queue })).await
}
