//! The only record of a run: its events, how they are stored, and what is read from them.

mod event;
pub(crate) mod group;
mod status;
mod store;
mod text;
mod wait;

pub(crate) use event::CallingExtra;
pub use event::{CallKind, Calling, Change, Event, Opening, Place};
pub use status::Status;
pub use store::{Append, Appended, Head, Letter, NewRun, Presence, Ready, RunFilter, RunSummary, Serves, Store};
pub use wait::{Answer, Wait, WaitReason};
