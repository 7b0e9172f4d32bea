//! The promises of the Router and of a run's life.

mod bounds;
mod detached;
mod doubles;
mod doubt;
mod durability;
mod envelopes;
mod errors;
mod hooks;
mod imports;
mod leased;
mod ownership;
mod reading;
mod records;
mod retries;
mod states;
mod stopping;
mod stress;
pub mod support;
mod time;
