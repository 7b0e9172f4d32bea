//! Ctrl-C and SIGTERM. The first asks the command to stop, and a second ends the process at once.

use std::io;

use tokio::sync::watch;

use super::terminal::output::note;

/// What a shell reports for a process that Ctrl-C killed.
const KILLED: i32 = 130;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Signal {
    Interrupt,
    Terminate,
}

#[derive(Clone)]
pub(super) struct Signals(watch::Receiver<Option<Signal>>);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        #[cfg(unix)]
        let (mut interrupt, mut terminate) = {
            use tokio::signal::unix::{SignalKind, signal};
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
        };
        #[cfg(windows)]
        let (mut interrupt, mut terminate) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);

        let (sender, receiver) = watch::channel(None);
        tokio::spawn(async move {
            loop {
                let signal = tokio::select! {
                    _ = interrupt.recv() => Signal::Interrupt,
                    _ = terminate.recv() => Signal::Terminate,
                };
                if sender.borrow().is_some() {
                    std::process::exit(KILLED);
                }
                note("stopping; press Ctrl-C again to stop at once");
                sender.send_replace(Some(signal));
            }
        });
        Ok(Self(receiver))
    }

    /// Waits for the first signal, or gives it if it has come.
    pub async fn received(&self) -> Signal {
        let mut receiver = self.0.clone();
        receiver.wait_for(Option::is_some).await.ok().and_then(|signal| *signal).unwrap_or(Signal::Terminate)
    }
}
