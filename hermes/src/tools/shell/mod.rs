//! Runs listed programs in a sandbox.

mod process;
mod sandbox;
mod tool;

pub use tool::Shell;
