//! Confirms an answer to a wait.

use serde_json::json;

use super::exit::Exit;
use super::project::Project;
use super::terminal::output::{note, print_either};
use super::terminal::report::program;
use super::terminal::text::{DIM, line, paint, quoted};
use crate::error::Result;
use crate::id::Id;
use crate::journal::Wait;

pub(super) fn answered(project: &Project, wait: &Wait, answer: &str) -> Result<Exit> {
    let value = json!({ "id": wait.id, "request_id": wait.request_id, "answer": answer });
    print_either(project.options.json, &value, format_args!("{answer} {}", line(&wait.id)))?;
    say_who_acts(project, &wait.request_id);
    Ok(Exit::Done)
}

pub(super) fn say_who_acts(project: &Project, run: &Id) {
    if !project.options.json {
        note(paint(DIM, format_args!("if no server has the run, go on with: {} resume {}", program(), quoted(run))));
    }
}
