//! Answers a question from a folder of notes: one agent researches with tools, and another writes the report.
//!
//! ```sh
//! OPENAI_API_KEY=... cargo run --bin research_then_report -- gpt-4o-mini docs "How are retries timed?"
//! ```
//!
//! Set `OPENAI_BASE_URL` to use any compatible server.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use hermes::Update;
use hermes::model::OpenAi;
use hermes::prelude::*;

#[message]
struct Topic {
    query: String,
}

#[message]
struct Findings {
    /// The question that was asked.
    question: String,
    /// What the notes say about it.
    #[schemars(length(max = 8))]
    facts: Vec<String>,
}

struct Notes {
    folder: PathBuf,
}

#[tools]
impl Notes {
    /// Lists the names of the notes.
    #[tool(idempotent)]
    fn list_notes(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in std::fs::read_dir(&self.folder)? {
            let entry = entry?;
            if entry.file_type()?.is_file() {
                names.extend(entry.file_name().into_string());
            }
        }
        names.sort();
        Ok(names)
    }

    /// Gives the text of a note.
    #[tool(idempotent)]
    fn read_note(&self, name: String) -> Result<String> {
        // The name comes from a model, which must not reach outside the folder.
        if !self.list_notes()?.contains(&name) {
            return Err(Error::permanent(format!("there is no note `{name}`")));
        }
        Ok(std::fs::read_to_string(self.folder.join(name))?)
    }
}

/// You gather the facts that answer a question. Read the notes that may bear on it, and report only what they say.
#[agent(model = "default", input = Topic, output = Findings, tools(Notes::LIST_NOTES, Notes::READ_NOTE))]
struct Researcher;

/// You write short, factual reports from research findings.
#[agent(model = "default", input = Findings, max_output_tokens = 400)]
struct Writer;

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let Ok([model, folder, query]) = <[String; 3]>::try_from(Vec::from_iter(std::env::args().skip(1))) else {
        eprintln!("usage: research_then_report MODEL FOLDER QUESTION");
        return Ok(ExitCode::from(2));
    };
    let runtime = Runtime::builder()
        .model("default", OpenAi::from_env(model)?)
        .tool(Notes { folder: folder.into() })
        .agent(Researcher)
        .agent(Writer)
        .flow(Flow::new("research_then_report").then(Researcher).then(Writer))
        .budget(Budget::tokens(100_000))
        .in_memory()?;

    let run = runtime.start("research_then_report", Topic { query }).await?;
    let mut updates = run.stream();
    while let Some(update) = updates.next().await {
        match update? {
            Update::ToolCall { tool, arguments, .. } => eprintln!("{tool} {arguments}"),
            Update::Text { agent, text, .. } if agent == "writer" => print!("{text}"),
            Update::Discard { agent, .. } if agent == "writer" => println!("\n[The model failed, and starts again.]"),
            _ => {}
        }
        std::io::stdout().flush()?;
    }
    eprintln!("\n\n{}", runtime.trace(run.id()).await?);
    run.wait().await?;
    runtime.shutdown().await.map(|()| ExitCode::SUCCESS)
}
