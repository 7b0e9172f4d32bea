//! `hermes reject`

use crate::cli::answer::answered;
use crate::cli::arguments::user;
use crate::cli::exit::Exit;
use crate::cli::ids::find_wait;
use crate::cli::project::Project;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Reject {
    /// The request's id, or its run's if that has only one
    id: String,
    /// Why
    #[arg(long, value_name = "TEXT", default_value = "no reason was given")]
    reason: String,
    /// Who decided [default: the user's name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

impl Reject {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let runtime = project.observe().await?;
        let wait = find_wait(&runtime, &self.id).await?;
        self.by
            .or_else(user)
            .into_iter()
            .fold(runtime.reject(&wait.id, self.reason), |decision, by| decision.by(by))
            .await?;
        answered(&project, &wait, "rejected")
    }
}
