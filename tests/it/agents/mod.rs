//! Model-driven agents, and the Router's handling of models.

mod budgets;
mod compression;
mod context;
mod handoffs;
mod limits;
mod macros;
mod prompts;
mod real;
mod recovery;
mod sessions;
mod specs;
mod steps;
mod streaming;
mod support;
