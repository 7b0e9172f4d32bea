//! What a person sees and types.

pub mod output;
pub mod progress;
pub mod prompt;
pub mod report;
pub mod table;
pub mod text;
pub mod waterfall;
