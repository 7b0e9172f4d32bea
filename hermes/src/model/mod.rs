//! The trait that a language model is reached through, and a model's settings in a runtime.

mod contract;
mod settings;

pub use contract::{DEFAULT_MAX_OUTPUT_TOKENS, DeltaSink, Model};
pub use settings::ModelSettings;
