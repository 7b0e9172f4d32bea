//! Audits a folder's Markdown for broken links and anchors: `audit FOLDER [STORE]`.
//!
//! Kill it and run it again, and it goes on from where it was.

mod agents;
mod markdown;
mod report;
mod resolve;
mod tools;

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hermes::prelude::*;
use hermes::store::SqliteStore;

use crate::agents::{Auditor, PageChecker};
use crate::tools::Links;

async fn audit(folder: PathBuf, store: PathBuf) -> Result<()> {
    let store = SqliteStore::open(store).await?;
    eprintln!("The journal is in {}", store.path().display());
    let runtime = Runtime::builder().agent(Auditor).agent(PageChecker).tool(Links::default()).store(store).await?;

    // Each folder is a tenant, so its runs can be found again. A run whose caller died is CANCELLED.
    let tenant = folder.to_string_lossy().into_owned();
    let latest = runtime.runs().tenant(&tenant).limit(1).await?.pop();
    let (id, report) = match latest.filter(|run| !run.status.is_finished() || run.status == Status::Cancelled) {
        Some(run) => {
            eprintln!("Resuming run {}", run.request_id);
            (run.request_id.clone(), runtime.resume(&run.request_id).await?.content.decode()?)
        }
        None => {
            let reply = runtime.run_once(Auditor::PROCESS, folder).tenant(&tenant).await?;
            (reply.request_id, reply.content)
        }
    };

    let trace = runtime.trace(&id).await?.to_string();
    runtime.shutdown().await?;
    Ok(writeln!(io::stdout(), "{}\n\n{report}", report::abridge(&trace))?)
}

#[tokio::main]
async fn main() -> ExitCode {
    let (error, status) = match arguments() {
        Err(error) => (error, 2),
        Ok((folder, store)) => match audit(folder, store).await {
            Ok(()) => return ExitCode::SUCCESS,
            Err(error) => (error.to_string(), 1),
        },
    };
    eprintln!("audit: {error}");
    ExitCode::from(status)
}

fn arguments() -> Result<(PathBuf, PathBuf), String> {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let (folder, store) = match arguments.as_slice() {
        [folder] if folder != "--help" && folder != "-h" => (folder, None),
        [folder, store] => (folder, Some(store.clone())),
        _ => return Err("usage: audit FOLDER [STORE]".into()),
    };
    let not_a_folder = || format!("`{}` is not a folder", folder.display());
    let folder = folder.canonicalize().ok().filter(|it| it.is_dir()).ok_or_else(not_a_folder)?;
    let store = store.or_else(|| default_store(&folder)).ok_or("name a STORE file outside the folder")?;
    Ok((folder, store))
}

/// In the current folder, unless that would write into some folder above it that is being audited.
fn default_store(audited: &Path) -> Option<PathBuf> {
    let current = env::current_dir().ok().filter(|it| it == audited || !it.starts_with(audited));
    let temporary = || env::temp_dir().canonicalize().ok().filter(|it| !it.starts_with(audited));
    Some(current.or_else(temporary)?.join("hermes-audit.db"))
}
