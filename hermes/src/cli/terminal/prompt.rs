//! Asks the person at the terminal for approvals.

use std::io::{self, Write};
use std::time::Duration;

use tokio::sync::mpsc;

use super::output::note;
use super::text::{self, BOLD, line, paint};
use crate::cli::arguments::user;
use crate::content::Content;
use crate::error::{ErrorKind, Result};
use crate::journal::{Wait, WaitReason};
use crate::runtime::Runtime;

/// How long it takes for lines that are already typed to arrive.
const TYPED_AHEAD: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Prompt {
    lines: Option<mpsc::Receiver<String>>,
}

impl Prompt {
    /// Gives whether the request has been answered. Only `y` or an edit approves.
    pub async fn ask(&mut self, runtime: &Runtime, wait: &Wait) -> Result<bool> {
        let WaitReason::Approval { label, editable } = &wait.reason else { return Ok(false) };
        note(format_args!(
            "\n{}\n{}",
            paint(BOLD, format!("{} needs approval:", line(label))),
            text::content(&wait.content)
        ));
        let question = format!("Approve? [y]es, [n]o, {}[l]ater: ", if *editable { "[e]dit, " } else { "" });
        let decision = loop {
            let Some(answer) = self.read(&question).await else { return Ok(false) };
            match answer.to_lowercase().as_str() {
                "y" | "yes" => break runtime.approve(&wait.id),
                "n" | "no" => break runtime.reject(&wait.id, self.read("Why? ").await.unwrap_or_default()),
                "l" | "later" => return Ok(false),
                "e" | "edit" if *editable => {
                    let edited = self.read("Approve this JSON in its place: ").await.unwrap_or_default();
                    match serde_json::from_str::<Content>(&edited) {
                        Ok(edited) => break runtime.approve(&wait.id).content(edited),
                        Err(error) => note(format_args!("that is not JSON: {error}")),
                    }
                }
                _ => {}
            }
        };
        match user().into_iter().fold(decision, |decision, user| decision.by(user)).await {
            Err(error) if error.kind() == ErrorKind::Conflict => note(line(&error)),
            answered => answered?,
        }
        Ok(true)
    }

    /// Gives `None` at the end of input.
    async fn read(&mut self, question: &str) -> Option<String> {
        let lines = self.lines.get_or_insert_with(|| {
            let (sender, lines) = mpsc::channel(1);
            // A thread of its own, since a read cannot be cancelled and the executor would wait for it to end.
            std::thread::spawn(move || {
                io::stdin().lines().map_while(Result::ok).try_for_each(|it| sender.blocking_send(it))
            });
            lines
        });
        // What was typed before the question was shown is no answer to it.
        while let Ok(Some(_)) = tokio::time::timeout(TYPED_AHEAD, lines.recv()).await {}
        _ = write!(io::stderr(), "{question}");
        lines.recv().await.map(|answer| answer.trim().into())
    }
}
