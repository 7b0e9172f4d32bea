//! A run as it happens, for a reader who wants the models' words as well as the events.
//!
//! Words are not queued for readers. Each reader keeps its place in the draft, so a slow one costs the run nothing.

use foldhash::HashMap;
use serde::Serialize;

use super::event::{CallKind, Change, Event};
use crate::chat::Delta;
use crate::content::Content;
use crate::id::Name;

/// One item of a run's stream. `call` is a call's number, as events and traces have it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Update {
    /// More of a model's reply. The pieces of one call add up to its whole text, however late the reader came.
    Text {
        /// The call to the model.
        call: u32,
        /// Who asked it.
        agent: Name,
        /// The next piece.
        text: String,
    },
    /// More of a model's reasoning. Only a reader in the run's own process, at the time, gets it.
    Reasoning {
        /// The call to the model.
        call: u32,
        /// Who asked it.
        agent: Name,
        /// The next piece.
        text: String,
    },
    /// The attempt failed, so forget all of this call's text and reasoning so far.
    Discard {
        /// The call to the model.
        call: u32,
        /// Who asked it.
        agent: Name,
    },
    /// A tool was called. Its result is in the call's `Succeeded` event.
    ToolCall {
        /// The call to the tool.
        call: u32,
        /// Who made it.
        agent: Name,
        /// The tool.
        tool: Name,
        /// Its arguments.
        arguments: Content,
    },
    /// The next event of the journal.
    Event(Event),
}

/// What a model has written so far in one attempt.
#[derive(Default)]
pub(crate) struct Draft {
    pub call: u32,
    /// It comes after the events before this `seq`.
    after: u32,
    text: String,
    reasoning: String,
}

impl Draft {
    pub fn new(call: u32, after: u32) -> Self {
        Self { call, after, ..Self::default() }
    }

    pub fn push(&mut self, delta: Delta) {
        match delta {
            Delta::Text(more) => self.text.push_str(more),
            Delta::Reasoning(more) => self.reasoning.push_str(more),
        }
    }
}

/// Turns events and drafts into updates, for one reader.
#[derive(Default)]
pub(crate) struct Narrator {
    /// For each call, its recipient, who made it, and whether it is to a model.
    calls: Vec<(Name, Name, bool)>,
    /// The text that the reader has been given of each unfinished call, and how many bytes of reasoning.
    told: HashMap<u32, (String, usize)>,
}

impl Narrator {
    /// The updates that lead up to `event`, and then the event.
    pub fn read_event(&mut self, event: Event) -> Vec<Update> {
        let (call, mut updates) = (event.call, Vec::new());
        match (&event.change, self.calls.get(call as usize)) {
            (Change::Called(calling), None) => {
                let agent =
                    self.calls.get(calling.parent as usize).map_or_else(Name::default, |(parent, ..)| parent.clone());
                let recipient = Name::new(calling.recipient.strip_suffix(".process").unwrap_or(&calling.recipient));
                if matches!(calling.kind, CallKind::Tool | CallKind::Effect) {
                    let arguments = event.content.clone().unwrap_or_default();
                    updates.push(Update::ToolCall { call, agent: agent.clone(), tool: recipient.clone(), arguments });
                }
                self.calls.push((recipient, agent, calling.kind == CallKind::Model));
            }
            (change, Some((_, agent, true))) if event.status().is_some() => {
                let reply = event.content.as_ref().filter(|_| matches!(change, Change::Succeeded { .. }));
                let whole = reply.map(|reply| reply["message"]["text"].as_str().unwrap_or_default());
                let told = self.told.remove(&call);
                let rest = whole.zip(told.as_ref()).and_then(|(whole, (told, _))| whole.strip_prefix(told.as_str()));
                if told.is_some() && rest.is_none() {
                    updates.push(Update::Discard { call, agent: agent.clone() });
                }
                let text = rest.or(whole).filter(|text| !text.is_empty());
                updates.extend(text.map(|text| Update::Text { call, agent: agent.clone(), text: text.into() }));
            }
            _ => {}
        }
        updates.push(Update::Event(event));
        updates
    }

    /// What is new in the drafts, for a reader who has had the events before `seq`.
    pub(super) fn read_drafts(&mut self, drafts: &[Draft], seq: u32) -> Vec<Update> {
        let mut updates = Vec::new();
        for draft in drafts.iter().filter(|draft| draft.after <= seq) {
            let (call, Some((_, agent, _))) = (draft.call, self.calls.get(draft.call as usize)) else { continue };
            let (told, reasoned) = self.told.entry(call).or_default();
            if let Some(text) = draft.reasoning.get(*reasoned..).filter(|more| !more.is_empty()) {
                updates.push(Update::Reasoning { call, agent: agent.clone(), text: text.into() });
                *reasoned = draft.reasoning.len();
            }
            if let Some(text) = draft.text.get(told.len()..).filter(|more| !more.is_empty()) {
                updates.push(Update::Text { call, agent: agent.clone(), text: text.into() });
                told.push_str(text);
            }
        }
        updates
    }
}
