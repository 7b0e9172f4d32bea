//! One chat exchange, whatever the format.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Map, Value};

use super::correction::{Correction, remove};
use super::endpoint::Endpoint;
use super::plan::Plan;
use super::reply::Reply;
use crate::chat::{ChatRequest, ChatResponse};
use crate::error::Result;
use crate::model_trait::{DEFAULT_MAX_OUTPUT_TOKENS, DeltaSink};

/// Reasoning counts against the cap, and could use up the usual one before the answer starts.
const REASONING_MAX_OUTPUT_TOKENS: u32 = 16_384;

/// Reads one provider's replies, and knows which of its refusals can be put right.
pub trait Format: Default + Send {
    const PATH: &str;
    const CORRECTIONS: &[Correction];

    /// Reads a reply that came in one piece. Gives `false` if it is not in this format.
    fn read_whole(&mut self, body: &Value, reply: &mut Reply) -> Result<bool>;

    /// Reads one event of a stream, and breaks after the last.
    fn read_event(&mut self, event: &Value, reply: &mut Reply) -> Result<ControlFlow<()>>;

    /// Adds whatever could not be added until the end.
    fn finish(self, reply: &mut Reply);
}

#[derive(Clone)]
pub struct Client {
    pub endpoint: Endpoint,
    pub model: String,
    pub extra_body: Map<String, Value>,
    pub max_output_tokens: Option<u32>,
    /// A bit for each lasting correction that the server has needed.
    learnt: Arc<AtomicU32>,
}

impl Client {
    pub fn new(endpoint: Endpoint, model: String) -> Self {
        Self { endpoint, model, extra_body: Map::new(), max_output_tokens: None, learnt: Arc::default() }
    }

    /// The cap that will be sent, with `on_top` tokens added to any that hermes chooses.
    pub fn output_cap(&self, request: &ChatRequest, reasons: bool, on_top: u32) -> u32 {
        let forced = |field| u32::try_from(self.extra_body.get(field)?.as_u64()?).ok();
        let default = if reasons { REASONING_MAX_OUTPUT_TOKENS } else { DEFAULT_MAX_OUTPUT_TOKENS };
        let chosen = request.max_output_tokens.or(self.max_output_tokens).unwrap_or(default).saturating_add(on_top);
        forced("max_completion_tokens").or_else(|| forced("max_tokens")).unwrap_or(chosen)
    }

    pub async fn chat<F: Format>(
        &self,
        plan: &Plan<'_>,
        mut body: Value,
        deltas: Option<DeltaSink<'_>>,
    ) -> Result<ChatResponse> {
        body["model"] = self.model.as_str().into();
        if deltas.is_some() {
            body["stream"] = true.into();
        }
        let response = self.send::<F>(body).await?;
        let (mut format, mut reply) = (F::default(), Reply::new(plan, deltas));
        let content_type = response.headers().get(CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
        // Some servers answer whole though asked to stream, and some label a stream as plain text.
        if content_type.starts_with(b"text/event-stream") || deltas.is_some() && content_type.starts_with(b"text/plain")
        {
            self.endpoint.read_events(response, |event| format.read_event(&event, &mut reply)).await?;
            if reply.finish_reason.is_none() {
                return Err(self.endpoint.cut_off());
            }
        } else {
            let body = self.endpoint.read_json(response).await?;
            if !format.read_whole(&body, &mut reply)? {
                return Err(self.endpoint.unexpected(&body.to_string()));
            }
        }
        format.finish(&mut reply);
        Ok(reply.into_response())
    }

    /// Adds the user's fields. An object's fields join those already there, and `null` takes a field away.
    pub fn with_extra_body(&self, mut body: Value) -> Value {
        for (field, value) in &self.extra_body {
            match (&mut body[field], value) {
                (Value::Object(ours), Value::Object(theirs)) => ours.extend(theirs.clone()),
                (_, Value::Null) => _ = remove(&mut body, field),
                (ours, theirs) => *ours = theirs.clone(),
            }
        }
        body
    }

    /// Never sends the same body twice, and makes each correction at most once.
    async fn send<F: Format>(&self, body: Value) -> Result<Response> {
        let corrections = || F::CORRECTIONS.iter().enumerate().map(|(index, correction)| (1 << index, correction));
        let corrected = |bits: u32| {
            let mut body = body.clone();
            corrections().filter(|(bit, _)| bits & bit != 0).for_each(|(_, correction)| (correction.apply)(&mut body));
            self.with_extra_body(body)
        };
        let mut made = self.learnt.load(Relaxed);
        let mut sent = corrected(made);
        loop {
            let failure = match self.endpoint.post(F::PATH, &sent).await? {
                Ok(response) => {
                    let lasting: u32 = corrections().filter(|(_, it)| it.lasting).map(|(bit, _)| bit).sum();
                    self.learnt.fetch_or(made & lasting, Relaxed);
                    return Ok(response);
                }
                Err(failure) => failure,
            };
            let next = corrections()
                .filter(|(_, correction)| correction.answers(&failure))
                .map(|(bit, _)| (made | bit, corrected(made | bit)))
                .find(|(_, body)| *body != sent);
            let error = self.endpoint.error(failure);
            let Some(next) = next else { return Err(error) };
            tracing::warn!(model = self.model, %error, "correcting a request that was refused");
            (made, sent) = next;
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` at {}", self.model, self.endpoint)
    }
}

/// The settings that every adapter has. It keeps its [`Client`] in the field `client`.
macro_rules! common_settings {
    () => {
        /// Sets the API key. It appears in no error and no `Debug` output.
        pub fn api_key(mut self, key: impl AsRef<str>) -> Self {
            self.client.endpoint.key = key.as_ref().trim().into();
            self
        }

        /// Adds a header to every request, in place of any of that name. Its value is treated as a secret.
        pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
            self.client.endpoint.headers.push((name.into(), value.into()));
            self
        }

        /// Adds a field to every request's body, in place of any of that name. Objects merge, and `null` removes.
        pub fn extra_body(mut self, field: impl Into<String>, value: impl Into<serde_json::Value>) -> Self {
            self.client.extra_body.insert(field.into(), value.into());
            self
        }

        /// Caps replies to requests that set no cap. The default is 4,096, or 16,384 for a model known to reason.
        pub fn max_output_tokens(mut self, tokens: u32) -> Self {
            self.client.max_output_tokens = Some(tokens);
            self
        }
    };
}

pub(crate) use common_settings;
