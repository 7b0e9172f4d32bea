//! A run as JSON Lines: a header, and then one event a line.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::event::{Change, Event};
use super::sharing::{StoredValues, restore};
use crate::card::{Listing, RecipientKind};
use crate::error::{Error, ErrorKind, Result};
use crate::id::{Id, Name};

const FORMAT: &str = "hermes-run";
const VERSION: u64 = 1;

/// One run, apart from any store.
#[derive(Clone)]
pub(crate) struct Export {
    pub request_id: Id,
    pub recipients: Vec<Recipient>,
    pub events: Vec<Event>,
}

/// What is needed to stand in for an agent, a tool or a model.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Recipient {
    pub name: Name,
    pub kind: RecipientKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Name>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u64,
    request_id: Id,
    /// How many lines follow, so that a file which was cut short is noticed.
    events: usize,
    recipients: Vec<Recipient>,
}

impl Export {
    pub fn new(request_id: Id, listings: &[Listing], events: Vec<Event>) -> Self {
        let listings = listings.chunk_by(|a, b| a.name == b.name).map(|actions| &actions[0]);
        let recipients = listings.filter(|listing| listing.kind != RecipientKind::Flow).map(|listing| Recipient {
            name: listing.name.clone(),
            kind: listing.kind,
            fallback: listing.fallback.clone(),
        });
        Self { request_id, recipients: recipients.collect(), events }
    }

    pub fn write(self) -> Result<String> {
        let Self { request_id, recipients, events } = self;
        let header = Header { format: FORMAT.into(), version: VERSION, request_id, events: events.len(), recipients };
        let (mut text, mut values) = (serde_json::to_string(&header)? + "\n", StoredValues::default());
        for event in &events {
            text += &serde_json::to_string(&values.share(event))?;
            text.push('\n');
        }
        Ok(text)
    }

    /// A byte-order mark, carriage returns and blank lines are allowed.
    pub fn read(text: &str) -> Result<Self> {
        let mut lines = (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|line| !line.1.trim().is_empty());
        let (number, first) = lines.next().unwrap_or((1, ""));
        let header = read_header(first).map_err(|problem| bad_line(number, problem))?;
        let (mut events, mut calls) = (Vec::new(), 0);
        for (number, line) in lines {
            let mut event: Event = serde_json::from_str(line).map_err(|error| bad_line(number, describe(&error)))?;
            if event.seq as usize != events.len() {
                return Err(bad_line(number, format!("it is event {}, where {} is due", event.seq, events.len())));
            }
            if events.is_empty() && !(matches!(event.change, Change::Opened(_)) && event.content.is_some()) {
                return Err(bad_line(number, "the first event must open the run, and hold its input".into()));
            }
            restore(&mut event, &events, &mut calls)
                .ok_or_else(|| bad_line(number, "it refers to a call or a value that no earlier line has".into()))?;
            events.push(event);
        }
        if events.len() != header.events || events.is_empty() {
            return Err(bad_line(number, format!("it promises {} events, and {} follow", header.events, events.len())));
        }
        Ok(Self { request_id: header.request_id, recipients: header.recipients, events })
    }
}

fn read_header(line: &str) -> Result<Header, String> {
    let header: Value = serde_json::from_str(line).unwrap_or_default();
    if header["format"] != FORMAT {
        return Err("it is not the header of a run; make the file with `runtime.export` or `hermes export`".into());
    }
    if header["version"] != VERSION {
        let version = super::text::brief(&header["version"]);
        return Err(format!("the file has version {version}, and this hermes reads version {VERSION}"));
    }
    serde_json::from_value(header).map_err(|error| error.to_string())
}

/// The parser saw one line only, so its own line number would mislead.
fn describe(error: &serde_json::Error) -> String {
    super::text::brief(&error.to_string().replace("at line 1 column", "at column"))
}

fn bad_line(number: usize, problem: String) -> Error {
    Error::new(ErrorKind::BadInput, format!("line {number}: {problem}"))
}
