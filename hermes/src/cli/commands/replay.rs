//! `hermes replay`

use futures_util::FutureExt;

use crate::cli::arguments::json_argument;
use crate::cli::exit::Exit;
use crate::cli::follow::Follow;
use crate::cli::project::{Driver, Project};
use crate::cli::stored::Stored;
use crate::cli::terminal::output::note;
use crate::cli::terminal::text::paragraph;
use crate::content::Content;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Replay {
    /// The run's id, or the start of it
    id: String,
    /// Run this step, and all that depend on it, afresh
    #[arg(long, value_name = "STEP")]
    from: Option<String>,
    /// Another input for that step, or else for the run: JSON, @FILE, or - for standard input
    #[arg(long, short, value_name = "JSON", allow_negative_numbers = true)]
    input: Option<String>,
    #[command(flatten)]
    follow: Follow,
}

impl Replay {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let input = self.input.as_ref().map(|input| json_argument("--input", input)).transpose()?;
        let Stored { id, driver, .. } = Stored::open(project, &self.id).await?;
        let ended = self.replay(&driver, &id, input).await;
        driver.close(ended).await
    }

    async fn replay(self, driver: &Driver, original: &str, input: Option<Content>) -> Result<Exit> {
        let runtime = &driver.runtime;
        let replay = self.from.into_iter().fold(runtime.replay(original), |replay, step| replay.from(step));
        let id = input.into_iter().fold(replay, |replay, input| replay.input(input)).start().await?;
        let exit = self.follow.run(driver, &id, 0, runtime.settled(&id).boxed()).await?;
        // One that a signal left unfinished has nothing to compare.
        if !driver.json
            && !matches!(exit, Exit::Waiting)
            && let Ok(replayed) = runtime.replayed(&id).await
        {
            note(paragraph(&replayed.to_string()));
        }
        Ok(exit)
    }
}
