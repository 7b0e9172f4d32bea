//! `hermes export`

use crate::cli::exit::Exit;
use crate::cli::ids::find_run;
use crate::cli::project::Project;
use crate::cli::terminal::output::print;
use crate::cli::terminal::text::paragraph;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Export {
    /// The run's id, or the start of it
    id: String,
}

impl Export {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let runtime = project.observe().await?;
        let lines = runtime.export(find_run(&runtime, &self.id).await?).await?;
        print(paragraph(lines.trim_end())).map(|()| Exit::Done)
    }
}
