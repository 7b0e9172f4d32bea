//! Finds a run or a wait by the start of its id.

use crate::error::{Error, ErrorKind, Result};
use crate::id::Id;
use crate::journal::{Wait, brief};
use crate::runtime::Runtime;
use crate::suggest;

const MOST_NAMED: usize = 5;

/// The run whose id is `given`, or else the only one whose id starts so.
pub(super) async fn find_run(runtime: &Runtime, given: &str) -> Result<Id> {
    match runtime.status(given).await {
        Err(error) if error.kind() == ErrorKind::NotFound && !given.is_empty() => {}
        found => return found.map(|_| given.into()),
    }
    let (runs, shown) = (runtime.runs().id_prefix(given).limit(MOST_NAMED).await?, brief(&given));
    match &runs[..] {
        [only] => Ok(only.request_id.clone()),
        [] => Err(Error::new(ErrorKind::NotFound, format!("no run's id starts with `{shown}`; `runs` lists them"))),
        _ => {
            let ids = suggest::list(runs.iter().map(|run| &run.request_id));
            Err(Error::new(
                ErrorKind::Conflict,
                format!("several ids start with `{shown}`, such as {ids}; give more of one"),
            ))
        }
    }
}

/// The wait whose id is `given`, which is its run's followed by `#` and a number, or else a run's only wait.
pub(super) async fn find_wait(runtime: &Runtime, given: &str) -> Result<Wait> {
    let id = match (find_run(runtime, given).await, given.rsplit_once('#')) {
        (Err(error), Some((run, number))) if error.kind() == ErrorKind::NotFound => {
            format!("{}#{number}", find_run(runtime, run).await?)
        }
        (found, _) => found?.to_string(),
    };
    runtime.find_wait(&id).await
}
