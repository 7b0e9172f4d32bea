//! `hermes completions`

use crate::cli::exit::Exit;
use crate::cli::terminal::output::print;
use crate::cli::terminal::report::program;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, mut command: clap::Command) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, program(), &mut script);
        print(String::from_utf8_lossy(&script)).map(|()| Exit::Done)
    }
}
