//! The only record of a run: its events, how they are stored, and what is read from them.

mod entries;
mod event;
pub(crate) mod group;
mod history;
mod log;
mod sharing;
mod status;
mod store;
mod text;
mod trace;
mod wait;

pub(crate) use entries::Entries;
pub(crate) use event::CallingExtra;
pub use event::{CallKind, Calling, Change, Event, Opening, Place, Resumption};
pub(crate) use history::{History, Record};
pub(crate) use log::{Destination, Log, Lost};
pub(crate) use sharing::load;
pub use status::Status;
pub use store::{Append, Appended, Head, Letter, NewRun, Presence, Ready, RunFilter, RunSummary, Serves, Store};
pub(crate) use text::brief;
pub use trace::{CallTrace, Trace};
pub use wait::{Answer, Wait, WaitReason};
