//! Doubles and checks for tests of agents, flows and stores.

mod stores;

pub use stores::*;
