//! One stream of a run's words, tool calls and changes of state.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use hermes::Update;

use super::support::*;

/// What a reader would show: each call's agent and text, and each tool call, in the order that they were made.
fn shown(updates: &[Update]) -> Vec<String> {
    let mut shown = BTreeMap::new();
    for update in updates {
        match update {
            Update::Text { call, agent, text } => {
                shown.entry(call).or_insert_with(|| format!("{agent}: ")).push_str(text)
            }
            Update::Discard { call, .. } => _ = shown.remove(call),
            Update::ToolCall { call, agent, tool, .. } => _ = shown.insert(call, format!("{agent} calls {tool}")),
            _ => {}
        }
    }
    shown.into_values().collect()
}

#[tokio::test(start_paused = true)]
async fn a_stream_has_the_words_and_calls_of_nested_agents() {
    for backend in backends() {
        let model = ScriptedModel::new().call("poet", json!({ "input": "tea" })).call("look", json!({}));
        let model = model.reply("An ode to tea.").reply("Here it is.").takes(secs(1));
        let builder = with(&model).agent(helper().tool("poet")).agent(AgentSpec::new("poet").tool("look")).tool(look());
        let run = backend.open(builder).await.start("helper", "go").await.unwrap();
        let updates: Vec<_> = run.stream().try_collect().await.unwrap();

        let mut shown = shown(&updates);
        shown.retain(|line| line != "helper calls poet");
        assert_eq!(shown, ["poet calls look", "poet: An ode to tea.", "helper: Here it is."]);
        assert!(matches!(updates.last(), Some(Update::Event(event)) if event.run_status() == Some(Status::Success)));
    }
}

/// Writes a word a second, and loses its connection the first time.
struct Stuttering(Counter);

#[async_trait]
impl hermes::model::Model for Stuttering {
    fn name(&self) -> &str {
        "stuttering"
    }

    async fn chat(&self, _: &ChatRequest, deltas: Option<hermes::model::DeltaSink<'_>>) -> Result<ChatResponse> {
        let is_first = self.0.next() == 0;
        for word in if is_first { ["Black ", "tea"] } else { ["Green ", "tea"] } {
            deltas.expect("a started run streams")(hermes::chat::Delta::Text(word));
            sleep(secs(1)).await;
        }
        if is_first { Err(connection_lost()) } else { says("Green tea") }
    }
}

fn stuttering() -> Runtime {
    Runtime::builder().model("default", Stuttering(Counter::default())).agent(helper()).in_memory().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_retry_tells_the_reader_to_discard_its_partial_text() {
    let updates: Vec<_> = stuttering().start("helper", "go").await.unwrap().stream().try_collect().await.unwrap();
    let pieces = updates.iter().filter_map(|update| match update {
        Update::Text { text, .. } => Some(text.as_str()),
        Update::Discard { .. } => Some("<discard>"),
        _ => None,
    });
    assert_eq!(pieces.collect::<Vec<_>>(), ["Black ", "tea", "<discard>", "Green ", "tea"]);
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_stalls_slows_no_run_and_ends_with_the_right_text() {
    let (run, began) = (stuttering().start("helper", "go").await.unwrap(), Instant::now());
    let (mut stream, mut updates) = (run.stream(), Vec::new());
    while !matches!(updates.last(), Some(Update::Text { .. })) {
        updates.push(stream.next().await.unwrap().unwrap());
    }
    run.wait().await.unwrap();
    assert_took(began, 5);

    updates.extend(stream.try_collect::<Vec<_>>().await.unwrap());
    assert_eq!(shown(&updates), ["helper: Green tea"]);
}
