//! Tools: their trait, the checks on their arguments, and the registry that holds them.

pub(crate) mod arguments;
pub(crate) mod blocking;
#[cfg(feature = "validation")]
mod closure;
pub(crate) mod methods;
mod registry;
#[cfg(feature = "validation")]
pub(crate) mod schema;
pub(crate) mod text;
mod traits;

#[cfg(feature = "validation")]
pub use closure::FnTool;
pub use registry::ToolRegistry;
pub use traits::{IntoTools, Tool};
