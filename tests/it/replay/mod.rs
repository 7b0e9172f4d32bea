//! Tests of replays, forks, recordings, pruning and crash exploration.

mod crashes;
mod forks;
mod prune;
mod recordings;
mod replays;
mod shop;
