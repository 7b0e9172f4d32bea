//! `hermes resolve`

use crate::cli::answer::answered;
use crate::cli::arguments::json_argument;
use crate::cli::exit::Exit;
use crate::cli::ids::find_wait;
use crate::cli::project::Project;
use crate::error::Result;
use crate::journal::Answer;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("answer").required(true))]
pub struct Resolve {
    /// The wait's id, or its run's if that has only one
    id: String,
    /// Make the call
    #[arg(long, group = "answer")]
    repeat: bool,
    /// Do not make it: it gives this result. JSON, @FILE, or - for standard input
    #[arg(long, group = "answer", value_name = "JSON", allow_negative_numbers = true)]
    result: Option<String>,
    /// Do not make it: it fails with this message
    #[arg(long, group = "answer", value_name = "MESSAGE")]
    fail: Option<String>,
}

impl Resolve {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let answer = match (self.result, self.fail) {
            (Some(result), _) => Answer::Use(json_argument("--result", &result)?),
            (_, Some(message)) => Answer::Fail(message),
            (None, None) => Answer::Repeat,
        };
        let runtime = project.observe().await?;
        let wait = find_wait(&runtime, &self.id).await?;
        runtime.resolve(&wait.id, answer).await?;
        answered(&project, &wait, "resolved")
    }
}
