//! Stores each value of a run once, however many events carry it.

use foldhash::HashMap;

use super::event::{Change, Event};
use super::store::Store;
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};

/// A reference would save nothing on less.
const SMALLEST_SHARED: usize = 64;

/// The values that a run has stored, by their digests.
#[derive(Default)]
pub(super) struct StoredValues(HashMap<u128, (u32, Content)>);

impl StoredValues {
    /// The event as a store should keep it.
    pub fn share(&mut self, event: &Event) -> Event {
        let mut event = event.clone();
        if let Some(content) = event.content.as_ref().filter(|content| content.size() >= SMALLEST_SHARED) {
            let (first, stored) = self.0.entry(content.digest()).or_insert_with(|| (event.seq, content.clone()));
            if *first != event.seq && stored == content {
                (event.content, event.same_as) = (None, Some(*first));
            }
        }
        event
    }
}

/// Reads a run's events from `seq` on, each with its content.
pub(crate) async fn load(store: &dyn Store, id: &str, seq: u32) -> Result<Vec<Event>> {
    let mut events = store.events(id, seq).await?;
    if seq > 0 && events.iter().all(|event| event.same_as.is_none()) {
        return Ok(events);
    }
    if seq > 0 {
        events = store.events(id, 0).await?;
    }
    let mut calls = 0;
    for index in 0..events.len() {
        let (earlier, rest) = events.split_at_mut(index);
        restore(&mut rest[0], earlier, &mut calls).ok_or_else(|| {
            Error::new(ErrorKind::Store, format!("the journal of run `{id}` is damaged at event {index}"))
        })?;
    }
    Ok(events.split_off(events.len().min(seq as usize)))
}

/// Gives `None` if the event refers to anything that does not come before it.
fn restore(event: &mut Event, earlier: &[Event], calls: &mut u32) -> Option<()> {
    if let Some(first) = event.same_as.take() {
        event.content = Some(earlier.get(first as usize)?.content.clone()?);
    }
    let known = match &event.change {
        Change::Called(calling) => {
            *calls += u32::from(event.call == *calls);
            event.call < *calls && calling.parent < event.call.max(1)
        }
        _ => event.call < (*calls).max(1),
    };
    (known && event.seq as usize == earlier.len()).then_some(())
}
