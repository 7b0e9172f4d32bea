//! The HTTP API and the dashboard.

mod task;

pub use task::Task;
