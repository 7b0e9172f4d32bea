//! Stores each value of a run once, however many events carry it, and each long text once, whatever it is part of.

use foldhash::HashMap;
use serde_json::Value;

use super::event::{Change, Event, Quote};
use super::store::Store;
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::id::mix;

/// A reference would save little on less.
const SMALLEST_VALUE: usize = 64;
const SHORTEST_TEXT: usize = 256;

/// What a run has stored, by hash, each with the `seq` and the content of the event that has it.
#[derive(Default)]
pub(super) struct StoredValues {
    values: HashMap<u128, (u32, Content)>,
    /// With the text's place in that content, as a JSON pointer.
    texts: HashMap<u128, (u32, Content, String)>,
}

impl StoredValues {
    /// The event as a store should keep it.
    pub fn share(&mut self, event: &Event) -> Event {
        let mut event = event.clone();
        let Some(content) = event.content.take_if(|content| content.size() >= SMALLEST_VALUE) else { return event };
        let (first, stored) = self.values.entry(content.digest()).or_insert_with(|| (event.seq, content.clone()));
        if *first != event.seq && *stored == content {
            event.same_as = Some(*first);
            return event;
        }
        let mut walk =
            Walk { texts: &mut self.texts, seq: event.seq, content: &content, at: String::new(), quotes: Vec::new() };
        let without_quotes = (content.size() >= SHORTEST_TEXT).then(|| walk.strip(&content)).flatten();
        event.quotes = without_quotes.is_some().then(|| Box::new(walk.quotes));
        event.content = Some(without_quotes.map_or(content, Content::from));
        event
    }
}

struct Walk<'a> {
    texts: &'a mut HashMap<u128, (u32, Content, String)>,
    seq: u32,
    content: &'a Content,
    at: String,
    quotes: Vec<Quote>,
}

impl Walk<'_> {
    /// Gives `value` with null for each text that an earlier event has, or `None` if there is no such text.
    fn strip(&mut self, value: &Value) -> Option<Value> {
        match value {
            Value::String(text) if text.len() >= SHORTEST_TEXT => {
                let first = || (self.seq, self.content.clone(), self.at.clone());
                let (seq, content, from) = self.texts.entry(mix(0, text.as_bytes())).or_insert_with(first);
                let quoted = *seq != self.seq && content.pointer(from) == Some(value);
                quoted.then(|| self.quotes.push(Quote(self.at.clone(), *seq, from.clone()))).map(|()| Value::Null)
            }
            Value::Array(items) => {
                let mut stripped = self.strip_each(items.iter().enumerate(), |index| index.to_string())?;
                Some(
                    items
                        .iter()
                        .enumerate()
                        .map(|(index, item)| stripped.remove(&index).unwrap_or_else(|| item.clone()))
                        .collect(),
                )
            }
            Value::Object(fields) => {
                let mut stripped = self.strip_each(fields.iter().map(|(key, field)| (key.as_str(), field)), |key| {
                    key.replace('~', "~0").replace('/', "~1")
                })?;
                let field = |(key, field): (&String, &Value)| {
                    (key.clone(), stripped.remove(key.as_str()).unwrap_or_else(|| field.clone()))
                };
                Some(Value::Object(fields.iter().map(field).collect()))
            }
            _ => None,
        }
    }

    /// The parts that were changed by [`strip`](Self::strip), if any were.
    fn strip_each<'v, K: std::hash::Hash + Eq>(
        &mut self,
        parts: impl IntoIterator<Item = (K, &'v Value)>,
        name: impl Fn(&K) -> String,
    ) -> Option<HashMap<K, Value>> {
        let (mut stripped, outer) = (HashMap::default(), self.at.len());
        for (key, part) in parts {
            if part.as_str().map_or(part.is_array() || part.is_object(), |text| text.len() >= SHORTEST_TEXT) {
                self.at.extend(["/", &name(&key)]);
                stripped.extend(self.strip(part).map(|part| (key, part)));
                self.at.truncate(outer);
            }
        }
        (!stripped.is_empty()).then_some(stripped)
    }
}

/// Reads a run's events from `seq` on, each with its whole content.
pub(crate) async fn load(store: &dyn Store, id: &str, seq: u32) -> Result<Vec<Event>> {
    let mut events = store.events(id, seq).await?;
    if seq > 0 && events.iter().all(|event| event.same_as.is_none() && event.quotes.is_none()) {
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
pub(super) fn restore(event: &mut Event, earlier: &[Event], calls: &mut u32) -> Option<()> {
    let content_of = |seq: u32| earlier.get(seq as usize)?.content.as_ref();
    if let Some(first) = event.same_as.take() {
        event.content = Some(content_of(first)?.clone());
    }
    if let Some(quotes) = event.quotes.take() {
        let mut value = event.content.take()?.into_value();
        for Quote(at, seq, from) in *quotes {
            *value.pointer_mut(&at)? = content_of(seq)?.pointer(&from)?.clone();
        }
        event.content = Some(value.into());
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
