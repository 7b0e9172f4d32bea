//! A stored run as a test.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashSet;

use super::scripted::{ScriptedAgent, ScriptedTool};
use crate::card::{AgentCard, Nature, RecipientKind};
use crate::chat::{ChatRequest, ChatResponse};
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;
use crate::journal::{CallKind, Export, Recipient, Trace};
use crate::model_trait::{DeltaSink, Model, ModelSettings};
use crate::run::Fork;
use crate::runtime::{Replayed, RuntimeBuilder};

/// A run that [`Runtime::export`](crate::Runtime::export) wrote, to be replayed against today's code.
#[derive(Clone)]
pub struct Recording(Arc<Export>);

impl Recording {
    /// Reads an exported run from a file. An error names the file and the line.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = std::fs::read(path).map_err(|error| Error::new(ErrorKind::BadInput, error)).and_then(decode);
        text.and_then(|text| Self::parse(&text)).map_err(|error| error.context(path.display()))
    }

    /// Reads an exported run from its text. An error names the line.
    pub fn parse(text: &str) -> Result<Self> {
        Export::read(text).map(|export| Self(Arc::new(export)))
    }

    /// What the recorded run did.
    pub fn trace(&self) -> Trace {
        Trace::new(self.0.request_id.clone(), &self.0.events)
    }

    /// Replays the run in memory, on the agents and flows of `builder`.
    ///
    /// Tools, models and remote agents need not be registered, and are never called if they are: a call that
    /// the recording has no result for fails.
    pub async fn replay(&self, builder: RuntimeBuilder) -> Result<Replayed> {
        let runtime = self.with_stand_ins(builder).keep_finished(1).in_memory()?;
        let Export { request_id, events, .. } = Export::clone(&self.0);
        let id = runtime.engine.replay(request_id, events, Fork { sealed: true, ..Fork::default() }).await?;
        let replayed = runtime.replayed(id).await;
        runtime.shutdown().await.and(replayed)
    }

    fn with_stand_ins(&self, mut builder: RuntimeBuilder) -> RuntimeBuilder {
        let mut known: HashSet<Name> = builder.names().into_iter().collect();
        let trace = self.trace();
        // The runtime that exported the run may have had none of its recipients.
        let listed = |address: &str| {
            let name = address.rsplit_once('.').map_or(address, |(agent, _)| agent);
            self.0.recipients.iter().any(|listed| listed.kind == RecipientKind::Agent && listed.name == name)
        };
        let called = trace.calls().iter().filter_map(|call| {
            let kind = match call.kind {
                CallKind::Tool | CallKind::Effect => RecipientKind::Tool,
                CallKind::Model => RecipientKind::Model,
                CallKind::Remote => RecipientKind::Agent,
                _ => return None,
            };
            (!listed(&call.recipient)).then(|| Recipient { name: call.recipient.clone(), kind, fallback: None })
        });
        for Recipient { name, kind, fallback } in self.0.recipients.iter().cloned().chain(called) {
            builder = match kind {
                _ if !known.insert(name.clone()) => builder,
                RecipientKind::Model => {
                    let (name, fallback) = (model_name(&name), fallback.as_deref().map(model_name));
                    let settings = fallback.into_iter().fold(ModelSettings::new(), ModelSettings::fallback);
                    builder.model(name, AbsentModel).model_settings(name, settings)
                }
                RecipientKind::Tool => builder.tool(ScriptedTool::new(name)),
                _ => {
                    let nature = Nature::Remote { idempotent: true };
                    builder.agent(ScriptedAgent::with_card(AgentCard { nature, ..AgentCard::new(name) }))
                }
            };
        }
        builder
    }
}

fn model_name(address: &str) -> &str {
    address.strip_prefix("model:").unwrap_or(address)
}

/// Windows PowerShell writes UTF-16 when output is redirected to a file.
fn decode(bytes: Vec<u8>) -> Result<String> {
    let text = match bytes.strip_prefix(&[0xFF, 0xFE]) {
        Some(wide) => {
            let units: Vec<_> = wide.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
            String::from_utf16(&units).map_err(|_| "the file is not valid UTF-16".into())
        }
        None => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            format!("line {}: it is not valid UTF-8", valid.split(|&byte| byte == b'\n').count())
        }),
    };
    text.map_err(|problem| Error::new(ErrorKind::BadInput, problem))
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Recording").field(&self.0.request_id).finish()
    }
}

struct AbsentModel;

#[async_trait]
impl Model for AbsentModel {
    fn name(&self) -> &str {
        "recording"
    }

    async fn chat(&self, _: &ChatRequest, _: Option<DeltaSink<'_>>) -> Result<ChatResponse> {
        Err(Error::permanent("a recording has no model"))
    }
}
