//! Tool results as a model sees them: cut or shrunk, with a tool to page and search the whole.

use std::borrow::Cow;
use std::fmt::Write;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::extract::extract;
use crate::chat::{Message, ToolSpec, Turn};
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::id::Name;
use crate::tool::text::{SHOWN_CHARS, as_text, cut};

const READER: &str = "read_result";
const SUMMARY_CHARS: usize = 200;
const DOCUMENT_SUMMARY_CHARS: usize = 500;
/// Leaves a page room for its own note.
const PAGE_CHARS: usize = SHOWN_CHARS - 200;
const MATCHES: usize = 8;
const BYTES_AROUND_MATCH: usize = 160;

/// What a tool call came to. The error is text for the model.
pub(super) type Outcome = Result<Content, String>;

/// A message of a conversation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Said {
    pub message: Message,
    /// Set for a tool's result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Source {
    /// What the model calls the result. The ids of calls will not do, since some models repeat them.
    pub number: u32,
    /// The output is text of several lines.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    document: bool,
}

impl From<Message> for Said {
    fn from(message: Message) -> Self {
        Self { message, source: None }
    }
}

impl Said {
    /// A result as a summary that favours what bears on `goal`, unless it is as short as that already.
    pub fn shrunk(&self, goal: &str) -> Option<Message> {
        let Source { number, document } = self.source?;
        let summary = extract(self.message.text(), goal, if document { DOCUMENT_SUMMARY_CHARS } else { SUMMARY_CHARS });
        self.reworded(format!("{summary}\n[Shortened. Use {READER} on result {number} for all of it.]"))
    }

    /// A result's first `chars` characters, or a summary's worth, unless it is as short as that already.
    pub fn clipped(&self, chars: usize) -> Option<Message> {
        let chars = chars.max(SUMMARY_CHARS);
        let (start, number) = (start_of(self.message.text(), chars), self.source?.number);
        self.reworded(format!("{start}\n[Cut to fit. {}]", how_to_go_on(number, chars)))
    }

    fn reworded(&self, shorter: String) -> Option<Message> {
        let Turn::Tool { call_id, text, is_error } = self.message.turn() else { return None };
        (shorter.len() < text.len()).then(|| result_message(call_id, shorter, *is_error))
    }
}

/// Every tool result that a model sees is made here.
pub(super) fn result_message(call_id: &Name, text: String, is_error: bool) -> Message {
    Turn::Tool { call_id: call_id.clone(), text, is_error }.into()
}

/// What the model is told of a call that failed.
pub(super) fn explain(error: &Error) -> String {
    match error.kind() {
        _ if error.is_in_doubt() => {
            format!("The call was cut off, and may have taken effect. Do not repeat it. The error: {}", error.message())
        }
        ErrorKind::Rejected => format!("A person refused this call, so it was not made: {}", error.message()),
        // The reason is for the operator. It could teach a model its way round a guard.
        ErrorKind::Refused => "The call was refused.".into(),
        _ => format!("Error: {}", error.message()),
    }
}

/// The results of a conversation, by number.
#[derive(Default)]
pub(super) struct Results {
    /// The latest number that was given.
    pub count: u32,
    /// The model has been shown less than the whole of something.
    pub any_hidden: bool,
    kept: Vec<Kept>,
}

struct Kept {
    number: u32,
    shown: Message,
    /// The output, if it was cut.
    whole: Option<Content>,
}

#[derive(Deserialize)]
struct Reading {
    result: u32,
    offset: Option<usize>,
    search: Option<String>,
}

impl Results {
    pub fn add(&mut self, call_id: &Name, outcome: Outcome) -> Said {
        self.count += 1;
        let (number, is_error) = (self.count, outcome.is_err());
        let output = outcome.unwrap_or_else(|problem| json!(problem).into());
        let text = as_text(&output);
        let is_cut = text.len() > SHOWN_CHARS && text.chars().nth(SHOWN_CHARS).is_some();
        let text =
            if is_cut { cut(&text, SHOWN_CHARS, &how_to_go_on(number, SHOWN_CHARS)).into() } else { text.into() };
        let message = result_message(call_id, text, is_error);
        let document = output.as_str().is_some_and(|text| text.contains('\n'));
        self.any_hidden |= is_cut;
        self.kept.push(Kept { number, shown: message.clone(), whole: is_cut.then_some(output) });
        Said { message, source: Some(Source { number, document }) }
    }

    /// Takes in a result that an earlier call got, of which only what the model was shown is at hand.
    pub fn adopt(&mut self, said: &Said) {
        if let Some(Source { number, .. }) = said.source {
            self.count = self.count.max(number);
            self.kept.push(Kept { number, shown: said.message.clone(), whole: None });
        }
    }

    /// Serves a call to the reader.
    pub fn read(&self, arguments: &Content) -> Outcome {
        let Reading { result, offset, search } = arguments.decode().map_err(|error| explain(&error))?;
        let kept = self.kept.iter().rfind(|kept| kept.number == result);
        let kept =
            kept.ok_or_else(|| format!("There is no result {result} here. Call its tool again if you need it."))?;
        let text = kept.whole.as_deref().map_or(Cow::Borrowed(kept.shown.text()), as_text);
        let offset = offset.unwrap_or_default();
        let rest = &text[start_of(&text, offset).len()..];
        if rest.is_empty() || kept.whole.is_none() && offset >= SHOWN_CHARS {
            return Err(format!("No more of result {result} is at hand. If it was longer, call its tool again."));
        }
        let found = match search.filter(|search| !search.is_empty()) {
            Some(search) => matches(rest, offset, &search),
            None => match start_of(rest, PAGE_CHARS) {
                page if page.len() == rest.len() => page.into(),
                page => format!("{page}\n[There is more. {}]", how_to_go_on(result, offset + PAGE_CHARS)),
            },
        };
        Ok(json!(found).into())
    }
}

/// The places where `search` occurs in `text`, which begins at `offset`, each with what is around it.
fn matches(text: &str, mut offset: usize, search: &str) -> String {
    let (lowered, search) = (text.to_ascii_lowercase(), search.to_ascii_lowercase());
    let (mut found, mut count, mut end) = (String::new(), 0, 0);
    for (at, _) in lowered.match_indices(&search) {
        if at < end {
            continue;
        }
        let start = text.floor_char_boundary(at.saturating_sub(BYTES_AROUND_MATCH)).max(end);
        offset += text[end..start].chars().count();
        if count == MATCHES {
            return format!("{found}[There are more matches. Search again from offset {offset}.]");
        }
        (count, end) = (count + 1, text.ceil_char_boundary(at + search.len() + BYTES_AROUND_MATCH));
        _ = writeln!(found, "At offset {offset}: {}", &text[start..end]);
        offset += text[start..end].chars().count();
    }
    if found.is_empty() { "That text does not occur.".into() } else { found }
}

fn start_of(text: &str, chars: usize) -> &str {
    &text[..text.char_indices().nth(chars).map_or(text.len(), |(end, _)| end)]
}

fn how_to_go_on(number: u32, offset: usize) -> String {
    format!("Use {READER} on result {number} with offset {offset}, or search it.")
}

pub(super) fn reader_spec() -> ToolSpec {
    let properties = json!({
        "result": { "type": "integer", "description": "The result's number." },
        "offset": { "type": "integer", "description": "How many characters to skip." },
        "search": { "type": "string", "description": "Gives only the places with this text." },
    });
    let schema = json!({ "type": "object", "properties": properties, "required": ["result"] });
    ToolSpec::new(READER, "Pages or searches a tool result that was cut or shortened.", schema)
}
