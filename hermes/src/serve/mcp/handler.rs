//! Answers an MCP client's requests, making a run of each call.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::request::Parts;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use super::offer::Offer;
use crate::card::matches_pattern;
use crate::envelope::MessageEnvelope;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;
use crate::journal::brief;
use crate::runtime::Runtime;
use crate::serve::remote::{Expose, Sender};

/// The keys of `_meta`. A client that sends a `message_id` again joins that call's run, or gets its recorded reply.
const MESSAGE_ID: &str = "hermes/message_id";
const REQUEST_ID: &str = "hermes/request_id";
const ERROR: &str = "hermes/error";

/// What is offered, by the name that clients know it by.
#[derive(Clone, Debug)]
pub(super) struct Catalog {
    pub expose: Expose,
    offers: BTreeMap<Name, Offer>,
}

impl Catalog {
    pub fn new(expose: Expose) -> Self {
        let offers = expose.listings().map(Offer::new).map(|offer| (offer.tool.name.as_ref().into(), offer)).collect();
        Self { expose, offers }
    }

    pub fn mark_read_only(&mut self, pattern: &str) -> Result<()> {
        let fitting = self.offers.iter_mut().filter(|(name, _)| matches_pattern(pattern, name));
        match fitting.map(|(_, offer)| offer.mark_read_only()).count() {
            0 => {
                Err(Error::new(ErrorKind::Config, format!("`{pattern}` cannot be read-only, since it is not exposed")))
            }
            _ => Ok(()),
        }
    }

    async fn run(&self, request: &MessageEnvelope, sender: &Sender, cancelled: impl Future) -> Result<MessageEnvelope> {
        tokio::select! {
            ended = self.expose.answer_until_waiting(sender, request) => ended,
            _ = cancelled => {
                self.expose.cancel(sender, request).await?;
                Err(Error::new(ErrorKind::Cancelled, "the client cancelled the call"))
            }
        }
    }
}

pub(super) struct Handler {
    catalog: Arc<Catalog>,
    /// The client, unless each HTTP request says who it is.
    sender: Option<Sender>,
    _seat: Option<OwnedSemaphorePermit>,
}

impl Handler {
    pub fn for_one(catalog: Arc<Catalog>, sender: Sender) -> Self {
        Self { catalog, sender: Some(sender), _seat: None }
    }

    pub fn for_any(catalog: Arc<Catalog>, seat: OwnedSemaphorePermit) -> Self {
        Self { catalog, sender: None, _seat: Some(seat) }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let hermes = Implementation::new("hermes", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(hermes)
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.catalog.offers.get(name).map(|offer| offer.tool.clone())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.catalog.offers.values().map(|offer| offer.tool.clone()).collect();
        Ok(ListToolsResult::with_all_items(tools).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params(format!("there is no tool `{}`", brief(&call.name)), None);
        let offer = self.catalog.offers.get(&*call.name).ok_or_else(unknown)?;
        let sender = self.sender.as_ref().or_else(|| context.extensions.get::<Parts>()?.extensions.get());
        let sender = sender.ok_or_else(|| ErrorData::internal_error("the request names no sender", None))?;
        let mut request = match offer.input(call.arguments.unwrap_or_default()) {
            Ok(input) => MessageEnvelope::new(offer.address.clone(), input),
            Err(error) => return Ok(failure(&error).into()),
        };
        request.sender = sender.name.clone();
        if let Some(id) = context.meta.get(MESSAGE_ID).and_then(Value::as_str) {
            request.message_id = id.into();
        }

        let mut result = match self.catalog.run(&request, sender, context.ct.cancelled()).await {
            Ok(reply) => offer.result(reply.content.into_value()),
            Err(error) => failure(&error),
        };
        let meta = result.meta.get_or_insert_default();
        meta.insert(MESSAGE_ID.into(), json!(request.message_id));
        meta.insert(REQUEST_ID.into(), json!(Runtime::run_of(&request).ok()));
        Ok(result.into())
    }
}

/// The details go in `_meta`, because clients check even a failure's structured content against the output schema.
fn failure(error: &Error) -> CallToolResult {
    let text = match error.request_id() {
        Some(id) if error.kind() == ErrorKind::Waiting => format!(
            "Not finished: {error}. The run `{id}` goes on by itself once that is settled. \
             Do not call again for the same thing, which would start another run."
        ),
        _ => error.to_string(),
    };
    let meta = JsonObject::from_iter([(ERROR.into(), json!(error))]);
    CallToolResult::error(vec![ContentBlock::text(text)]).with_meta(Some(meta.into()))
}
