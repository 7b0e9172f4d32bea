//! The promises of the Router and of a run's life.

mod doubt;
mod durability;
mod leased;
mod ownership;
mod records;
mod retries;
mod states;
mod stopping;
mod support;
mod time;
