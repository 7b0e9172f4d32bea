//! The traits beneath `#[tool]` and `#[tools]`.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;

use crate::card::ToolCard;
use crate::content::Content;
use crate::context::Context;
use crate::error::Result;

/// A function that agents, flows and models can call. Effects on the world belong here.
#[async_trait]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool",
    note = "put `#[tool]` on a function and use the type that it emits: `CountWords` for `count_words`"
)]
pub trait Tool: Any + Send + Sync {
    /// The tool's name, arguments and behaviour.
    fn card(&self) -> ToolCard;

    /// Checks the arguments, and does the work.
    async fn call(&self, arguments: Content, ctx: &Context) -> Result<Content>;

    /// Whether a person must approve these arguments before the tool starts.
    fn needs_approval(&self, arguments: &Content) -> Result<bool> {
        let _ = arguments;
        Ok(false)
    }

    /// Ends what the tool keeps running, such as a process. `Runtime::shutdown` awaits it after the last run.
    async fn close(&self) {}
}

/// One tool, or a value whose methods are tools.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool",
    note = "put `#[tool]` on a function and use the type that it emits, or `#[tools]` on an `impl` block"
)]
pub trait IntoTools {
    /// The tools to register.
    fn into_tools(self) -> Vec<Arc<dyn Tool>>;
}

#[diagnostic::do_not_recommend]
impl<T: Tool> IntoTools for T {
    fn into_tools(self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(self)]
    }
}

#[diagnostic::do_not_recommend]
impl IntoTools for Vec<Arc<dyn Tool>> {
    fn into_tools(self) -> Self {
        self
    }
}
