//! Events as the journal table holds them: a row of JSON Lines for each append.

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::failure::Attempt;
use super::large::{self, Large};
use crate::journal::Event;

/// A larger append takes several rows, since SQLite limits the size of one.
const FULL: usize = 1 << 20;

pub(super) struct Chunk {
    /// One past the last event.
    pub next_seq: u32,
    pub lines: String,
    /// The values that its lines name by hash.
    pub large: Vec<Large>,
}

/// The line of an event whose content is kept apart. It begins with [`BY_HASH`].
#[derive(Serialize, Deserialize)]
struct ByHash {
    large: String,
    event: Event,
}

const BY_HASH: &str = r#"{"large":"#;

pub(super) fn encode(events: &[Event]) -> Attempt<Vec<Chunk>> {
    let mut chunks = Vec::with_capacity(1);
    let mut events = events.iter().peekable();
    while events.peek().is_some() {
        let (mut next_seq, mut lines, mut large) = (0, Vec::with_capacity(1024), Vec::new());
        while let Some(event) = events.next_if(|_| lines.len() < FULL) {
            match event.content.as_ref().filter(|content| content.size() >= large::SMALLEST) {
                None => serde_json::to_writer(&mut lines, event)?,
                Some(content) => {
                    let (value, event) = (Large::new(content)?, Event { content: None, ..event.clone() });
                    serde_json::to_writer(&mut lines, &ByHash { large: value.hash.clone(), event })?;
                    large.push(value);
                }
            }
            lines.push(b'\n');
            next_seq = event.seq + 1;
        }
        chunks.push(Chunk { next_seq, lines: String::from_utf8(lines)?, large });
    }
    Ok(chunks)
}

/// Adds a row's events from `seq` on to `events`. Rows overlap if an append was repeated with more in it.
pub(super) fn decode(db: &Connection, lines: &str, seq: u32, events: &mut Vec<Event>) -> Attempt<()> {
    for line in lines.lines() {
        let event = if line.starts_with(BY_HASH) {
            let ByHash { large, event } = serde_json::from_str(line)?;
            Event { content: Some(large::read(db, &large)?), ..event }
        } else {
            serde_json::from_str(line)?
        };
        if event.seq >= events.last().map_or(seq, |last| last.seq + 1) {
            events.push(event);
        }
    }
    Ok(())
}
