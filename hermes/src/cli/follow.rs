//! Stays with one run until it finishes or waits for someone who is not here, and prints how it stands.

use std::io::{self, IsTerminal};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::exit::Exit;
use super::project::Driver;
use super::signals::Signal;
use super::terminal::output::note;
use super::terminal::progress::Progress;
use super::terminal::prompt::Prompt;
use super::terminal::report::report;
use crate::error::{ErrorKind, Result};
use crate::id::Id;
use crate::journal::{Status, Wait, WaitReason};
use crate::runtime::Runtime;
use crate::serve::Task;
use crate::time::Timestamp;

/// How often a parked run is looked at, since an answer from elsewhere makes no event until someone reads it.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(super) struct Follow {
    /// Exit as soon as the run is WAITING: ask nothing, and do not sit out a sleep
    #[arg(long)]
    no_wait: bool,
}

impl Follow {
    /// `work` ends when the run finishes or parks. Events before `seq` are not shown again.
    pub async fn run(&self, driver: &Driver, id: &Id, seq: u32, mut work: BoxFuture<'_, Result<()>>) -> Result<Exit> {
        let Driver { runtime, signals, json, .. } = driver;
        let is_watched = io::stderr().is_terminal() && !json;
        let mut progress = Progress::new(runtime, id, seq, is_watched);
        let mut prompt = (is_watched && io::stdin().is_terminal()).then(Prompt::default);
        let signal = loop {
            let ended = tokio::select! {
                ended = progress.during(&mut work) => ended,
                signal = signals.received() => break signal,
            };
            let task = Task::read(runtime, id).await?;
            if let Err(error) = ended
                && error.kind() != ErrorKind::Waiting
                && task.error.as_ref() != Some(&error)
            {
                return Err(error);
            }
            let goes_on = task.status == Status::Waiting
                && !self.no_wait
                && tokio::select! {
                    goes_on = attend(runtime, &task, prompt.as_mut()) => goes_on?,
                    _ = signals.received() => false,
                };
            if !goes_on {
                return report(&task, *json);
            }
            // Resuming a run that was rejected or cancelled elsewhere would undo that.
            work = match runtime.status(id).await? {
                Status::Waiting => runtime.resume(id).map(|ended| ended.map(drop)).boxed(),
                _ => runtime.settled(id).boxed(),
            };
        };
        // A person means to stop the work. A supervisor means to stop the process, and another may take the run over.
        match signal {
            Signal::Interrupt if runtime.is_driving(id) => runtime.cancel(id).await?,
            _ => runtime.shutdown().await?,
        }
        report(&Task::read(runtime, id).await?, *json)
    }
}

/// Gives whether the run has something to go on with.
async fn attend(runtime: &Runtime, task: &Task, prompt: Option<&mut Prompt>) -> Result<bool> {
    let is_approval = |wait: &&Wait| matches!(wait.reason, WaitReason::Approval { .. });
    if let Some((prompt, wait)) = prompt.zip(task.waits.iter().find(is_approval)) {
        return tokio::select! {
            answered = prompt.ask(runtime, wait) => answered,
            moved = moved_on(runtime, task) => moved.map(|()| true).inspect(|_| note("\nthe run has moved on meanwhile")),
        };
    }
    if task.waits.iter().any(|wait| wait.reason != WaitReason::Sleep) {
        return Ok(false);
    }
    if let Some(until) = next_due(task) {
        note(format_args!("sleeping until {until}"));
    }
    moved_on(runtime, task).await?;
    Ok(true)
}

fn next_due(task: &Task) -> Option<Timestamp> {
    task.waits.iter().filter_map(|wait| wait.until).min()
}

/// Ends when one of the run's waits is due, or was ended from elsewhere.
async fn moved_on(runtime: &Runtime, task: &Task) -> Result<()> {
    while !task.waits.is_empty() && runtime.waits(&task.request_id).await? == task.waits {
        match next_due(task).map_or(LOOK_AGAIN, |due| due.since(Timestamp::now())) {
            Duration::ZERO => break,
            left => tokio::time::sleep(left.min(LOOK_AGAIN)).await,
        }
    }
    Ok(())
}
