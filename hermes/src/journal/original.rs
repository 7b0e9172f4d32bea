//! The copy of a stored run that its replay keeps, so that the replay needs nothing but its own journal.

use super::event::{Change, Event, Replaying};
use crate::content::Content;

/// The events of a replay that follow its opening.
pub(crate) type Preface = Vec<(Change, Option<Content>)>;

/// The run that a replay follows.
pub(crate) struct Original {
    pub how: Replaying,
    /// What the step that is forked from is given, if that is changed.
    pub step_input: Option<Content>,
    pub events: Vec<Event>,
}

impl Original {
    /// Gives `None` if `journal` is not a replay's.
    pub fn read(journal: &[Event]) -> Option<Self> {
        let Event { change: Change::Replaying(how), content, .. } = journal.get(1)? else { return None };
        let events = journal[2..].iter().map_while(|event| match &event.change {
            Change::Copied { call, change } => Some(Event { call: *call, change: (**change).clone(), ..event.clone() }),
            _ => None,
        });
        Some(Self { how: (**how).clone(), step_input: content.clone(), events: events.collect() })
    }

    pub fn into_preface(self) -> Preface {
        let matters = |event: &Event| {
            use Change::*;
            !matches!(event.change, Pinned { .. } | Reserved(_) | Spent(_) | Replaying(_) | Copied { .. })
        };
        let copy = |event: Event| (Change::Copied { call: event.call, change: Box::new(event.change) }, event.content);
        let copies = self.events.into_iter().filter(matters).map(copy);
        [(Change::Replaying(Box::new(self.how)), self.step_input)].into_iter().chain(copies).collect()
    }
}
