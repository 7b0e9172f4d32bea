//! `hermes check`

use crate::cli::exit::{Exit, bad_usage};
use crate::cli::project::Project;
use crate::error::Result;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::card::RecipientKind;
use crate::cli::terminal::output::{note, print_either};
use crate::config::{Config, Purpose, all_or_every_error};
use crate::flow::Flow;

#[derive(clap::Args)]
pub struct Check {
    /// Flow files to check as well as the project's, or a configuration to check in its place
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Check {
    pub async fn run(self, mut project: Project) -> Result<Exit> {
        let json = project.options.json;
        let (configs, files): (Vec<_>, Vec<_>) = self.files.into_iter().partition(|file| Config::is_in(file));
        if let [_, second, ..] = &configs[..] {
            return Err(bad_usage(format!("`{}` is a second configuration: check one at a time", second.display())));
        }
        project.options.config = configs.into_iter().next().or(project.options.config);
        if !project.is_configured() && !files.is_empty() {
            let flows = all_or_every_error(files.iter().map(Flow::from_file))?.len();
            note("note: there is no `hermes.yaml` here, so the steps' recipients were not checked");
            return print_either(json, &json!({ "ok": true, "flows": flows }), "ok").map(|()| Exit::Done);
        }

        let mut config = project.load(Purpose::Inspect)?;
        let is_read =
            |file: &Path| config.files.iter().any(|read| read.canonicalize().ok() == file.canonicalize().ok());
        let others = all_or_every_error(files.iter().filter(|file| !is_read(file)).map(Flow::from_file))?;
        others.into_iter().for_each(|flow| config.put_flow(flow));
        let unset = std::mem::take(&mut config.unset);
        let runtime = config.inspect().await?;
        for name in &unset {
            note(format_args!("note: the variable `{name}` is not set, and a run will need it"));
        }
        let flows = runtime.directory().listings().iter().filter(|listing| listing.kind == RecipientKind::Flow).count();
        let text = format!("ok: the configuration and {flows} flow{}", if flows == 1 { "" } else { "s" });
        print_either(json, &json!({ "ok": true, "flows": flows, "unset": unset }), text).map(|()| Exit::Done)
    }
}
