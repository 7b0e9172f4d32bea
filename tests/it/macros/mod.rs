//! The macros, and the tools and agents that they make.

mod agents;
mod tools;
