//! What is said to a model and what it says back, as plain data that the journal can keep.

mod digest;
mod estimate;
mod fence;
mod image;
mod message;
mod request;
mod response;
mod tool;

pub use estimate::estimate_tokens;
pub use fence::fence;
pub use image::Image;
pub use message::{Message, Turn};
pub use request::{ChatRequest, ToolChoice};
pub use response::{ChatResponse, Delta, Embeddings, FinishReason, Usage};
pub use tool::{ProviderState, ToolCall, ToolSpec};
