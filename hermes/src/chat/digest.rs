//! What the journal keeps of a request, in place of a conversation that it holds already.

use serde_json::{Map, Value, json};

use super::message::Turn;
use super::request::{ChatRequest, ToolChoice};
use crate::content::Content;
use crate::id::mix;

impl ChatRequest {
    /// The messages since the model last spoke, and a hash of the whole request, which makes this its identity.
    ///
    /// Earlier messages were in earlier requests and replies, and a tool's result is in that tool's record.
    pub(crate) fn summary(&self) -> Content {
        let spoke = self.messages.iter().rposition(|message| matches!(message.turn(), Turn::Assistant { .. }));
        let earlier = spoke.map_or(0, |index| index + 1);
        let newest = self.messages[earlier..].iter().map(|message| match message.turn() {
            Turn::Tool { call_id, is_error: false, .. } => json!({ "role": "tool", "call_id": call_id }),
            turn => json!(turn),
        });
        let mut summary = Map::new();
        summary.insert("digest".into(), format!("{:032x}", self.digest()).into());
        summary.insert("earlier".into(), earlier.into());
        summary.insert("newest".into(), newest.collect());
        Value::Object(summary).into()
    }

    /// Tools count by name alone, so that rewording one does not make a stored run pay for its turns again.
    fn digest(&self) -> u128 {
        let messages = self.messages.iter().fold(0, |state, message| mix(state, &message.digest().to_le_bytes()));
        let tools = self.tools.iter().fold(messages, |state, tool| mix(state, tool.name.as_bytes()));
        let choice = match &self.tool_choice {
            ToolChoice::Auto => tools,
            ToolChoice::None => mix(tools, &[0]),
            ToolChoice::Required => mix(tools, &[1]),
            ToolChoice::Tool(name) => mix(tools, name.as_bytes()),
        };
        let schema = self.output_schema.as_ref().map_or(0, Content::digest);
        let (temperature, cap) = (self.temperature.map_or(u64::MAX, f64::to_bits), self.max_output_tokens.unwrap_or(0));
        mix(mix(choice, &schema.to_le_bytes()), &(u128::from(temperature) << 32 | u128::from(cap)).to_le_bytes())
    }
}
