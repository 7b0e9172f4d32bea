//! `hermes prune`

use std::time::Duration;

use serde_json::json;

use crate::cli::exit::Exit;
use crate::cli::project::Project;
use crate::cli::terminal::output::print_either;
use crate::error::Result;
use crate::time::duration;

#[derive(clap::Args)]
pub struct Prune {
    /// Delete the runs that finished longer ago than this
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, default_value = "30d")]
    older_than: Duration,
}

impl Prune {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let deleted = project.observe().await?.prune(self.older_than).await?;
        let text = format!("deleted {deleted} run{}", if deleted == 1 { "" } else { "s" });
        print_either(project.options.json, &json!({ "deleted": deleted }), text).map(|()| Exit::Done)
    }
}
