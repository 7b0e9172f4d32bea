//! Reads, lists, searches and writes files under named roots.

mod list;
mod read;
mod roots;
mod search;
mod tool;
mod write;

pub use tool::Files;
