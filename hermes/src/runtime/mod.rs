//! The builder and the public handle.

mod builder;
mod deferred;
mod handle;
mod invocation;
mod runs;

pub use builder::RuntimeBuilder;
pub use handle::Runtime;
pub use invocation::{Invocation, Resume, RunHandle};
pub use runs::Runs;
