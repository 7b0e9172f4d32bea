//! `hermes send`

use crate::cli::arguments::json_argument;
use crate::cli::exit::Exit;
use crate::cli::project::Project;
use crate::cli::start::Start;
use crate::config::Purpose;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Send {
    /// An agent, `agent.action` or a tool
    recipient: String,
    /// The envelope's content: JSON, @FILE, or - for standard input
    #[arg(long, short, value_name = "JSON", default_value = "{}", allow_negative_numbers = true)]
    payload: String,
    #[command(flatten)]
    start: Start,
}

impl Send {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let (payload, options) = (json_argument("--payload", &self.payload)?, project.options.clone());
        self.start.run(project.load(Purpose::Run)?, &options, &self.recipient, payload).await
    }
}
