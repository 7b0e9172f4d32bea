//! The flow file. A run stores a flow's shape in the same form, as JSON.

mod keys;
mod read;
pub(crate) mod shape;
mod step;
mod template;
mod tree;
mod write;
#[cfg(feature = "yaml")]
mod yaml;
