//! Both adapters against llama.cpp, started by `tests/model-server/start` and named by `HERMES_TEST_MODEL_URL`.
//!
//! Its model is tiny, so these check the shape of replies and not their wisdom.

use hermes::ErrorKind;
use hermes::chat::*;
use hermes::model::{Anthropic, Model, OpenAi};
use serde_json::{Value, json};

use super::server::{ask, stream};

fn base_url() -> String {
    let url = std::env::var("HERMES_TEST_MODEL_URL").expect("set HERMES_TEST_MODEL_URL to the model server's URL");
    format!("{}/v1", url.trim_end_matches('/').trim_end_matches("/v1"))
}

fn both() -> [Box<dyn Model>; 2] {
    [Box::new(OpenAi::new(base_url(), "small").unwrap()), Box::new(Anthropic::new(base_url(), "small").unwrap())]
}

fn short(request: ChatRequest, tokens: u32) -> ChatRequest {
    request.temperature(0.0).max_output_tokens(tokens)
}

fn city_schema() -> Value {
    json!({ "type": "object", "properties": { "city": { "type": "string" } }, "required": ["city"] })
}

#[tokio::test]
#[ignore = "needs the model server"]
async fn a_chat_gives_text_and_usage_within_the_estimate() {
    let request = short(ask("What is the capital of France?"), 12);
    for model in both() {
        let response = model.chat(&request, None).await.unwrap();
        assert!(response.text().contains("Paris"), "{response:?}");
        let usage = response.usage.unwrap();
        assert!((1..=request.estimated_tokens()).contains(&usage.input_tokens), "{usage:?}");
        assert!((1..=12).contains(&usage.output_tokens), "{usage:?}");
    }
}

#[tokio::test]
#[ignore = "needs the model server"]
async fn a_stream_adds_up_to_its_reply_and_says_that_it_was_cut() {
    for model in both() {
        let (response, seen) = stream(&*model, &short(ask("Tell a long story about tea."), 10)).await.unwrap();
        assert!(seen.text.len() > 1);
        assert_eq!(seen.text.concat(), response.text());
        assert_eq!((response.cut, response.usage.unwrap().output_tokens), (true, 10));
    }
}

#[tokio::test]
#[ignore = "needs the model server"]
async fn typed_output_fits_its_schema() {
    // This server enforces no schema on the Messages API, so there the model needs examples.
    let example = |country, city| {
        [Message::user(format!("Capital of {country}?")), Message::assistant(json!({ "city": city }).to_string())]
    };
    let mut messages = [example("Italy", "Rome"), example("Japan", "Tokyo")].concat();
    messages.push(Message::user("Capital of France?"));
    let request = short(ChatRequest::new(messages), 30).output_schema(city_schema());
    for model in both() {
        let response = model.chat(&request, None).await.unwrap();
        assert_eq!(
            serde_json::from_str::<Value>(response.text()).ok(),
            Some(json!({ "city": "Paris" })),
            "{response:?}"
        );
    }

    let request = short(ask("Is tea a drink?"), 30).output_schema(json!({ "type": "boolean" }));
    let response = both()[0].chat(&request, None).await.unwrap();
    assert!(matches!(response.text(), "true" | "false"), "{response:?}");
}

#[tokio::test]
#[ignore = "needs the model server"]
async fn a_tool_is_called_and_its_result_is_taken() {
    let request = short(ask("Call the weather tool for Paris. Start with <tool_call>"), 80);
    let request = request.tools([ToolSpec::new("weather", "", city_schema())]);
    for model in both() {
        for response in [model.chat(&request, None).await.unwrap(), stream(&*model, &request).await.unwrap().0] {
            let [call] = response.tool_calls() else { panic!("not one call: {response:?}") };
            assert_eq!((&*call.name, &*call.arguments), ("weather", &json!({ "city": "Paris" })));
            assert_eq!((&response.finish_reason, response.cut), (&FinishReason::ToolCalls, false));

            let mut next = short(request.clone(), 8).tool_choice(ToolChoice::None);
            next.messages.extend([response.message.clone(), Message::tool_result(call.id.clone(), "Sunny")]);
            let answer = model.chat(&next, None).await.unwrap();
            assert!(answer.usage.unwrap().input_tokens > response.usage.unwrap().input_tokens);
        }
    }
}

#[tokio::test]
#[ignore = "needs the model server"]
async fn embeddings_come_in_the_order_of_their_texts() {
    let texts = ["green tea", "a steam engine", "green tea"].map(String::from);
    let vectors = both()[0].embed(&texts).await.unwrap().vectors;
    assert_eq!(vectors.iter().map(Vec::len).collect::<Vec<_>>(), [576; 3]);
    let likeness = |other: usize| vectors[0].iter().zip(&vectors[other]).map(|(a, b)| a * b).sum::<f32>();
    assert!(likeness(2) > 0.999 && likeness(1) < likeness(2));
}

#[tokio::test]
#[ignore = "needs the model server"]
async fn a_prompt_past_the_window_is_a_context_length_error() {
    let request = short(ask(&"tea and ".repeat(4_000)), 5);
    for model in both() {
        assert_eq!(model.chat(&request, None).await.unwrap_err().kind(), ErrorKind::ContextLength);
        assert_eq!(stream(&*model, &request).await.err().unwrap().kind(), ErrorKind::ContextLength);
    }
}
