//! The stores, and what survives in them when a process does not.

pub mod child;
mod contract;
mod faulty;
mod files;
mod kill;
mod ledger;
mod memory;
mod processes;
mod sharing;
mod stored;
