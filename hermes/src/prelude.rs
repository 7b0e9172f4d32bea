//! What most programs need: `use hermes::prelude::*;`.

pub use async_trait::async_trait;
pub use futures_util::StreamExt as _;
pub use futures_util::future::{join_all, try_join_all};
pub use hermes_macros::*;
pub use serde_json::{Value, json};

pub use crate::address::Address;
pub use crate::agent::Agent;
pub use crate::agents::AgentSpec;
pub use crate::budget::Budget;
pub use crate::card::{AgentCard, ToolCard};
pub use crate::content::Content;
pub use crate::context::Context;
pub use crate::envelope::MessageEnvelope;
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::flow::Flow;
pub use crate::id::Id;
pub use crate::journal::{Answer, Status};
pub use crate::policy::{Policy, RetryPolicy};
pub use crate::runtime::Runtime;
pub use crate::tool::Tool;
