//! The compressor, alone and in a chain of four agents over real documents.

use std::fs;

use hermes::agents::Compressor;

use super::support::*;

const GOAL: &str = "Prepare the launch briefing: when and where the launch is, who approves it, its budget, \
                    the customers of the pilot, the risks, and how to roll back.";

/// Each shares a word with the goal.
const FACTS: [&str; 8] = [
    "The launch is set for the ninth of March.",
    "Only the head of operations approves a release of this size.",
    "Finance has capped the budget at 41,500 crowns.",
    "Twelve customers signed up during the autumn.",
    "The pilot ran for six weeks without an outage.",
    "The largest risk is the expiry of the signing key in April.",
    "To roll back, restore the snapshot named amber.",
    "The briefing must fit on one page.",
];

/// These bear on the goal too, in other words, which is what a method without a model cannot see.
const PARAPHRASES: [&str; 4] = [
    "We go live from our Bergen office.",
    "Sign-off also takes a second director.",
    "Spending on travel comes out of another account.",
    "Undoing a deployment takes about nine minutes.",
];

/// The project's own pages, with the facts planted at even distances, each at the end of a paragraph.
fn documents() -> Vec<String> {
    let planted: Vec<_> = FACTS.into_iter().chain(PARAPHRASES).collect();
    let plant = |(index, page): (usize, &str)| {
        let text = fs::read_to_string(format!("{}/../docs/{page}.md", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let mut paragraphs: Vec<String> = text.split("\n\n").map(Into::into).collect();
        let prose: Vec<_> = (0..paragraphs.len()).filter(|&at| paragraphs[at].ends_with('.')).collect();
        for (place, fact) in planted.iter().skip(index).step_by(4).enumerate() {
            paragraphs[prose[(place + 1) * prose.len() / 4]].push_str(&format!(" {fact}"));
        }
        paragraphs.join("\n\n")
    };
    ["agents", "providers", "stores", "tools"].into_iter().enumerate().map(plant).collect()
}

/// The input tokens of four agents that each pass on all that they are given, and what the last one was given.
async fn chain(compressor: Option<Compressor>) -> (u64, String) {
    let (model, mut flow) = (ScriptedModel::new(), Flow::new("chain"));
    let mut builder = with(&model);
    if let Some(compressor) = compressor {
        (builder, flow) = (builder.agent(compressor), flow.then("compressor"));
    }
    for name in ["analyst", "planner", "writer", "editor"] {
        (builder, flow) = (builder.agent(AgentSpec::new(name).role_description(GOAL)), flow.then(name));
    }
    let reply = builder.flow(flow).in_memory().unwrap().run_once("chain", documents().join("\n\n")).await.unwrap();
    (reply.usage().input_tokens, told(&model, 3))
}

#[tokio::test(start_paused = true)]
async fn compression_cuts_a_chains_input_tokens_by_60_percent_and_keeps_the_planted_facts() {
    let ((whole, _), (compressed, last_input)) = (chain(None).await, chain(Some(Compressor::new().goal(GOAL))).await);
    let kept = |facts: &[&str], text: &str| facts.iter().filter(|fact| text.contains(**fact)).count();
    let (_, unguided) = chain(Some(Compressor::new())).await;
    println!(
        "{whole} tokens become {compressed}; kept {} facts and {} paraphrases, and with no goal {} and {}",
        kept(&FACTS, &last_input),
        kept(&PARAPHRASES, &last_input),
        kept(&FACTS, &unguided),
        kept(&PARAPHRASES, &unguided)
    );
    assert!(compressed * 100 <= whole * 40);
    assert_eq!(kept(&FACTS, &last_input), FACTS.len());
    assert!(kept(&FACTS, &unguided) < FACTS.len() / 2, "the goal is what keeps them");
}

#[tokio::test(start_paused = true)]
async fn the_shape_stays_and_the_inputs_own_goal_wins() {
    let filler = |from: usize| (from..from + 200).map(|n| format!("第{n}天下雨了。")).collect::<String>();
    let input = json!({ "goal": "绿茶", "count": 2, "notes": ["short", format!("{}我喜欢喝绿茶。{}", filler(0), filler(200))] });
    let runtime = Runtime::builder().agent(Compressor::new().goal("下雨")).in_memory().unwrap();
    let mut output = runtime.run_once("compressor", &input).await.unwrap().content.into_value();

    let shortened = output["notes"][1].take();
    assert_eq!(output, json!({ "goal": "绿茶", "count": 2, "notes": ["short", null] }));
    let (whole, shortened) = (input["notes"][1].as_str().unwrap(), shortened.as_str().unwrap());
    assert!(shortened.contains("我喜欢喝绿茶。") && shortened.chars().count() <= whole.chars().count() / 5);
}

#[tokio::test(start_paused = true)]
async fn a_model_rewrites_a_long_text_in_parts_and_is_held_to_the_limit() {
    let text: String = (0..1_000).map(|n| format!("Sentence number {n} is on a line.\n")).collect();
    let model = ScriptedModel::new();
    let runtime =
        with(&model).agent(Compressor::new().model("default").goal("Find 777.").keep(0.1)).in_memory().unwrap();
    let output: String = runtime.run_once("compressor", &text).await.unwrap().content.decode().unwrap();

    assert_eq!((0..model.calls()).map(|index| told(&model, index)).collect::<String>(), text);
    assert!(model.calls() == 3 && last_texts(&model)[0].ends_with("Find 777."));
    assert!(output.contains("number 777") && output.chars().count() <= text.len() / 10);
}
