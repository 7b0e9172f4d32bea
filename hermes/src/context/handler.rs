//! What the Router delivers to.

use futures_util::future::BoxFuture;

use super::Context;
use crate::envelope::Reply;
use crate::error::Result;

/// Any recipient. The request is `ctx.envelope()`.
pub(crate) trait Handler: Send + Sync + 'static {
    /// Makes one attempt.
    fn handle<'a>(&'a self, ctx: &'a Context) -> BoxFuture<'a, Result<Reply>>;
}
