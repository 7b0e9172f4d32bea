//! What the Router delivers to.

use futures_util::future::BoxFuture;

use super::Context;
use crate::envelope::Reply;
use crate::error::Result;

/// Any recipient. The request is `ctx.envelope()`.
pub(crate) trait Handler: Send + Sync + 'static {
    /// Makes one attempt.
    fn handle<'a>(&'a self, ctx: &'a Context) -> BoxFuture<'a, Result<Reply>>;

    /// Its definition, if it is a flow.
    #[cfg(feature = "api")]
    fn flow(&self) -> Option<&crate::flow::Flow> {
        None
    }
}
