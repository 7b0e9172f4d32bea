//! Drives flows: a state machine that decides, and a thin loop that makes its calls.
//!
//! Nothing is kept between attempts. After a retry, a wait or a crash a flow runs again from its top, and each
//! finished step returns its record.

mod drive;
mod gates;
mod handler;
mod progress;
mod state;

pub(crate) use handler::install;
