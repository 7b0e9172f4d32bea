//! What recipients say about themselves, and the directory that finds them by name.

mod agent;
mod directory;
mod schema;
mod tool;

pub use agent::{ActionCard, AgentCard};
pub(crate) use directory::matches_pattern;
pub use directory::{Directory, Listing, RecipientKind};
pub use schema::{input_schema, output_schema};
pub use tool::ToolCard;
