//! The chat types as plain data.

use hermes::chat::*;
use hermes::model::{DeltaSink, Model};
use hermes::{ErrorKind, async_trait};
use serde_json::json;

use super::server::{ask, tool};

#[test]
fn a_request_is_stored_compactly_and_reads_back_the_same() {
    let request = ChatRequest::new([
        Message::user("茶"),
        Message::calling([ToolCall::new("1", "brew", json!({ "cups": 2 }))]),
        Message::tool_error("1", "no water"),
    ]);
    let stored = json!({ "messages": [
        { "role": "user", "text": "茶" },
        { "role": "assistant", "tool_calls": [{ "id": "1", "name": "brew", "arguments": { "cups": 2 } }] },
        { "role": "tool", "call_id": "1", "text": "no water", "is_error": true },
    ] });
    assert_eq!(serde_json::to_value(&request).unwrap(), stored);

    let request = request.tools([tool("brew")]).tool_choice(ToolChoice::Tool("brew".into())).temperature(0.2);
    assert_eq!(serde_json::from_value::<ChatRequest>(json!(request)).unwrap(), request);
}

#[test]
fn an_unknown_finish_reason_is_stored_in_the_providers_words() {
    for (reason, stored) in [(FinishReason::Other("blocked".into()), "blocked"), (FinishReason::Length, "length")] {
        assert_eq!(json!(reason), stored);
        assert_eq!(serde_json::from_value::<FinishReason>(json!(stored)).unwrap(), reason);
    }
}

#[test]
fn arguments_that_are_no_object_are_kept_as_malformed() {
    let too_deep = format!("{}1{}", r#"{"a":"#.repeat(110), "}".repeat(110));
    for text in [r#"{"text":"ab"#, "[1]", "7", &too_deep] {
        let call = ToolCall::parse("1", "note", text);
        assert_eq!((call.arguments.into_value(), call.malformed.as_deref()), (json!({}), Some(text)));
    }
}

#[test]
fn the_estimate_counts_chinese_images_tools_and_schemas() {
    assert_eq!(estimate_tokens(&"茶".repeat(100)), 150);
    let bare = ask("hi").estimated_tokens();
    let picture = ChatRequest::new([Message::user_with_images("hi", [Image::url("https://example.com/a.png")])]);
    assert!(picture.estimated_tokens() > bare + 1_000);
    assert!(ask("hi").tools([tool("brew")]).estimated_tokens() > bare);
    assert!(ask("hi").output_schema(json!({ "type": "string" })).estimated_tokens() > bare);
}

#[tokio::test]
async fn a_model_without_embeddings_says_so() {
    struct Mute;

    #[async_trait]
    impl Model for Mute {
        fn name(&self) -> &str {
            "mute"
        }

        async fn chat(&self, _: &ChatRequest, _: Option<DeltaSink<'_>>) -> hermes::Result<ChatResponse> {
            Ok(ChatResponse::new(Message::assistant("")))
        }
    }

    let error = Mute.embed(&["tea".into()]).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert!(error.message().starts_with("`mute` does not support embeddings"), "{error}");
}
