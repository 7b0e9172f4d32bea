//! Tools: their trait, the checks on their arguments, and the registry that holds them.

pub(crate) mod arguments;
pub(crate) mod blocking;
pub(crate) mod methods;
pub(crate) mod text;
mod traits;

pub use traits::{IntoTools, Tool};
