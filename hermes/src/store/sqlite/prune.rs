//! Deletes finished runs from SQLite. The writer calls this inside its transaction.

use rusqlite::{Connection, OptionalExtension, params};

use super::failure::Attempt;
use super::large;
use crate::id::Id;
use crate::time::Timestamp;

/// Gives how many of the runs were deleted.
pub(super) fn prune(db: &Connection, ids: &[Id], before: Timestamp) -> Attempt<u64> {
    let mut delete = db.prepare_cached(
        "DELETE FROM runs
         WHERE id = ? AND updated_at < ? AND owner IS NULL AND +status IN ('SUCCESS', 'FAILED', 'TIMEOUT', 'CANCELLED')
         RETURNING number",
    )?;
    let mut pruned = 0;
    for id in ids {
        let deleted = delete.query_row(params![id.as_str(), before.as_micros()], |row| row.get::<_, i64>(0));
        if let Some(run) = deleted.optional()? {
            db.prepare_cached("DELETE FROM journal WHERE run = ?")?.execute([run])?;
            db.prepare_cached("DELETE FROM inbox WHERE run = ?")?.execute([run])?;
            large::release(db, run)?;
            pruned += 1;
        }
    }
    Ok(pruned)
}
