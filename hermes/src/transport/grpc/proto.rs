//! The messages of `agent.proto`, written out so that building hermes needs no protobuf compiler.

use serde::de::DeserializeOwned;
use serde_json::json;

use crate::content::Content;
use crate::envelope::MessageEnvelope;
use crate::error::{Error, ErrorKind, Result};
use crate::id::{Id, Name};

pub const SEND: &str = "/hermes.v1.Agent/Send";
pub const DESCRIBE: &str = "/hermes.v1.Agent/Describe";
pub const CANCEL: &str = "/hermes.v1.Agent/Cancel";

#[derive(prost::Message)]
pub struct Envelope {
    #[prost(string, tag = "1")]
    message_id: String,
    #[prost(string, tag = "2")]
    request_id: String,
    #[prost(string, tag = "3")]
    span_id: String,
    #[prost(string, tag = "4")]
    parent_span_id: String,
    #[prost(string, tag = "5")]
    sender: String,
    #[prost(string, tag = "6")]
    recipient: String,
    #[prost(string, tag = "7")]
    action: String,
    #[prost(string, tag = "8")]
    message_type: String,
    #[prost(string, tag = "9")]
    content_json: String,
    #[prost(message, optional, tag = "10")]
    error: Option<Failure>,
    #[prost(string, tag = "11")]
    metadata_json: String,
    #[prost(string, tag = "12")]
    created_at: String,
}

#[derive(prost::Message)]
struct Failure {
    #[prost(string, tag = "1")]
    kind: String,
    #[prost(string, tag = "2")]
    message: String,
    #[prost(bool, tag = "3")]
    retryable: bool,
    #[prost(bool, tag = "4")]
    in_doubt: bool,
    #[prost(string, tag = "5")]
    recipient: String,
}

#[derive(prost::Message)]
pub struct DescribeRequest {
    #[prost(string, tag = "1")]
    pub recipient: String,
}

#[derive(prost::Message)]
pub struct Card {
    #[prost(string, tag = "1")]
    pub json: String,
}

impl Envelope {
    pub fn new(envelope: &MessageEnvelope) -> Result<Self> {
        let (error, metadata) = (&envelope.error, &envelope.metadata);
        Ok(Self {
            message_id: envelope.message_id.as_str().into(),
            request_id: envelope.request_id.as_str().into(),
            span_id: envelope.span_id.as_str().into(),
            parent_span_id: envelope.parent_span_id.as_deref().unwrap_or_default().into(),
            sender: envelope.sender.as_str().into(),
            recipient: envelope.recipient.as_str().into(),
            action: envelope.action.as_deref().unwrap_or_default().into(),
            message_type: envelope.message_type.as_str().into(),
            content_json: if error.is_some() { String::new() } else { serde_json::to_string(&envelope.content)? },
            error: error.as_ref().map(Failure::new),
            metadata_json: if metadata.is_empty() { String::new() } else { serde_json::to_string(metadata)? },
            created_at: envelope.created_at.to_string(),
        })
    }

    pub fn into_request(self) -> Result<MessageEnvelope> {
        let content: Content = parse("content_json", &self.content_json)?.unwrap_or_default();
        let mut request = MessageEnvelope::new(self.recipient, content);
        request.metadata = parse("metadata_json", &self.metadata_json)?.unwrap_or_default();
        request.message_id = given(self.message_id).unwrap_or(request.message_id);
        request.request_id = given(self.request_id).unwrap_or_else(|| request.message_id.clone());
        request.span_id = given(self.span_id).unwrap_or_else(|| request.message_id.clone());
        request.parent_span_id = given::<Id>(self.parent_span_id);
        request.sender = self.sender.into();
        request.action = given(self.action);
        request.message_type = given::<Name>(self.message_type).map(Into::into).unwrap_or_default();
        Ok(request)
    }

    pub fn into_reply(self, request: &MessageEnvelope) -> Result<MessageEnvelope> {
        let reply = match (self.error, parse::<Content>("content_json", &self.content_json)?) {
            (Some(failure), _) => request.reply_error(failure.into_error()?),
            (None, Some(content)) => request.reply(content),
            (None, None) => return Err(Error::permanent("it has neither `content_json` nor `error`")),
        };
        Ok(MessageEnvelope { metadata: parse("metadata_json", &self.metadata_json)?.unwrap_or_default(), ..reply })
    }
}

impl Failure {
    fn new(error: &Error) -> Self {
        Self {
            kind: json!(error.kind()).as_str().unwrap_or_default().into(),
            message: error.message().into(),
            retryable: error.is_retryable(),
            in_doubt: error.is_in_doubt(),
            recipient: error.recipient().unwrap_or_default().into(),
        }
    }

    fn into_error(self) -> Result<Error> {
        let Self { kind, message, retryable, in_doubt, recipient } = self;
        let recipient = given::<Name>(recipient);
        Ok(serde_json::from_value(json!({
            "kind": kind, "message": message, "retryable": retryable, "in_doubt": in_doubt, "recipient": recipient,
        }))?)
    }
}

/// In proto3, text that was left out is empty.
fn given<T: From<String>>(text: String) -> Option<T> {
    (!text.is_empty()).then(|| text.into())
}

fn parse<T: DeserializeOwned>(field: &str, json: &str) -> Result<Option<T>> {
    let parsed = (!json.is_empty()).then(|| serde_json::from_str(json)).transpose();
    parsed.map_err(|error| Error::new(ErrorKind::BadInput, error).context(format_args!("cannot read `{field}`")))
}
