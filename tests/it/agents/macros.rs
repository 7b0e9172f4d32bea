//! `#[agent(model = ..)]` on a struct.

use super::support::*;

#[message]
struct Findings {
    notes: String,
}

/// Counts the words in a text.
#[tool]
async fn count_words(text: String) -> usize {
    text.split_whitespace().count()
}

/// You write short reports.
#[agent(name = "writer", model = "default", input = Findings, output = Vec<String>, max_steps = 4)]
struct Writer;

async fn whose(ctx: &Context) -> Result<String> {
    Ok(format!("You work for {}.", ctx.tenant().unwrap_or("nobody")))
}

/// You analyse.
#[agent(
    model = "default", tools(CountWords, Writer), handoffs(Writer), instructions = whose, temperature = 0.7,
    max_output_tokens = 99, context_window = 8_000, budget(tokens = 5_000), timeout = "9s", senders("caller")
)]
struct SeniorAnalyst;

#[tokio::test(start_paused = true)]
async fn the_struct_is_its_own_typed_address() {
    let model = ScriptedModel::new().reply(json!(["Tea is a leaf."]));
    let runtime = with(&model).agent(Writer).flow(Flow::new("write").then(Writer)).in_memory().unwrap();
    let lines: Vec<String> = runtime.run_once(Writer, Findings { notes: "tea".into() }).await.unwrap().content;

    assert_eq!(lines, ["Tea is a leaf."]);
    assert_eq!(last_texts(&model), ["You write short reports.", r#"{"notes":"tea"}"#]);
    assert_error(runtime.run_once("writer", json!({})).await, ErrorKind::BadInput, &["notes"]);
}

#[tokio::test(start_paused = true)]
async fn the_options_reach_the_card_and_the_request() {
    let model = ScriptedModel::new().call("count_words", json!({ "text": "a b" })).reply("Two.");
    let runtime = with(&model).agent(SeniorAnalyst).agent(Writer).in_memory().unwrap();
    let answer: String = runtime.run_once(SeniorAnalyst, "a b").tenant("acme").await.unwrap().content;

    assert_eq!(answer, "Two.");
    assert_eq!(last_texts(&model), ["You analyse.\n\nYou work for acme.", "a b", "", "2"]);
    let (request, card) = (&model.requests()[0], SeniorAnalyst.card());
    let tools: Vec<_> = request.tools.iter().map(|tool| tool.name.as_str()).collect();
    assert_eq!(tools, ["count_words", "writer", "transfer_to_writer"]);
    assert_eq!((request.temperature, request.max_output_tokens), (Some(0.7), Some(99)));
    assert_eq!((&*card.name, card.senders), ("senior_analyst", vec!["caller".into()]));
    assert_eq!(card.policy, Policy::new().timeout(secs(9)).budget(Budget::tokens(5_000)));
}
