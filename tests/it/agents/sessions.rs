//! Conversations over many runs.

use std::collections::HashSet;

use hermes::journal::Store;

use super::support::*;

/// Answers `x` with `re x`.
fn answering() -> ScriptedModel {
    ScriptedModel::new().respond_with(|request| says(format!("re {}", request.messages.last().unwrap().text())))
}

async fn say(runtime: &Runtime, text: &str) -> Result<MessageEnvelope> {
    runtime.run_once("helper", text).session("chat").await
}

async fn history(runtime: &Runtime) -> Vec<String> {
    texts(&runtime.session("chat").history().await.unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_session_survives_a_restart() {
    for backend in durable_backends() {
        let model = answering();
        for text in ["a", "b\0茶", "c"] {
            let runtime = backend.open(with(&model).agent(helper())).await;
            say(&runtime, text).await.unwrap();
            runtime.shutdown().await.unwrap();
        }
        assert_eq!(last_texts(&model), ["You help.", "a", "re a", "b\0茶", "re b\0茶", "c"]);
    }
}

#[tokio::test(start_paused = true)]
async fn sessions_are_apart_by_id_and_tenant_and_can_be_forgotten() {
    for backend in backends() {
        let model = answering();
        let runtime = backend.open(with(&model).agent(helper())).await;
        say(&runtime, "a").await.unwrap();
        runtime.run_once("helper", "b").session("chat").tenant("acme").await.unwrap();
        runtime.run_once("helper", "c").session("other").await.unwrap();
        runtime.run_once("helper", "d").await.unwrap();
        assert!(model.requests().iter().all(|request| request.messages.len() == 2));
        assert_eq!(history(&runtime).await, ["a", "re a"]);

        runtime.session("chat").forget().await.unwrap();
        say(&runtime, "e").await.unwrap();
        assert_eq!(history(&runtime).await, ["e", "re e"]);
        assert_eq!(texts(&runtime.session("chat").tenant("acme").history().await.unwrap()), ["b", "re b"]);
        assert_error(runtime.run_once("helper", "f").session("").await, ErrorKind::BadInput, &["session's id"]);
    }
}

#[tokio::test(start_paused = true)]
async fn turns_sent_at_once_are_taken_in_order_across_runtimes() {
    for backend in durable_backends() {
        let model = answering().takes(secs(20));
        // Time in the queue is not working time, and a queued turn holds no permit.
        let builder = || with(&model).agent(helper().timeout(secs(25)).concurrency(1));
        let runtimes = [backend.open(builder()).await, backend.open(builder()).await];
        let mut turns = Vec::new();
        for (text, runtime) in ["a", "b", "c", "d"].into_iter().zip(runtimes.iter().cycle()) {
            turns.push(runtime.start("helper", text).session("chat").await.unwrap());
            settle().await;
        }
        try_join_all(turns.iter().map(|turn| turn.wait())).await.unwrap();

        assert_eq!(last_texts(&model), ["You help.", "a", "re a", "b", "re b", "c", "re c", "d"]);
    }
}

#[tokio::test(start_paused = true)]
async fn turns_of_one_run_are_taken_in_order_and_hold_the_session_no_longer() {
    let model = answering().takes(secs(1));
    let host = code("host", |_, ctx| async move {
        try_join_all(["a", "b"].map(|text| ctx.call::<(), _>("helper", text))).await?;
        ctx.sleep(secs(3_600)).await.map(|()| Value::Null)
    });
    let runtime = with(&model).agent(helper()).agent(host).in_memory().unwrap();
    let began = Instant::now();
    runtime.start("host", ()).session("chat").await.unwrap();
    settle().await;
    say(&runtime, "c").await.unwrap();

    assert_took(began, 3);
    assert_eq!(last_texts(&model), ["You help.", "a", "re a", "b", "re b", "c"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_turn_blocks_nothing_and_leaves_only_what_its_tools_did() {
    let down = || Error::permanent("down");
    let model = ScriptedModel::new().fail(down()).call("look", json!({ "n": 1 })).fail(down()).reply("ok");
    let runtime = with(&model).agent(helper()).tool(look()).in_memory().unwrap();
    say(&runtime, "a").await.unwrap_err();
    say(&runtime, "b").await.unwrap_err();
    say(&runtime, "c").await.unwrap();

    assert_eq!(last_texts(&model), ["You help.", "b", "", r#"{"n":1}"#, "c"]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_cancelled_during_a_tool_leaves_a_result_for_every_call() {
    for backend in backends() {
        let model = ScriptedModel::new().call_all([("look", json!({})), ("look", json!({ "n": 2 }))]).reply("ok");
        let tool = look().hang().hang().reply(json!("seen"));
        let runtime = backend.open(with(&model).agent(helper()).tool(tool)).await;
        runtime.start("helper", "a").session("chat").id("first").await.unwrap();
        settle().await;
        let second = runtime.start("helper", "b").session("chat").await.unwrap();
        settle().await;
        runtime.cancel("first").await.unwrap();
        second.wait().await.unwrap();

        assert_valid(&model.requests()[1].messages);
        assert!(last_texts(&model)[4].contains("may have taken effect"));

        runtime.resume("first").await.unwrap();
        assert_eq!(history(&runtime).await, ["a", "", "seen", "seen", "ok", "b", "ok"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_turn_cancelled_in_the_queue_goes_to_the_back_when_resumed() {
    let model = answering().takes(secs(5));
    let runtime = with(&model).agent(helper()).in_memory().unwrap();
    for text in ["a", "b"] {
        runtime.start("helper", text).session("chat").id(text).await.unwrap();
        settle().await;
    }
    runtime.cancel("b").await.unwrap();
    say(&runtime, "c").await.unwrap();
    runtime.resume("b").await.unwrap();

    assert_eq!(last_texts(&model), ["You help.", "a", "re a", "c", "re c", "b"]);
}

#[tokio::test(start_paused = true)]
async fn an_agent_beneath_another_takes_no_turn() {
    let model = ScriptedModel::new().call("poet", json!({ "input": "tea" })).reply("An ode.").reply("done");
    let runtime = with(&model).agent(helper().tool("poet")).agent(AgentSpec::new("poet")).in_memory().unwrap();
    say(&runtime, "a").await.unwrap();

    assert_eq!(texts(&model.requests()[1].messages), ["tea"]);
    assert_eq!(history(&runtime).await, ["a", "", "An ode.", "done"]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_waits_out_a_store_that_is_down() {
    let (store, model) = (FaultyStore::new(MemoryStore::new()), answering().takes(secs(1)));
    let runtime = with(&model).agent(helper()).store(store.clone()).await.unwrap();
    for text in ["a", "b"] {
        runtime.start("helper", text).session("chat").id(text).await.unwrap();
        settle().await;
    }
    store.go_down();
    sleep(secs(600)).await;
    store.come_up();
    reach(&runtime, "b", Status::Success).await;

    assert_eq!((history(&runtime).await, model.calls()), (["a", "re a", "b", "re b"].map(String::from).to_vec(), 2));
}

#[tokio::test(start_paused = true)]
async fn a_long_session_keeps_its_first_words_and_reads_only_its_tail() {
    let (store, model) = (MemoryStore::new(), ScriptedModel::new().reply("I see. ".repeat(30)));
    let runtime = with(&model).agent(helper().context_window(3_000)).store(store.clone()).await.unwrap();
    say(&runtime, "Call me Ishmael.").await.unwrap();
    for turn in 1..100 {
        say(&runtime, &format!("This is turn {turn}.")).await.unwrap();
    }
    assert_eq!(history(&runtime).await.len(), 200);
    assert!(model.requests().iter().all(|request| request.estimated_tokens() <= 2_250));
    let beginnings: HashSet<_> = model.requests().iter().map(|request| request.messages[1].text().to_owned()).collect();
    assert!(beginnings.len() < 20, "most requests begin as the one before did, for a provider's cache");

    // With the first half of the list made unreadable, a turn goes on as before.
    let list = r#"session:[null,"chat"]"#;
    let mut items = store.items(list, 0..u64::MAX).await.unwrap();
    items.iter_mut().take(200).for_each(|item| item.content = json!("damaged").into());
    store.forget(list).await.unwrap();
    store.push(list, items).await.unwrap();
    say(&runtime, "Who am I?").await.unwrap();
    assert!(
        last_texts(&model)[1].contains("User: Call me Ishmael.")
            && last_texts(&model).contains(&"This is turn 99.".into())
    );
    assert_error(runtime.session("chat").history().await, ErrorKind::Permanent, &["damaged"]);
}

/// The bytes of a SQLite file after `work`.
async fn stored_bytes(builder: RuntimeBuilder, work: impl AsyncFnOnce(&Runtime)) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.db");
    let runtime = builder.open(path.to_str().unwrap()).await.unwrap();
    work(&runtime).await;
    runtime.shutdown().await.unwrap();
    let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    rusqlite::Connection::open(path).unwrap().query_row(size, [], |row| row.get(0)).unwrap()
}

#[tokio::test(start_paused = true)]
async fn twice_the_turns_store_about_twice_the_bytes() {
    let text = |turn| format!("Turn {turn}. {}", "Green tea steeps for two minutes. ".repeat(15));
    let session = async |turns| {
        let builder = with(&answering()).agent(helper());
        let chat = async |runtime: &Runtime| {
            for turn in 0..turns {
                say(runtime, &text(turn)).await.unwrap();
            }
        };
        stored_bytes(builder, chat).await
    };
    let one_run = async |turns| {
        let tool = look().reply_with(move |input| Ok(json!(text(input["n"].as_u64().unwrap() as usize))));
        let builder = with(&restless(turns)).agent(helper().max_steps(500)).tool(tool);
        stored_bytes(builder, async |runtime| _ = runtime.run_once("helper", "go").await.unwrap()).await
    };
    for (kind, few, many) in
        [("session", session(200).await, session(400).await), ("run", one_run(200).await, one_run(400).await)]
    {
        println!("one {kind}: {few} bytes for 200 turns, {many} for 400, {:.2} times", many / few);
        assert!(many / few <= 2.2);
    }
}
