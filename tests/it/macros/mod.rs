//! The macros, and the tools and agents that they make.

mod agents;
mod arguments;
mod blocking;
mod closures;
mod registry;
mod runtime;
mod tools;

use hermes::{IntoTools, ToolRegistry};

fn registry_of(tools: impl IntoTools) -> ToolRegistry {
    let mut registry = ToolRegistry::new();
    registry.register(tools).unwrap();
    registry
}
