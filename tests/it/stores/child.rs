//! Runs the current test again in a process of its own.

use std::env;
use std::io::{BufRead, BufReader, Lines, Read};
use std::path::{Path, PathBuf};
use std::process::{self, ChildStdout, Command, Stdio};
use std::thread;

const FOLDER: &str = "HERMES_TEST_CHILD_FOLDER";
const TASK: &str = "HERMES_TEST_CHILD_TASK";
const SIGNAL: &str = "<signal>";

/// A child, which is killed when this is dropped.
pub struct Child {
    process: process::Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Child {
    pub fn spawn(folder: &Path, task: &str) -> Self {
        // The harness names each test's thread for the test.
        let test = thread::current().name().unwrap().to_owned();
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([&test, "--exact", "--nocapture"]).env(FOLDER, folder).env(TASK, task);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    /// Waits for the child's next [`signal`]. Gives `false` if it exits first.
    pub fn hear(&mut self) -> bool {
        self.output.any(|line| line.unwrap().ends_with(SIGNAL))
    }

    /// Sends SIGKILL, and gives whether that is what ended the child.
    pub fn kill(mut self) -> bool {
        self.process.kill().unwrap();
        let status = self.process.wait().unwrap();
        assert_ne!(status.code(), Some(101), "the child panicked");
        !status.success()
    }

    pub fn succeeds(mut self) -> bool {
        while self.hear() {}
        self.process.wait().unwrap().success()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// In a child, its folder and task. From then on it exits if its parent does.
pub fn assignment() -> Option<(PathBuf, String)> {
    let assignment = (env::var_os(FOLDER)?.into(), env::var(TASK).ok()?);
    thread::spawn(|| {
        _ = std::io::stdin().read(&mut [0]);
        process::exit(1);
    });
    Some(assignment)
}

/// In a child, tells the parent that it has come this far.
pub fn signal() {
    if env::var_os(TASK).is_some() {
        println!("{SIGNAL}");
    }
}
