//! Whole agents against llama.cpp, started by `tests/model-server/start` and named by `HERMES_TEST_MODEL_URL`.
//!
//! Its model is tiny, so these check what happened and not how wise the answers are.

use futures_util::TryStreamExt;
use hermes::Update;
use hermes::model::{Anthropic, OpenAi};

use super::support::*;

#[message]
struct Capital {
    city: String,
}

/// Tells the weather.
#[tool(idempotent)]
async fn weather(city: String) -> String {
    format!("It rains in {city}.")
}

/// A builder for each adapter.
fn both() -> [RuntimeBuilder; 2] {
    let url = std::env::var("HERMES_TEST_MODEL_URL").expect("set HERMES_TEST_MODEL_URL to the model server's URL");
    let url = format!("{}/v1", url.trim_end_matches('/').trim_end_matches("/v1"));
    let (openai, anthropic) = (OpenAi::new(&url, "small").unwrap(), Anthropic::new(&url, "small").unwrap());
    [Runtime::builder().model("default", openai), Runtime::builder().model("default", anthropic)]
}

fn brief() -> AgentSpec {
    AgentSpec::new("helper").temperature(0.0).max_output_tokens(60)
}

#[tokio::test]
#[ignore = "needs the model server"]
async fn an_agent_calls_a_tool_and_streams_its_answer() {
    for builder in both() {
        let runtime = builder.agent(brief().tool(Weather).max_steps(2)).tool(Weather).in_memory().unwrap();
        let run = runtime.start("helper", "Call the weather tool for Paris. Start with <tool_call>").await.unwrap();
        let updates: Vec<_> = run.stream().try_collect().await.unwrap();
        let reply = run.wait().await.unwrap();

        let called =
            |update: &Update| matches!(update, Update::ToolCall { arguments, .. } if arguments["city"] == "Paris");
        let after = &updates[updates.iter().position(called).expect("a tool call")..];
        let text =
            after.iter().filter_map(|update| if let Update::Text { text, .. } = update { Some(&**text) } else { None });
        assert_eq!(reply.content, text.collect::<String>());
        assert!(reply.usage().input_tokens > 0 && reply.usage().output_tokens > 0);
    }
}

#[tokio::test]
#[ignore = "needs the model server"]
async fn an_agent_gives_a_typed_answer() {
    // The server enforces a schema for this adapter alone, and its model is too small to do without.
    let [openai, _] = both();
    let runtime = openai.agent(brief().output::<Capital>()).in_memory().unwrap();
    let reply = runtime.run_once("helper", "What is the capital of France?").await.unwrap();
    assert!(!reply.content.decode::<Capital>().unwrap().city.is_empty());
}

#[tokio::test]
#[ignore = "needs the model server"]
async fn a_session_that_outgrows_the_servers_window_is_compacted() {
    let (store, noted) = (MemoryStore::new(), ScriptedModel::new().reply("Noted."));
    for (builder, session) in both().into_iter().zip(["one", "two"]) {
        let earlier = with(&noted).agent(brief()).store(store.clone()).await.unwrap();
        earlier.run_once("helper", "1234567890".repeat(450)).session(session).await.unwrap();
        let runtime = builder.agent(brief().max_output_tokens(8)).store(store.clone()).await.unwrap();
        let reply = runtime.run_once("helper", "What is the capital of France?").session(session).await.unwrap();

        let trace = runtime.trace(&reply.request_id).await.unwrap();
        assert!(
            trace.calls().iter().flat_map(|call| &call.error).any(|error| error.kind() == ErrorKind::ContextLength),
            "{trace}"
        );
    }
}
