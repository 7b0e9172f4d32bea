//! `hermes resume`

use crate::cli::exit::Exit;
use crate::cli::project::Project;
use crate::error::Result;
use futures_util::FutureExt;

use crate::cli::arguments::Limits;
use crate::cli::follow::Follow;
use crate::cli::stored::Stored;

#[derive(clap::Args)]
pub struct Resume {
    /// The run's id, or the start of it
    id: String,
    /// Also run again the failures that `on_error: continue` collected
    #[arg(long)]
    retry_failed: bool,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    follow: Follow,
}

impl Resume {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let Stored { id, length, driver } = Stored::open(project, &self.id).await?;
        let resume = self.limits.timeout.into_iter().fold(driver.runtime.resume(&id), |resume, it| resume.timeout(it));
        let resume = self.limits.budget().into_iter().fold(resume, |resume, budget| resume.budget(budget));
        let resume = if self.retry_failed { resume.retry_failed() } else { resume };
        let ended = self.follow.run(&driver, &id, length, resume.map(|ended| ended.map(drop)).boxed()).await;
        driver.close(ended).await
    }
}
