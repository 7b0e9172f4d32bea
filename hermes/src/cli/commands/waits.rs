//! `hermes waits`

use crate::cli::exit::Exit;
use crate::cli::ids::find_run;
use crate::cli::project::Project;
use crate::cli::terminal::output::print_either;
use crate::cli::terminal::table::table;
use crate::cli::terminal::text::{line, to_the_second};
use crate::error::Result;

#[derive(clap::Args)]
pub struct Waits {
    /// Only this run's
    id: Option<String>,
}

impl Waits {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let runtime = project.observe().await?;
        let waits = match &self.id {
            Some(id) => runtime.waits(find_run(&runtime, id).await?).await?,
            None => runtime.all_waits().await?,
        };
        let rows = waits.iter().map(|wait| [line(&wait.id), to_the_second(wait.since), line(wait)]);
        print_either(project.options.json, &waits, table(["ID", "SINCE", "FOR"], rows)).map(|()| Exit::Done)
    }
}
