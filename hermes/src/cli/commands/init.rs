//! `hermes init`

use crate::cli::exit::{Exit, bad_usage};
use crate::cli::project::Project;
use crate::error::Result;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::cli::terminal::output::print_either;
use crate::cli::terminal::text::{line, quoted};
use crate::suggest;

#[derive(clap::Args)]
pub struct Init {
    /// The project's folder, which is made if need be
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// What to start from
    #[arg(long, short, value_enum, default_value_t = Template::Hello)]
    template: Template,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Template {
    /// An agent and a flow that run with no key
    Hello,
    /// Splits a question, looks into the parts at once, and writes up the answers
    Research,
    /// Turns notes into a report, which a person approves
    DailyReport,
    /// A Rust program with these same commands
    Rust,
}

macro_rules! files {
    ($template:literal: $($path:literal),+) => {
        vec![$(($path, include_str!(concat!("../../../templates/", $template, "/", $path)))),+]
    };
}

impl Template {
    /// The files by their paths, and the commands to try first.
    fn contents(self) -> (Vec<(&'static str, &'static str)>, &'static [&'static str]) {
        match self {
            Self::Hello => (
                files!("hello": "hermes.yaml", "agents/greeter.yaml", "flows/hello.yaml"),
                &[r#"hermes run hello --input '{"name": "world"}'"#],
            ),
            Self::Research => (
                files!("research": "hermes.yaml", "agents/outliner.yaml", "agents/researcher.yaml", "agents/writer.yaml", "flows/research.yaml"),
                &["export OPENAI_API_KEY=...", r#"hermes run research --input '{"question": "Why is tea bitter?"}'"#],
            ),
            Self::DailyReport => (
                files!("daily-report": "hermes.yaml", "agents/summariser.yaml", "agents/editor.yaml", "agents/announcer.yaml", "flows/daily_report.yaml", "notes.json"),
                &["export OPENAI_API_KEY=...", "hermes run daily_report --input @notes.json"],
            ),
            Self::Rust => (
                files!("rust": "Cargo.toml.in", "src/main.rs"),
                &[r#"cargo run -- run report --input '{"text": "tea for two"}'"#],
            ),
        }
    }
}

impl Init {
    pub fn run(self, project: Project) -> Result<Exit> {
        let (templates, commands) = self.template.contents();
        // The project is built on the very sources that this binary was.
        let sources = json!(env!("CARGO_MANIFEST_DIR")).to_string();
        let file = |(path, text): (&str, &str)| {
            (self.dir.join(path.trim_end_matches(".in")), text.replace("@SOURCES@", &sources))
        };
        let mut files: Vec<_> = templates.into_iter().map(file).collect();
        let is_taken = |path: &Path| path.symlink_metadata().is_ok();
        let taken: Vec<_> =
            files.iter().filter(|(path, _)| is_taken(path)).map(|(path, _)| path.display().to_string()).collect();
        if !taken.is_empty() {
            let taken = suggest::list(taken);
            return Err(bad_usage(format!(
                "nothing was written, since that would overwrite {taken}: name another folder"
            )));
        }
        let ignored = (self.dir.join(".gitignore"), include_str!("../../../templates/gitignore").into());
        files.extend(Some(ignored).filter(|(path, _)| !is_taken(path)));
        for (path, text) in &files {
            create(path, text).map_err(|error| bad_usage(format!("cannot write `{}`: {error}", path.display())))?;
        }

        let paths: Vec<_> =
            files.iter().map(|(path, _)| path.strip_prefix(".").unwrap_or(path).display().to_string()).collect();
        let enter = (self.dir != Path::new(".")).then(|| format!("cd {}", quoted(&self.dir.display().to_string())));
        let next: Vec<_> = enter.into_iter().chain(commands.iter().map(|&command| command.into())).collect();
        let made: Vec<_> = paths.iter().map(line).collect();
        let text = format!("made {}\n\ntry:\n  {}", made.join("\n     "), next.join("\n  "));
        print_either(project.options.json, &json!({ "files": paths, "next": next }), text).map(|()| Exit::Done)
    }
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    path.parent().into_iter().try_for_each(fs::create_dir_all)?;
    File::create_new(path)?.write_all(text.as_bytes())
}
