//! The stores, and what survives in them when a process does not.

mod contract;
mod files;
