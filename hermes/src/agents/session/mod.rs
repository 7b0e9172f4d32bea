//! Conversations that last over many runs. Each is one of the store's lists, which only grows.

mod log;
mod turn;

pub(crate) use log::{list_name, transcript};
pub(super) use turn::SessionTurn;
pub(crate) use turn::{SESSION, SESSION_TAKEN};
