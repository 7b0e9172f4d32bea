//! Named lists in SQLite. The writer calls `push` and `forget` inside its transaction.

use std::ops::Range;

use rusqlite::{Connection, OptionalExtension, params};

use super::failure::Attempt;
use crate::id::Id;
use crate::journal::Item;

/// Takes each item as its key and its JSON text, and gives the list's new length.
pub(super) fn push(db: &Connection, name: &str, items: &[(Id, String)]) -> Attempt<u64> {
    let mut find = db.prepare_cached("SELECT number, length FROM lists WHERE name = ?")?;
    let (list, mut length) = match find.query_row([name], |row| Ok((row.get(0)?, row.get(1)?))).optional()? {
        Some(found) => found,
        None if items.is_empty() => return Ok(0),
        None => (db.prepare_cached("INSERT INTO lists (name, length) VALUES (?, 0)")?.insert([name])?, 0),
    };
    let mut add =
        db.prepare_cached("INSERT OR IGNORE INTO items (list, position, key, content) VALUES (?, ?, ?, ?)")?;
    for (key, content) in items {
        length += add.execute(params![list, length, key.as_str(), content])? as i64;
    }
    db.prepare_cached("UPDATE lists SET length = ? WHERE number = ?")?.execute([length, list])?;
    Ok(length as u64)
}

pub(super) fn items(db: &Connection, name: &str, positions: Range<u64>) -> Attempt<Vec<Item>> {
    let mut query = db.prepare_cached(
        "SELECT key, content FROM items
         WHERE list = (SELECT number FROM lists WHERE name = ?) AND position >= ? AND position < ?
         ORDER BY position",
    )?;
    let [start, end] = [positions.start, positions.end].map(|position| i64::try_from(position).unwrap_or(i64::MAX));
    let items = query.query_and_then(params![name, start, end], |row| {
        Ok(Item { key: row.get_ref(0)?.as_str()?.into(), content: serde_json::from_str(row.get_ref(1)?.as_str()?)? })
    });
    items?.collect()
}

pub(super) fn forget(db: &Connection, name: &str) -> Attempt<()> {
    db.prepare_cached("DELETE FROM items WHERE list = (SELECT number FROM lists WHERE name = ?)")?.execute([name])?;
    db.prepare_cached("DELETE FROM lists WHERE name = ?")?.execute([name])?;
    Ok(())
}
