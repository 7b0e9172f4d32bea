//! Events as the journal table holds them: a row of JSON Lines for each append.

use super::failure::Attempt;
use crate::journal::Event;

/// A larger append takes several rows, since SQLite limits the size of one.
const FULL: usize = 1 << 20;

pub(super) struct Chunk {
    /// One past the last event.
    pub next_seq: u32,
    pub lines: String,
}

pub(super) fn encode(events: &[Event]) -> Attempt<Vec<Chunk>> {
    let mut chunks = Vec::with_capacity(1);
    let mut events = events.iter().peekable();
    while events.peek().is_some() {
        let (mut next_seq, mut lines) = (0, Vec::with_capacity(2048));
        while let Some(event) = events.next_if(|_| lines.len() < FULL) {
            serde_json::to_writer(&mut lines, event)?;
            lines.push(b'\n');
            next_seq = event.seq + 1;
        }
        chunks.push(Chunk { next_seq, lines: String::from_utf8(lines)? });
    }
    Ok(chunks)
}

/// Adds a row's events from `seq` on to `events`. Rows overlap if an append was repeated with more in it.
pub(super) fn decode(lines: &str, seq: u32, events: &mut Vec<Event>) -> serde_json::Result<()> {
    for line in lines.lines() {
        let event: Event = serde_json::from_str(line)?;
        if event.seq >= events.last().map_or(seq, |last| last.seq + 1) {
            events.push(event);
        }
    }
    Ok(())
}
