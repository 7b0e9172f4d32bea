//! The flow file. A run stores a flow's shape in the same form, as JSON.

pub(crate) mod keys;
mod read;
pub(crate) mod shape;
mod step;
mod template;
pub(crate) mod tree;
mod write;
#[cfg(feature = "yaml")]
pub(crate) mod yaml;
