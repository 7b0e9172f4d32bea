use hermes::chat::{self, ChatRequest, ChatResponse, Message, ToolCall, Usage};
use hermes::model::{DeltaSink, Model};
use hermes::prelude::*;
use peers::*;

struct Scripted;

#[async_trait]
impl Model for Scripted {
    fn name(&self) -> &str {
        "script"
    }

    async fn chat(&self, request: &ChatRequest, _: Option<DeltaSink<'_>>) -> Result<ChatResponse> {
        let last_result = match request.messages.last().map(Message::turn) {
            Some(chat::Turn::Tool { text, .. }) => Some(serde_json::from_str(text)?),
            _ => None,
        };
        let message = match script(last_result) {
            Turn::Answer(text) => Message::assistant(text),
            Turn::Call { id, arguments } => Message::calling([ToolCall::new(id, "bump", arguments)]),
        };
        Ok(ChatResponse::new(message).usage(Usage::default()))
    }
}

struct Bump;

#[async_trait]
impl Tool for Bump {
    fn card(&self) -> ToolCard {
        let properties = json!({"n": {"type": "integer"}, "text": {"type": "string"}});
        ToolCard::new(
            "bump",
            "Adds one to n",
            json!({"type": "object", "properties": properties, "required": ["n", "text"]}),
        )
    }

    async fn call(&self, arguments: Content, _: &Context) -> Result<Content> {
        Ok(bump(arguments.into_value()).into())
    }
}

/// Counts.
#[agent(model = "default", tools(Bump), max_steps = 10)]
struct Counter;

/// The peers keep nothing of a finished run, so the figure is taken that way, and with hermes's default.
pub async fn measure(peer: &Peer) {
    let builder = || Runtime::builder().model("default", Scripted).agent(Counter);
    for (peer, builder) in [(peer, builder().keep_finished(0)), (&Peer("hermes-default", peer.1), builder())] {
        let runtime = leak(builder.in_memory().unwrap());
        peer.tools(move || async move { assert_eq!(runtime.run_once(Counter, "go").await.unwrap().content, "done") })
            .await;
    }
}
