//! `hermes cancel`

use crate::cli::exit::Exit;
use crate::cli::ids::find_run;
use crate::cli::project::Project;
use crate::cli::terminal::output::print_either;
use crate::cli::terminal::text::line;
use crate::error::Result;
use crate::journal::Status;
use crate::serve::Task;

#[derive(clap::Args)]
pub struct Cancel {
    /// The run's id, or the start of it
    id: String,
}

impl Cancel {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let runtime = project.observe().await?;
        let id = find_run(&runtime, &self.id).await?;
        runtime.cancel(&id).await?;
        let task = Task::read(&runtime, &id).await?;
        let text = match task.status {
            Status::Cancelled => format!("cancelled {id}"),
            status if status.is_finished() => format!("{id} had ended already, as {status}"),
            _ => format!("told the process that has {id} to cancel it"),
        };
        print_either(project.options.json, &task, line(&text)).map(|()| Exit::Done)
    }
}
