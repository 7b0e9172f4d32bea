//! `hermes signal`

use crate::cli::exit::Exit;
use crate::cli::project::Project;
use crate::error::Result;
use serde_json::json;

use crate::cli::answer::say_who_acts;
use crate::cli::arguments::json_argument;
use crate::cli::ids::find_run;
use crate::cli::terminal::output::print_either;
use crate::cli::terminal::text::line;

#[derive(clap::Args)]
pub struct Signal {
    /// The run's id, or the start of it
    id: String,
    /// The event's name
    name: String,
    /// The event's content: JSON, @FILE, or - for standard input
    #[arg(long, value_name = "JSON", default_value = "null", allow_negative_numbers = true)]
    payload: String,
}

impl Signal {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let (content, runtime) = (json_argument("--payload", &self.payload)?, project.observe().await?);
        let id = find_run(&runtime, &self.id).await?;
        runtime.signal(&id, &self.name, content).await?;
        let text = line(&format_args!("sent `{}` to {id}", self.name));
        print_either(project.options.json, &json!({ "request_id": id, "event": self.name }), text)?;
        say_who_acts(&project, &id);
        Ok(Exit::Done)
    }
}
