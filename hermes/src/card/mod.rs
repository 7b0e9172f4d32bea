//! What recipients say about themselves, and the directory that finds them by name.

mod agent;
mod directory;
mod schema;
mod tool;

pub use agent::{ActionCard, AgentCard, Nature};
pub(crate) use directory::{APPROVER, EVENT, SLEEP, matches_pattern, model_address};
pub use directory::{Directory, Listing, RecipientKind};
pub use schema::{input_schema, output_schema};
pub use tool::ToolCard;
