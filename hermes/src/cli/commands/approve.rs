//! `hermes approve`

use crate::cli::answer::answered;
use crate::cli::arguments::{json_argument, user};
use crate::cli::exit::Exit;
use crate::cli::ids::find_wait;
use crate::cli::project::Project;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Approve {
    /// The request's id, or its run's if that has only one
    id: String,
    /// Approve this in place of what was asked: JSON, @FILE, or - for standard input
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    content: Option<String>,
    /// Who decided [default: the user's name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Why
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Approve {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let edit = self.content.map(|content| json_argument("--content", &content)).transpose()?;
        let runtime = project.observe().await?;
        let wait = find_wait(&runtime, &self.id).await?;
        let decision = edit.into_iter().fold(runtime.approve(&wait.id), |decision, edit| decision.content(edit));
        let decision = self.reason.into_iter().fold(decision, |decision, reason| decision.reason(reason));
        self.by.or_else(user).into_iter().fold(decision, |decision, by| decision.by(by)).await?;
        answered(&project, &wait, "approved")
    }
}
