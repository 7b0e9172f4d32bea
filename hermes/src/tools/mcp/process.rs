//! Starts a server's program in a process group of its own, and ends all that it started with it.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use std::{env, fmt, io};

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use super::mask::Mask;
use crate::id::Name;
use crate::tool::text::abridge;

#[cfg(unix)]
const INHERITED: &[&str] = &["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"];
#[cfg(windows)]
const INHERITED: &[&str] =
    &["APPDATA", "LOCALAPPDATA", "PATH", "PATHEXT", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE"];

/// How long a server has to exit once its input has closed, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(2);
/// How long standard error may stay open once the group has been killed.
const LAST_WORDS: Duration = Duration::from_millis(500);
const KEPT_LINES: usize = 20;
const MAX_LINE_BYTES: u64 = 64 << 10;

/// The last lines of standard error. The channel closes once every process that could write them has ended.
type Tail = VecDeque<String>;

/// A command that can be run more than once.
#[derive(Clone)]
pub(super) struct Program {
    path: OsString,
    arguments: Vec<OsString>,
    /// One with no value is not inherited either.
    variables: Vec<(OsString, Option<OsString>)>,
    folder: Option<PathBuf>,
}

impl Program {
    pub fn like(command: &std::process::Command) -> Self {
        Self {
            path: command.get_program().into(),
            arguments: command.get_args().map(Into::into).collect(),
            variables: command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into))).collect(),
            folder: command.get_current_dir().map(Into::into),
        }
    }

    /// Standard error is read by the line, so each line of a value is looked for by itself.
    pub fn mask(&self) -> Mask {
        let values = self.variables.iter().filter_map(|(name, value)| Some((name, value.as_ref()?.to_str()?)));
        Mask::new(values.flat_map(|(name, value)| {
            value.lines().map(move |line| (line.to_owned(), format!("${{{}}}", name.display())))
        }))
    }

    fn command(&self) -> CommandWrap {
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        command
    }
}

/// Leaves out the arguments, which may hold a credential.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.path.display())?;
        self.folder.iter().try_for_each(|folder| write!(f, " in `{}`", folder.display()))
    }
}

/// All that have been started for one server. The task that watches each holds a receiver.
#[derive(Default)]
pub(super) struct Processes(watch::Sender<()>);

impl Processes {
    pub fn start(&self, program: &Program, name: &Name, mask: &Mask) -> io::Result<(Process, ChildStdout, ChildStdin)> {
        let mut child = program.command().spawn()?;
        let pipes = child.stdin().take().zip(child.stdout().take()).zip(child.stderr().take());
        let ((input, output), errors) = pipes.expect("all three are piped");
        let (lines, tail) = watch::channel(Tail::new());
        tokio::spawn(read_errors(errors, lines, name.clone(), mask.clone()));

        let ((stop, stopped), (report, state)) = (watch::channel(()), watch::channel(State::Running));
        let (group, counted) = (Group { child, killed: false, tail }, self.0.subscribe());
        tokio::spawn(async move {
            group.supervise(stopped, report).await;
            drop(counted);
        });
        Ok((Process { stop, state }, output, input))
    }

    pub async fn ended(&self) {
        self.0.closed().await;
    }
}

/// Dropping it stops the process.
pub(super) struct Process {
    stop: watch::Sender<()>,
    state: watch::Receiver<State>,
}

enum State {
    Running,
    /// The rest of its group is being ended.
    Exited,
    /// With its exit status and last lines, in words that follow "it ended".
    Ended(String),
}

impl Process {
    pub fn has_exited(&self) -> bool {
        !matches!(*self.state.borrow(), State::Running)
    }

    pub fn stop(&self) {
        self.stop.send_replace(());
    }

    /// Stops it if it still runs, and says how it ended.
    pub async fn end(&self) -> String {
        self.stop();
        self.ending().await
    }

    pub fn ending(&self) -> impl Future<Output = String> + use<> {
        let mut state = self.state.clone();
        async move {
            match state.wait_for(|state| matches!(state, State::Ended(_))).await.as_deref() {
                Ok(State::Ended(how)) => how.clone(),
                _ => "with the async runtime that started it".into(),
            }
        }
    }
}

/// Kills its processes when it is dropped, as it is with its task when the async runtime ends.
struct Group {
    child: Box<dyn ChildWrapper>,
    killed: bool,
    tail: watch::Receiver<Tail>,
}

impl Group {
    async fn supervise(mut self, mut stopped: watch::Receiver<()>, report: watch::Sender<State>) {
        tokio::select! {
            _ = self.exit() => {}
            _ = stopped.changed() => self.ask_to_end().await,
        }
        report.send_replace(State::Exited);
        self.kill();
        let status = self.exit().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        _ = timeout(LAST_WORDS, self.silence()).await;
        let how = match Vec::from(self.tail.borrow().clone()).join("\n") {
            said if said.is_empty() => format!("with {status}"),
            said => format!("with {status}. The end of its standard error:\n{said}"),
        };
        report.send_replace(State::Ended(how));
    }

    /// The session closes the server's input, which is the protocol's request to exit.
    async fn ask_to_end(&mut self) {
        if timeout(GRACE, self.exit()).await.is_err() {
            #[cfg(unix)]
            {
                const SIGTERM: i32 = 15;

                _ = self.child.signal(SIGTERM);
                // A shell exits at once, while the server that it started may be saving its work.
                _ = timeout(GRACE, async { (self.exit().await, self.silence().await) }).await;
            }
        }
    }

    /// Waits for the first process alone.
    async fn exit(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    async fn silence(&mut self) {
        while self.tail.changed().await.is_ok() {}
    }

    /// Only once, since the group's id may afterwards become another's.
    fn kill(&mut self) {
        if !std::mem::replace(&mut self.killed, true) {
            _ = self.child.start_kill();
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

async fn read_errors(errors: ChildStderr, tail: watch::Sender<Tail>, server: Name, mask: Mask) {
    let (mut errors, mut bytes) = (BufReader::new(errors), Vec::new());
    let reading = async {
        while let Ok(1..) = (&mut errors).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).await {
            let line = abridge(&mask.apply(String::from_utf8_lossy(&bytes).trim_end())).into_owned();
            bytes.clear();
            tracing::debug!(%server, line, "an MCP server wrote to standard error");
            tail.send_modify(|tail| {
                tail.push_back(line);
                tail.drain(..tail.len().saturating_sub(KEPT_LINES));
            });
        }
    };
    tokio::select! {
        () = reading => {}
        () = tail.closed() => {}
    }
}
