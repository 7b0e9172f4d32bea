//! The tools that `#[tools]` makes of a value's methods.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::traits::{IntoTools, Tool};
use crate::card::ToolCard;
use crate::content::Content;
use crate::context::Context;
use crate::error::Result;

/// The future of an `async_trait` method, for code that returns one without boxing it twice.
pub type Pending<'a, T> = BoxFuture<'a, Result<T>>;

/// A type with a `#[tools]` block.
#[diagnostic::on_unimplemented(message = "`{Self}` has no `impl` block marked `#[tools]`")]
pub trait Methods: Sized + Send + Sync + 'static {
    /// Those marked `#[tool]`.
    fn methods() -> Vec<Method<Self>>;
}

/// The parts of a [`Tool`], for one method of an `S`.
pub struct Method<S> {
    /// As [`Tool::card`].
    pub card: fn() -> ToolCard,
    /// As [`Tool::call`].
    pub call: for<'a> fn(&'a Arc<S>, Content, &'a Context) -> Pending<'a, Content>,
    /// As [`Tool::needs_approval`].
    pub needs_approval: fn(&Content) -> Result<bool>,
}

struct Bound<S> {
    state: Arc<S>,
    method: Method<S>,
}

impl<S: Methods> Tool for Bound<S> {
    fn card(&self) -> ToolCard {
        (self.method.card)()
    }

    fn call<'s: 'f, 'c: 'f, 'f>(&'s self, arguments: Content, ctx: &'c Context) -> Pending<'f, Content> {
        (self.method.call)(&self.state, arguments, ctx)
    }

    fn needs_approval(&self, arguments: &Content) -> Result<bool> {
        (self.method.needs_approval)(arguments)
    }
}

/// A value with a `#[tools]` block, which the application keeps a hold of too.
#[diagnostic::do_not_recommend]
impl<S: Methods> IntoTools for Arc<S> {
    fn into_tools(self) -> Vec<Arc<dyn Tool>> {
        S::methods().into_iter().map(|method| Arc::new(Bound { state: self.clone(), method }) as _).collect()
    }
}
