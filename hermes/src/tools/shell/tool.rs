//! The settings of the shell tool, and its card.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::process::run;
use super::sandbox::{Sandbox, check_program, unavailable};
use crate::context::Context;
use crate::error::Result;
use crate::id::Name;
use crate::policy::Policy;
use crate::suggest;
use crate::tool::{IntoTools, Tool};
use crate::tools::built_in::{BuiltIn, bad_input, bad_setting, refused};

/// How many programs run at once, unless a policy says otherwise.
const PROCESSES: usize = 8;

/// The tool `shell`, which runs a listed program in a bubblewrap sandbox, or refuses if none can be made.
///
/// The program has no network, and sees only the system's programs and the named folders.
pub struct Shell {
    name: Name,
    programs: BTreeSet<String>,
    sandbox: Sandbox,
    max_bytes: usize,
    /// Set once a sandbox has been made. Bubblewrap's own failure looks like a program's, so it is tried alone.
    proven: OnceCell<()>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// The program, exactly as it is listed.
    program: String,
    /// Its arguments. Each is passed as it is: there are no quotes, wildcards, variables or pipes.
    #[serde(default)]
    args: Vec<String>,
    /// What it reads on standard input.
    #[serde(default)]
    stdin: String,
}

#[derive(Serialize, JsonSchema)]
struct Outcome {
    /// Whether the end of `stdout` or `stderr` was left out.
    cut: bool,
    /// 0 for success, and 128 plus the signal's number for a program that was killed.
    exit_code: Option<i32>,
    stderr: String,
    stdout: String,
}

impl Default for Shell {
    fn default() -> Self {
        let (programs, sandbox, proven) = Default::default();
        Self { name: "shell".into(), programs, sandbox, max_bytes: 64 << 10, proven }
    }
}

impl Shell {
    /// With no programs, so running nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the tool's name, in place of `shell`.
    pub fn name(self, name: impl Into<Name>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Allows a program: one of the system's by its name, or one in a named folder by its absolute path.
    pub fn program(mut self, program: &str) -> Result<Self> {
        check_program(program)?;
        self.programs.insert(program.into());
        Ok(self)
    }

    /// Lets programs read `folder`, at its own path. They start in the first folder that is named.
    pub fn folder(mut self, folder: impl AsRef<Path>) -> Result<Self> {
        self.sandbox.add_folder(folder.as_ref(), false).map(|()| self)
    }

    /// As [`folder`](Self::folder), and lets them write there. The tool is then not idempotent.
    pub fn writable_folder(mut self, folder: impl AsRef<Path>) -> Result<Self> {
        self.sandbox.add_folder(folder.as_ref(), true).map(|()| self)
    }

    /// Sets an environment variable. There are otherwise only `PATH`, `HOME`, `LANG` and `PWD`.
    pub fn env(mut self, name: &str, value: &str) -> Result<Self> {
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            return Err(bad_setting(format!("`{name}` cannot be set: a name has no `=`, and neither part has NUL")));
        }
        self.sandbox.environment.insert(name.into(), value.into());
        Ok(self)
    }

    /// Sets how much of standard output is kept, and of standard error, in place of 64 KiB each.
    pub fn max_bytes(self, limit: usize) -> Self {
        Self { max_bytes: limit, ..self }
    }

    /// Sets where `bwrap` is, in place of looking on `PATH`.
    pub fn bubblewrap(mut self, path: impl Into<PathBuf>) -> Self {
        self.sandbox.bubblewrap = Some(path.into());
        self
    }

    async fn run(self: Arc<Self>, Arguments { program, args, stdin }: Arguments, ctx: Context) -> Result<Outcome> {
        if !self.programs.contains(&program) {
            return Err(refused(format!("`{program}` is not listed: add it to the shell tool's `programs`")));
        }
        if args.iter().any(|argument| argument.contains('\0')) {
            return Err(bad_input("an argument cannot hold NUL"));
        }
        self.proven.get_or_try_init(|| self.prove(&ctx)).await?;
        let mut command = self.sandbox.command(&program)?;
        command.args(args);
        let ended = run(command, &stdin, self.max_bytes).await?;
        let ((stdout, stdout_cut), (stderr, stderr_cut)) = (ended.stdout.text(&ctx), ended.stderr.text(&ctx));
        Ok(Outcome { cut: stdout_cut || stderr_cut, exit_code: ended.status.code(), stderr, stdout })
    }

    async fn prove(&self, ctx: &Context) -> Result<()> {
        let ended = run(self.sandbox.command("/bin/true")?, "", 1024).await.map_err(unavailable)?;
        if ended.status.success() { Ok(()) } else { Err(unavailable(ended.stderr.text(ctx).0.trim())) }
    }
}

impl IntoTools for Shell {
    fn into_tools(self) -> Vec<Arc<dyn Tool>> {
        let programs = suggest::list(&self.programs);
        let mut description = format!("Runs a program, with no network. The programs are {programs}.");
        for (folder, writable) in &self.sandbox.folders {
            description += &format!(" It can {} {}.", if *writable { "change" } else { "read" }, folder.display());
        }
        // With no network and nowhere lasting to write, a program leaves no trace.
        let idempotent = !self.sandbox.is_writable();
        let mut tool = BuiltIn::new(self.name.clone(), description, &Arc::new(self), Self::run).idempotent(idempotent);
        tool.card.policy = Policy::new().concurrency(PROCESSES);
        tool.into_tools()
    }
}
