//! What a program can see, as a command line for bubblewrap.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::error::{Error, Result};
use crate::tools::built_in::{bad_setting, refused};

const PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// What installed programs need in order to start.
const SYSTEM: [&str; 8] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"];
const SCRATCH_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(super) struct Sandbox {
    /// With none, it is looked for on `PATH`.
    pub bubblewrap: Option<PathBuf>,
    pub environment: BTreeMap<String, String>,
    /// Each with whether it is writable. The first is the working folder.
    pub folders: Vec<(PathBuf, bool)>,
}

impl Sandbox {
    pub fn add_folder(&mut self, folder: &Path, writable: bool) -> Result<()> {
        let found = folder.canonicalize().ok().filter(|found| found.is_dir());
        let folder = found.ok_or_else(|| bad_setting(format!("there is no folder {}", folder.display())))?;
        // A program could put a link in the inner folder's path, and the next sandbox would mount its target.
        let nests = |(other, other_writable): &&(PathBuf, bool)| {
            (*other_writable && folder.starts_with(other)) || (writable && other.starts_with(&folder))
        };
        if let Some((other, _)) = self.folders.iter().find(nests) {
            let both = format!("{} and {}", other.display(), folder.display());
            return Err(bad_setting(format!("{both} overlap, and no folder may be named inside a writable one")));
        }
        self.folders.push((folder, writable));
        Ok(())
    }

    pub fn is_writable(&self) -> bool {
        self.folders.iter().any(|(_, writable)| *writable)
    }

    /// The command that runs `program` inside. Its arguments follow.
    pub fn command(&self, program: &str) -> Result<Command> {
        let on_path = || find("bwrap", &std::env::var_os("PATH")?);
        let bubblewrap =
            self.bubblewrap.clone().or_else(on_path).ok_or_else(|| unavailable("`bwrap` is not on PATH"))?;
        let mut command = Command::new(bubblewrap);
        // Not `--clearenv`, which would leave this process's variables to be read from bubblewrap's own.
        command.env_clear().envs([("PATH", PATH), ("HOME", "/tmp"), ("LANG", "C.UTF-8")]).envs(&self.environment);
        command.args(["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]);
        command.args(["--die-with-parent", "--new-session", "--hostname", "sandbox"]);
        for path in SYSTEM {
            command.args(["--ro-bind-try", path, path]);
        }
        command.args(["--size", &SCRATCH_BYTES.to_string(), "--tmpfs", "/tmp"]);
        // An outer folder comes first, or it would hide the inner.
        for (folder, writable) in self.folders.iter().cloned().collect::<BTreeMap<_, _>>() {
            command.arg(if writable { "--bind" } else { "--ro-bind" }).args([&folder, &folder]);
        }
        command.args(["--proc", "/proc", "--dev", "/dev"]);
        for path in ["/proc", "/dev", "/"] {
            command.args(["--remount-ro", path]);
        }
        command.arg("--chdir").arg(self.folders.first().map_or(Path::new("/tmp"), |(folder, _)| folder));
        command.args(["--", program]);
        Ok(command)
    }
}

/// A relative path would name whatever a program had last written there.
pub(super) fn check_program(program: &str) -> Result<()> {
    let is_name_or_absolute = Path::new(program).is_absolute() || !program.contains('/');
    match find(program, PATH.as_ref()).filter(|_| is_name_or_absolute) {
        Some(_) => Ok(()),
        None => Err(bad_setting(format!("`{program}` is neither a program in {PATH} nor the absolute path of one"))),
    }
}

fn find(program: &str, path: &std::ffi::OsStr) -> Option<PathBuf> {
    let folders = std::env::split_paths(path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(program)).find(|file| file.is_file())
}

pub(super) fn unavailable(why: impl std::fmt::Display) -> Error {
    refused(format!(
        "nothing runs without a sandbox, and none can be made ({why}): on Linux with user namespaces, install \
         bubblewrap 0.8 or later, or set the shell tool's `bubblewrap` to its path"
    ))
}
