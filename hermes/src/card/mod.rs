//! What recipients say about themselves, and the directory that finds them by name.

mod agent;
mod directory;
mod schema;
mod tool;

pub use agent::{ActionCard, AgentCard, Nature};
pub use directory::{Directory, Listing, RecipientKind};
pub(crate) use directory::{matches_pattern, model_address};
pub use schema::{input_schema, output_schema};
pub use tool::ToolCard;
