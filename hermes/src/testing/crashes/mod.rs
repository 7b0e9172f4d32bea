//! Crashes a user's run at every commit, and compares what came of it with a run that was left alone.

mod effects;
mod explore;
mod report;
mod trial;
mod verdict;

pub use effects::Effects;
pub use explore::CrashTest;
pub use report::{CrashFault, CrashFaultKind, CrashPoint, CrashReport};
