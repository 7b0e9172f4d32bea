//! Instructions that are worked out for each call.

use std::fmt;
use std::future::ready;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::context::Context;
use crate::error::{BoxError, Error, Result};

/// A function, plain or `async`, from `&Context` to `String` or `Result<String, E>`. `Form` tells those apart.
#[diagnostic::on_unimplemented(
    message = "this cannot compute an agent's instructions",
    label = "not a function from `&Context` to text",
    note = "write `fn name(ctx: &Context) -> String`; it may be `async`, and may return a `Result<String>`"
)]
pub trait Instructions<Form>: Send + Sync + 'static {
    /// Gives the instructions for the call that `ctx` belongs to.
    fn compute<'a>(&self, ctx: &'a Context) -> BoxFuture<'a, Result<String>>;
}

#[doc(hidden)]
pub trait Text {
    fn into_text(self) -> Result<String>;
}

impl Text for String {
    fn into_text(self) -> Result<String> {
        Ok(self)
    }
}

impl<E: Into<BoxError> + 'static> Text for Result<String, E> {
    fn into_text(self) -> Result<String> {
        self.map_err(Error::from_any)
    }
}

/// Names the future of an `async fn`, which borrows its argument.
#[doc(hidden)]
pub trait Borrowing<'a>: Fn(&'a Context) -> Self::Future {
    type Future: Future<Output: Text> + Send + 'a;
}

impl<'a, F: Fn(&'a Context) -> U, U: Future<Output: Text> + Send + 'a> Borrowing<'a> for F {
    type Future = U;
}

#[diagnostic::do_not_recommend]
impl<F: Fn(&Context) -> T + Send + Sync + 'static, T: Text> Instructions<fn() -> T> for F {
    fn compute<'a>(&self, ctx: &'a Context) -> BoxFuture<'a, Result<String>> {
        ready(self(ctx).into_text()).boxed()
    }
}

#[diagnostic::do_not_recommend]
impl<F: for<'a> Borrowing<'a> + Send + Sync + 'static> Instructions<()> for F {
    fn compute<'a>(&self, ctx: &'a Context) -> BoxFuture<'a, Result<String>> {
        self(ctx).map(Text::into_text).boxed()
    }
}

type Compute = dyn for<'a> Fn(&'a Context) -> BoxFuture<'a, Result<String>> + Send + Sync;

#[derive(Clone)]
pub(super) struct Computed(Arc<Compute>);

impl Computed {
    pub fn new<Form>(function: impl Instructions<Form>) -> Self {
        Self(Arc::new(move |ctx| function.compute(ctx)))
    }

    /// Recorded, or a replay would build other requests and pay for them.
    pub async fn text(&self, ctx: &Context) -> Result<String> {
        ctx.try_record("instructions", async { self.0(ctx).await }).await
    }
}

impl fmt::Debug for Computed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("<function>")
    }
}
