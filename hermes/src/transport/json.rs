//! Envelopes as JSON on a wire. A reply may leave out all but its content or its error.

use serde::{Deserialize, Deserializer};

use crate::content::Content;
use crate::envelope::{MessageEnvelope, Metadata};
use crate::error::{Error, Result};

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Received {
    #[serde(default, alias = "payload", deserialize_with = "present")]
    content: Option<Content>,
    error: Option<Failure>,
    #[serde(default, alias = "context")]
    metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an `error` that is text, or an object with `kind`, `message` and `retryable`")]
enum Failure {
    Text(String),
    Described(Error),
}

/// Tells `"content": null` from no content.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Content>, D::Error> {
    Content::deserialize(deserializer).map(Some)
}

/// Reads the JSON reply to `request`. One that cannot be read is in doubt, since the request was taken.
pub fn read_reply(request: &MessageEnvelope, json: &[u8]) -> Result<MessageEnvelope> {
    let Received { content, error, metadata } = serde_json::from_slice(json).map_err(unreadable)?;
    let reply = match (error, content) {
        (Some(Failure::Text(message)), _) => request.reply_error(Error::permanent(message)),
        (Some(Failure::Described(error)), _) => request.reply_error(error),
        (None, Some(content)) => request.reply(content),
        (None, None) => return Err(unreadable("it has neither `content` nor `error`")),
    };
    Ok(MessageEnvelope { metadata, ..reply })
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::permanent(format!(r#"the reply is not an envelope such as {{"content": ...}}: {why}"#)).doubted()
}

/// The most that a transport reads of one envelope. JSON's escapes can triple text, and there is metadata too.
pub fn max_json_bytes(max_content_bytes: usize) -> usize {
    max_content_bytes.saturating_mul(3).saturating_add(2 << 20)
}

#[cfg(any(feature = "http", feature = "redis"))]
pub(crate) fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(2048);
    serde_json::to_writer(&mut json, value).expect("envelopes and cards are JSON");
    json
}
