//! Runs a sandbox to its end, keeping a bounded part of what it prints.

use std::io;
use std::process::{ExitStatus, Stdio};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::context::Context;
use crate::tools::built_in::redact;

/// How much is read past the limit, so that a secret that lies across the limit is still recognised.
const MARGIN: usize = 32 << 10;

pub(super) struct Ended {
    pub status: ExitStatus,
    pub stdout: Printed,
    pub stderr: Printed,
}

pub(super) struct Printed {
    bytes: Vec<u8>,
    is_whole: bool,
    limit: usize,
}

/// Dropping the future ends every process inside, since they have a PID namespace that dies with bubblewrap.
pub(super) async fn run(mut command: Command, input: &str, limit: usize) -> io::Result<Ended> {
    #[cfg(unix)]
    command.process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut group = Group(command.spawn()?);
    let child = &mut group.0;
    let (Some(mut stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three are piped")
    };
    // A program need not read its input.
    let feed = async move { _ = stdin.write_all(input.as_bytes()).await };
    let ((), stdout, stderr, status) = tokio::join!(feed, read(stdout, limit), read(stderr, limit), child.wait());
    Ok(Ended { status: status?, stdout: stdout?, stderr: stderr? })
}

/// A sandbox that is still being set up has not yet asked to die with its parent, but is still in its group.
struct Group(Child);

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        // A child has no id once it has been waited for, so this cannot be someone else's by now.
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id as i32)) {
            _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

async fn read(mut pipe: impl AsyncRead + Unpin, limit: usize) -> io::Result<Printed> {
    let mut bytes = Vec::new();
    (&mut pipe).take(limit.saturating_add(MARGIN) as u64).read_to_end(&mut bytes).await?;
    // Closing the pipe would end a program only for being talkative.
    let dropped = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await?;
    Ok(Printed { bytes, is_whole: dropped == 0, limit })
}

impl Printed {
    /// The text with its secrets taken out, and whether it was cut.
    pub fn text(self, ctx: &Context) -> (String, bool) {
        let mut text = redact(ctx, String::from_utf8_lossy(&self.bytes).into());
        // Redaction can shorten the text, and so bring a secret that reading cut in half within the limit.
        let trusted = if self.is_whole { text.len() } else { text.len().saturating_sub(MARGIN) };
        let is_cut = !self.is_whole || text.len() > self.limit;
        text.truncate(text.floor_char_boundary(trusted.min(self.limit)));
        (text, is_cut)
    }
}
