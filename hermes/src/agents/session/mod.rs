//! Conversations that last over many runs. Each is one of the store's lists, which only grows.

mod log;
mod turn;

pub(crate) use log::{list_name, transcript};
pub(crate) use turn::SESSION;
pub(super) use turn::SessionTurn;
