//! `hermes runs`

use crate::cli::exit::Exit;
use crate::cli::project::Project;
use crate::error::Result;
use serde::Serialize;

use crate::cli::ids::find_run;
use crate::cli::terminal::output::{print, print_json};
use crate::cli::terminal::table::table;
use crate::cli::terminal::text::{self, line, to_the_second};
use crate::id::Name;
use crate::journal::{RunSummary, Status, short};
use crate::serve::Task;
use crate::time::Timestamp;

#[derive(clap::Args)]
pub struct Runs {
    /// Only runs in one of these states, such as `waiting` or `failed,timeout`
    #[arg(long, value_delimiter = ',', value_parser = status)]
    status: Vec<Status>,
    /// Only runs of this flow, agent or tool
    #[arg(long, value_name = "NAME")]
    recipient: Option<String>,
    /// Only runs for this tenant
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// Only runs older than this one, which gives the next page
    #[arg(long, value_name = "ID")]
    before: Option<String>,
    /// At most this many
    #[arg(long, short = 'n', value_name = "COUNT", default_value_t = 50)]
    limit: usize,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    task: Task,
    recipient: Name,
    tenant: Option<Name>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl Runs {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let runtime = project.observe().await?;
        let runs = self.status.into_iter().fold(runtime.runs().limit(self.limit), |runs, it| runs.status(it));
        let runs = self.recipient.into_iter().fold(runs, |runs, it| runs.recipient(it));
        let mut runs = self.tenant.into_iter().fold(runs, |runs, it| runs.tenant(it));
        if let Some(before) = &self.before {
            runs = runs.before(find_run(&runtime, before).await?);
        }
        let runs = runs.await?;
        if !project.options.json {
            return print(table(["ID", "STATUS", "RECIPIENT", "STARTED", "TOOK"], runs.iter().map(row)))
                .map(|()| Exit::Done);
        }
        let mut listed = Vec::with_capacity(runs.len());
        for RunSummary { request_id, recipient, tenant, created_at, updated_at, .. } in runs {
            listed.push(Listed {
                task: Task::read(&runtime, request_id).await?,
                recipient,
                tenant,
                created_at,
                updated_at,
            });
        }
        print_json(&listed).map(|()| Exit::Done)
    }
}

fn row(run: &RunSummary) -> [String; 5] {
    let took = if run.status.is_finished() { short(run.updated_at.since(run.created_at)) } else { String::new() };
    [line(&run.request_id), text::status(run.status), line(&run.recipient), to_the_second(run.created_at), took]
}

fn status(text: &str) -> serde_json::Result<Status> {
    serde_json::from_value(text.trim().to_uppercase().into())
}
