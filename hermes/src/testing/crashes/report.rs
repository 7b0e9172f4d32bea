//! What a crash test found.

use std::fmt;

use crate::journal::Status;

/// How many of a fault's crashes are printed.
const MOST_SHOWN: usize = 3;

/// What a [`CrashTest`](super::CrashTest) found. It prints as a report.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "call `assert_ok`, or look at the faults"]
pub struct CrashReport {
    /// How many commits the run makes when it is left alone.
    pub commits: usize,
    /// The state that it then ends in.
    pub status: Status,
    /// How many crashes were tried.
    pub crashes: usize,
    /// What went wrong, the earliest first.
    pub faults: Vec<CrashFault>,
}

/// One thing that went wrong, after one crash or several.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CrashFault {
    /// What sort of thing.
    pub kind: CrashFaultKind,
    /// The effect or the recipient that it is about.
    pub subject: String,
    /// What was seen after the first of the crashes.
    pub detail: String,
    /// The crashes that led to it.
    pub crashes: Vec<CrashPoint>,
}

/// What can go wrong after a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CrashFaultKind {
    /// An effect happened more often than without the crash.
    Repeated,
    /// An effect happened less often.
    Lost,
    /// A handler ran again and asked for something other than the effect that it had already had.
    Diverged,
    /// The run's output, error or state is different.
    ResultChanged,
    /// The run was left waiting for something that the test does not give it.
    Stuck,
}

/// Where a run was crashed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CrashPoint {
    /// The number of the commit, from 1.
    pub commit: usize,
    /// Whether that commit was written.
    pub after: bool,
    /// The last thing that the journal then held.
    pub journal: String,
}

impl CrashReport {
    /// Checks that the run succeeds, and that no crash made anything go wrong.
    ///
    /// For a run that is meant to end otherwise, check that [`faults`](Self::faults) is empty.
    ///
    /// # Panics
    ///
    /// If not, with the report.
    #[track_caller]
    pub fn assert_ok(&self) {
        assert!(self.status == Status::Success && self.faults.is_empty(), "{self}");
    }
}

impl fmt::Display for CrashReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let faults = match self.faults.len() {
            0 => "no faults".into(),
            1 => "1 fault".into(),
            count => format!("{count} faults"),
        };
        write!(
            f,
            "{} crashes around the {} commits of a run that ends in {}: {faults}",
            self.crashes, self.commits, self.status
        )?;
        self.faults.iter().try_for_each(|fault| write!(f, "\n\n{fault}"))
    }
}

impl fmt::Display for CrashFault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (what, help) = match self.kind {
            CrashFaultKind::Repeated => ("was repeated", "make it a tool that is not marked `idempotent`"),
            CrashFaultKind::Lost => ("was lost", "look for state that is kept in memory from one call to another"),
            CrashFaultKind::Diverged => ("diverged", "put clocks and random values in `ctx.record`"),
            CrashFaultKind::ResultChanged => {
                ("gave another result", "put what a handler reads from outside in a tool or in `ctx.record`")
            }
            CrashFaultKind::Stuck => ("never finished", "give the test each event with `signal`"),
        };
        write!(f, "`{}` {what}: {}", self.subject, self.detail)?;
        for CrashPoint { commit, after, journal } in self.crashes.iter().take(MOST_SHOWN) {
            write!(f, "\n  crash {} commit {commit}, when {journal}", if *after { "after" } else { "before" })?;
        }
        if self.crashes.len() > MOST_SHOWN {
            write!(f, "\n  and {} more", self.crashes.len() - MOST_SHOWN)?;
        }
        write!(f, "\n  help: {help}")
    }
}
