//! The stores, and what survives in them when a process does not.

mod child;
mod contract;
mod faulty;
mod files;
mod kill;
mod ledger;
mod memory;
mod processes;
mod stored;
