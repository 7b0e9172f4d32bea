//! What every handler is given.

use std::sync::Arc;

use tokio::sync::watch;

use super::digests::Digests;
use crate::runtime::Runtime;

pub(super) struct Shared {
    pub runtime: Runtime,
    pub digests: Digests,
    pub max_body_bytes: usize,
    /// Becomes true when the server begins to shut down, so that streams end.
    pub stopping: watch::Sender<bool>,
}

pub(super) type App = axum::extract::State<Arc<Shared>>;
