use std::process::ExitCode;

use hermes::cli::Cli;
use hermes::prelude::*;

#[message]
struct Draft {
    text: String,
}

/// Counts the words in a text.
#[tool(idempotent)]
async fn count_words(text: String) -> Result<usize> {
    Ok(text.split_whitespace().count())
}

struct Reporter;

/// Says how long a text is.
#[agent(name = "reporter", tools(CountWords))]
impl Reporter {
    async fn process(&self, draft: Draft, ctx: &Context) -> Result<String> {
        let words = ctx.call(CountWords, CountWordsArgs { text: draft.text }).await?;
        Ok(format!("{words} words"))
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let builder = Runtime::builder().agent(Reporter).flow(Flow::new("report").then("reporter"));
    Cli::new(builder).store("sqlite://hermes.db").main().await
}
