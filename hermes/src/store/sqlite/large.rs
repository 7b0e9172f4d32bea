//! Keeps each large value once, by its hash, however many runs have it.

use rusqlite::{Connection, params};
use sha2::{Digest, Sha256};

use super::failure::Attempt;
use crate::content::Content;

/// Below this, hashing and a second table would cost more than they could save.
pub(super) const SMALLEST: usize = 256 << 10;

pub(super) struct Large {
    /// SHA-256, since one tenant must not be able to make a value that passes for another's.
    pub hash: String,
    json: String,
}

impl Large {
    pub fn new(content: &Content) -> serde_json::Result<Self> {
        let json = serde_json::to_string(content)?;
        Ok(Self { hash: Sha256::digest(&json).iter().map(|byte| format!("{byte:02x}")).collect(), json })
    }

    pub fn keep(&self, db: &Connection, run: i64) -> Attempt<()> {
        db.prepare_cached("INSERT OR IGNORE INTO large_values (hash, json) VALUES (?, ?)")?
            .execute([&self.hash, &self.json])?;
        db.prepare_cached("INSERT OR IGNORE INTO large_uses (run, hash) VALUES (?, ?)")?
            .execute(params![run, self.hash])?;
        Ok(())
    }
}

pub(super) fn read(db: &Connection, hash: &str) -> Attempt<Content> {
    let mut query = db.prepare_cached("SELECT json FROM large_values WHERE hash = ?")?;
    Ok(serde_json::from_str(&query.query_row([hash], |row| row.get::<_, String>(0))?)?)
}

/// Deletes the values that only `run` has.
pub(super) fn release(db: &Connection, run: i64) -> Attempt<()> {
    db.prepare_cached(
        "DELETE FROM large_values WHERE hash IN (SELECT hash FROM large_uses WHERE run = ?1)
         AND NOT EXISTS (SELECT 1 FROM large_uses WHERE hash = large_values.hash AND run <> ?1)",
    )?
    .execute([run])?;
    db.prepare_cached("DELETE FROM large_uses WHERE run = ?")?.execute([run])?;
    Ok(())
}
