//! One tool of an MCP server, and what its results become.

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, JsonObject};
use serde_json::{Value, json};

use super::connection::Connection;
use crate::card::ToolCard;
use crate::content::Content;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;
use crate::tool::Tool;
use crate::tool::arguments::Mistake;
use crate::tool::text::as_text;

pub(super) struct McpTool {
    pub card: ToolCard,
    pub remote_name: Cow<'static, str>,
    pub approve: bool,
    pub connection: Arc<Connection>,
}

#[async_trait]
impl Tool for McpTool {
    fn card(&self) -> ToolCard {
        self.card.clone()
    }

    async fn call(&self, arguments: Content, _: &Context) -> Result<Content> {
        // The server checks the rest, since only it knows how strictly it means its schema.
        let arguments = match arguments.into_value() {
            Value::Null => JsonObject::new(),
            Value::Object(arguments) => arguments,
            other => return Err(Mistake::NotAnObject(&other).explain(&self.card.input_schema)),
        };
        let request = CallToolRequestParams::new(self.remote_name.clone()).with_arguments(arguments);
        match self.connection.call(request).await? {
            result if result.is_error == Some(true) => {
                Err(Error::new(ErrorKind::Failed, self.connection.mask().apply(&complaint(result))))
            }
            result => {
                let mut output = result.structured_content.unwrap_or_else(|| unstructured(result.content));
                self.connection.mask().apply_to_result(&mut output);
                Ok(output.into())
            }
        }
    }

    fn needs_approval(&self, _: &Content) -> Result<bool> {
        Ok(self.approve)
    }

    async fn close(&self) {
        self.connection.close().await;
    }
}

pub(super) fn card_of(name: Name, listing: &rmcp::model::Tool) -> ToolCard {
    let description = listing.description.as_deref().or(listing.title.as_deref()).unwrap_or_default();
    let mut card = ToolCard::new(name, description, listing.schema_as_json_value());
    card.output_schema = listing.output_schema.as_deref().cloned().map(Value::Object);
    card.idempotent =
        listing.annotations.as_ref().is_some_and(|it| it.read_only_hint == Some(true) || it.is_idempotent());
    card
}

/// Text alone is a string. Anything richer keeps the protocol's shape.
fn unstructured(blocks: Vec<ContentBlock>) -> Value {
    match blocks.iter().map(|block| Some(block.as_text()?.text.as_str())).collect::<Option<Vec<_>>>() {
        Some(texts) => texts.join("\n").into(),
        None => json!({ "content": blocks }),
    }
}

/// Both parts of a failure go into its message, which is all of it that a journal keeps or a model reads.
fn complaint(result: CallToolResult) -> String {
    let text = as_text(&unstructured(result.content)).into_owned();
    let repeats = |structured: &Value| serde_json::from_str::<Value>(&text).is_ok_and(|said| said == *structured);
    match result.structured_content.filter(|structured| !repeats(structured)) {
        Some(structured) if text.is_empty() => structured.to_string(),
        Some(structured) => format!("{text}\n{structured}"),
        None if text.is_empty() => "the tool failed, and its server did not say why".into(),
        None => text,
    }
}
