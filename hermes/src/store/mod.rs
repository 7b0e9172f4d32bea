//! Where journals are kept.

mod dsn;
mod memory;
#[cfg(feature = "sqlite")]
mod sqlite;
mod watchers;

pub use dsn::open;
pub use memory::MemoryStore;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
