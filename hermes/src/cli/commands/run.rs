//! `hermes run`

use crate::cli::exit::Exit;
use crate::cli::project::Project;
use crate::error::Result;
use std::path::Path;

use crate::cli::arguments::json_argument;
use crate::cli::start::Start;
use crate::config::{Purpose, is_yaml};
use crate::flow::Flow;

#[derive(clap::Args)]
pub struct Run {
    /// A flow's id, or a file that ends in .yaml, .yml or .json
    #[arg(value_name = "NAME_OR_FILE")]
    flow: String,
    /// The run's input: JSON, @FILE, or - for standard input
    #[arg(long, short, value_name = "JSON", default_value = "{}", allow_negative_numbers = true)]
    input: String,
    #[command(flatten)]
    start: Start,
}

impl Run {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let (input, options) = (json_argument("--input", &self.input)?, project.options.clone());
        let from_file = is_yaml(Path::new(&self.flow)).then(|| Flow::from_file(&self.flow)).transpose()?;
        let name = from_file.as_ref().map_or(self.flow, |flow| flow.name().into());
        let mut config = project.load(Purpose::Run)?;
        from_file.into_iter().for_each(|flow| config.put_flow(flow));
        self.start.run(config, &options, &name, input).await
    }
}
