//! Runs a tool that blocks on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tokio::sync::Semaphore;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};

/// Half of tokio's blocking pool, which the SQLite writer and the host's own work need too.
static THREADS: Semaphore = Semaphore::const_new(256);

/// Runs `work` on a thread. Dropping the future frees the caller, and stops work that has not begun.
pub async fn run_blocking<T: Send + 'static, F>(ctx: &Context, work: F) -> Result<T>
where
    F: FnOnce(&Context) -> Result<T> + Send + 'static,
{
    let thread = THREADS.acquire().await.expect("the semaphore is never closed");
    let (ctx, place, span) = (ctx.clone(), ctx.0.hold_permit(), tracing::Span::current());
    let mut task = AbortOnDrop(spawn_blocking(move || {
        // A thread cannot be stopped, so it counts against both limits until it ends, even after a timeout.
        let _permits = (thread, place);
        span.in_scope(|| catch_unwind(AssertUnwindSafe(|| work(&ctx)))).map_err(Error::from_panic)?
    }));
    (&mut task.0).await.map_err(|_| Error::new(ErrorKind::Shutdown, "tokio shut down before the tool started"))?
}

struct AbortOnDrop<T>(JoinHandle<T>);

impl<T> Drop for AbortOnDrop<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
