//! A run's life: who owns it, how it parks and wakes, and how it is recovered.

mod control;
mod engine;
mod following;
mod life;
mod live;
#[cfg(feature = "api")]
mod meter;
mod reading;
mod receive;
mod registry;
mod submit;
mod supervisor;
mod sweep;
mod takeover;

pub(crate) use engine::{Engine, Settings};
pub(crate) use live::Run;
pub(crate) use reading::Patience;
pub(crate) use submit::{Submission, scoped};
