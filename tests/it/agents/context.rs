//! A conversation stays within its window, and nothing that is hidden from the model is lost.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::support::*;

/// A different text of `chars` characters for each `n`, with a figure in its middle.
fn page(n: u64, chars: usize) -> String {
    let filler = |line| format!("Line {line} tells of leaves, water and the pot. ");
    let mut text: String = (0..chars / 40).map(filler).collect();
    text.insert_str(text.len() / 2, &format!(". The price of lot {n} is {} crowns. ", 7 * n + 3));
    text.chars().take(chars).collect()
}

fn pages(chars: usize) -> ScriptedTool {
    look().reply_with(move |input| Ok(json!(page(input["n"].as_u64().unwrap(), chars))))
}

fn largest_request(model: &ScriptedModel) -> u64 {
    model
        .requests()
        .iter()
        .inspect(|request| assert_valid(&request.messages))
        .map(ChatRequest::estimated_tokens)
        .max()
        .unwrap()
}

#[tokio::test(start_paused = true)]
async fn fifty_results_of_3000_characters_fit_a_window_of_8000_tokens() {
    let (model, tool) = (restless(50), pages(3_000));
    let runtime =
        with(&model).agent(helper().max_steps(60).context_window(8_000)).tool(tool.clone()).in_memory().unwrap();
    let reply = runtime.run_once("helper", "Find the price of each lot.").await.unwrap();

    println!("the largest request has {} tokens", largest_request(&model));
    assert_eq!((tool.calls(), reply.metadata.get("cut_short")), (50, None));
    assert!(largest_request(&model) <= 6_000, "a quarter is left for the reply");
    let last = last_texts(&model);
    assert!(last[1].starts_with("Find the price of each lot.") && last[1].contains("Result 1 of look"), "{}", last[1]);
    assert_eq!(last.last(), Some(&page(49, 3_000)));
    assert!(
        last.iter().any(|text| text.contains("The price of lot 40 is 283 crowns") && text.len() < 300),
        "{last:#?}"
    );
    let trace = runtime.trace(&reply.request_id).await.unwrap();
    assert_eq!(trace.calls_to("look").next().unwrap().output.clone().unwrap(), page(0, 3_000));
}

#[tokio::test(start_paused = true)]
async fn a_document_shrinks_to_500_characters_and_other_results_to_200() {
    let model = restless(6);
    let tool = look().reply_with(|input| match input["n"].as_u64().unwrap() {
        0 => Ok(json!(page(0, 4_000).replace(". ", ".\n"))),
        n => Ok(json!(page(n, 4_000))),
    });
    run(with(&model).agent(helper().context_window(8_000)).tool(tool)).await.unwrap();

    let summary_chars = |index: usize| last_texts(&model)[index].split_once("\n[Shortened").unwrap().0.chars().count();
    assert!((300..=500).contains(&summary_chars(3)) && (100..=200).contains(&summary_chars(5)));
}

#[tokio::test(start_paused = true)]
async fn a_long_result_is_cut_and_can_be_paged_and_searched() {
    let whole = format!("{}The Key is 42.{}", "茶".repeat(5_000), "茶".repeat(4_000));
    let readings = [
        json!({ "offset": 4096 }),
        json!({ "offset": 7992 }),
        json!({ "search": "the key" }),
        json!({ "offset": 99_999 }),
    ];
    let readings = readings.map(|mut arguments| {
        arguments["result"] = json!(1);
        ("read_result", arguments)
    });
    let model = ScriptedModel::new().call("look", json!({})).call_all(readings).reply("42");
    run(with(&model).agent(helper()).tool(look().reply(json!(whole)))).await.unwrap();

    let offered: Vec<_> = model.requests().iter().map(|request| request.tools.len()).collect();
    assert_eq!(offered, [1, 2, 2]);
    let texts = last_texts(&model);
    let start = |index: usize| texts[index].split('\n').next().unwrap();
    assert_eq!(start(3), "茶".repeat(4_096));
    assert!(texts[3].contains("result 1 with offset 4096") && texts[5].contains("offset 7992"));
    assert_eq!([start(3), start(5), start(6)].concat(), whole);
    assert!(texts[7].starts_with("At offset 4946: ") && texts[7].contains("The Key is 42."), "{}", texts[7]);
    assert!(texts[8].contains("No more"));
}

#[tokio::test(start_paused = true)]
async fn a_context_length_error_compacts_and_asks_again() {
    let (steps, refused) = (Counter::default(), Counter::default());
    let count = refused.clone();
    let model = ScriptedModel::new().respond_with(move |request| match request.estimated_tokens() {
        4_000.. => Err(Error::new(ErrorKind::ContextLength, format!("too long ({})", count.next()))),
        _ if steps.get() == 20 => says("done"),
        _ => calls("look", json!({ "n": steps.next() })),
    });
    let reply = run(with(&model).agent(helper().max_steps(22)).tool(pages(3_000))).await.unwrap();

    assert_eq!((&reply.content, reply.metadata.get("cut_short")), (&json!("done").into(), None));
    assert_eq!(refused.get(), 1, "the smaller window is remembered");
}

#[tokio::test(start_paused = true)]
async fn a_goal_that_can_never_fit_fails_with_the_providers_error() {
    let model = ScriptedModel::new().fail(Error::new(ErrorKind::ContextLength, "too long"));
    assert_error(run(with(&model).agent(helper())).await, ErrorKind::ContextLength, &["too long"]);
    assert_eq!(model.calls(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

    #[test]
    fn calls_and_results_stay_together_and_within_any_window(
        window in 3_000..9_000u32,
        turns in prop::collection::vec(prop::collection::vec((1..5usize, 0..6_000u64), 0..7), 1..7),
    ) {
        let mut model = ScriptedModel::new();
        for (turn, steps) in turns.iter().enumerate() {
            for (step, &(width, chars)) in steps.iter().enumerate() {
                model = model.call_all((0..width).map(|n| ("look", json!({ "at": [turn, step, n], "chars": chars }))));
            }
            model = model.reply("done");
        }
        let tool = look().reply_with(|input| Ok(json!(page(1, input["chars"].as_u64().unwrap() as usize))));
        let executor = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        executor.block_on(async {
            let runtime = with(&model).agent(helper().context_window(window)).tool(tool).in_memory().unwrap();
            for turn in 0..turns.len() {
                runtime.run_once("helper", format!("Goal {turn}.")).session("s").await.unwrap();
                assert!(last_texts(&model).concat().contains(&format!("Goal {turn}.")));
            }
        });
        prop_assert!(largest_request(&model) <= u64::from(window - window / 4));
    }
}
