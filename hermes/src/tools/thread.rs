//! Runs blocking work that stops when its caller no longer waits for it.

use std::sync::{Arc, Weak};

use crate::context::Context;
use crate::error::Result;
use crate::tool::blocking::run_blocking;

/// Whoever awaits a thread's work.
pub(super) struct Caller(Weak<()>);

impl Caller {
    /// Whether the call has timed out or been cancelled.
    pub fn has_left(&self) -> bool {
        self.0.strong_count() == 0
    }
}

pub(super) async fn on_thread<O: Send + 'static>(
    ctx: &Context,
    work: impl FnOnce(&Context, Caller) -> Result<O> + Send + 'static,
) -> Result<O> {
    let waiting = Arc::new(());
    let caller = Caller(Arc::downgrade(&waiting));
    run_blocking(ctx, move |ctx| work(ctx, caller)).await
}
