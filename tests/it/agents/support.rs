//! What the tests of models and their agents share.

pub use hermes::chat::{ChatRequest, ChatResponse, FinishReason, Message, ToolCall, ToolChoice, Turn};
pub use hermes::model::ModelSettings;
pub use hermes::testing::ScriptedModel;

pub use crate::runtime::support::*;

/// A builder whose model `default` is `model`.
pub fn with(model: &ScriptedModel) -> RuntimeBuilder {
    Runtime::builder().model("default", model.clone())
}

/// An agent named `helper` that has every tool.
pub fn helper() -> AgentSpec {
    AgentSpec::new("helper").role_description("You help.").tool("*")
}

/// A tool named `look` that gives its arguments back.
pub fn look() -> ScriptedTool {
    ScriptedTool::new("look").idempotent()
}

/// Runs `helper` once.
pub async fn run(builder: RuntimeBuilder) -> Result<MessageEnvelope> {
    builder.in_memory()?.run_once("helper", "go").await
}

/// An agent in code that asks the model `default` once.
pub fn asker(name: &str) -> Code {
    code(name, |input, ctx| async move { Ok(ctx.model("default").prompt::<String>(input.to_string()).await?.into()) })
}

pub fn says(text: impl Into<String>) -> Result<ChatResponse> {
    Ok(ChatResponse::new(Message::assistant(text)))
}

pub fn calls(tool: &str, arguments: Value) -> Result<ChatResponse> {
    Ok(ChatResponse::new(Message::calling([ToolCall::new("call_0", tool, arguments)])))
}

/// Calls `look` with new arguments each time, for as long as it may, and at most `times`.
pub fn restless(times: usize) -> ScriptedModel {
    let count = Counter::default();
    ScriptedModel::new().respond_with(move |request| match count.next() {
        n if n < times && request.tool_choice != ToolChoice::None => calls("look", json!({ "n": n })),
        _ => says("done"),
    })
}

/// The words of each message of the latest request.
pub fn last_texts(model: &ScriptedModel) -> Vec<String> {
    texts(&model.requests().pop().expect("a request").messages)
}

pub fn texts(messages: &[Message]) -> Vec<String> {
    messages.iter().map(|message| message.text().into()).collect()
}

/// The last message of request number `index`.
pub fn told(model: &ScriptedModel, index: usize) -> String {
    model.requests()[index].messages.last().unwrap().text().into()
}

/// Each call is followed by its result, each result follows its call, and the user speaks first.
#[track_caller]
pub fn assert_valid(messages: &[Message]) {
    let mut spoken = messages.iter().filter(|message| !matches!(message.turn(), Turn::System { .. }));
    assert!(matches!(spoken.next().map(Message::turn), Some(Turn::User { .. })), "{messages:#?}");
    while let Some(message) = spoken.next() {
        assert!(!matches!(message.turn(), Turn::Tool { .. }), "a result without its call in {messages:#?}");
        for call in message.tool_calls() {
            let answered =
                matches!(spoken.next().map(Message::turn), Some(Turn::Tool { call_id, .. }) if *call_id == call.id);
            assert!(answered, "a call without its result in {messages:#?}");
        }
    }
}
