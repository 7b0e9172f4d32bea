//! A run as a file, and that file as a test.

use hermes::DifferenceKind::Input;
use hermes::testing::{Recording, ScriptedModel};

use super::shop::*;
use crate::runtime::support::*;

async fn exported() -> String {
    let runtime = Shop::new().with(buyer(0)).in_memory().unwrap();
    run(&runtime, "buyer").await;
    runtime.export("run").await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn an_export_is_json_lines_with_a_versioned_header() {
    let lines: Vec<Value> = exported().await.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let header = ["format", "version", "request_id", "events"].map(|key| lines[0][key].clone());
    assert_eq!(header, [json!("hermes-run"), json!(1), json!("run"), json!(lines.len() - 1)]);
    assert_eq!(lines[1]["content"], json!({ "item": "茶" }));
}

#[tokio::test(start_paused = true)]
async fn a_recording_needs_no_tools_or_models_and_calls_none_that_it_has() {
    let (recording, shop) = (Recording::parse(&exported().await).unwrap(), Shop::new());

    recording.replay(Runtime::builder().agent(buyer(0))).await.unwrap().assert_same();
    let changed = recording.replay(shop.with(buyer(2))).await.unwrap();

    assert_differs(&changed, ("buyer > pay", Input, "lines[0].amount"), [Some(json!(10)), Some(json!(12))]);
    assert_eq!(changed.result.unwrap_err().to_string(), "`pay`: the recording has no result for this call");
    assert_eq!(shop.calls(), [0, 0, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_models_loop_is_replayed_from_a_recording_even_if_a_bare_runtime_exported_it() {
    let (store, model) = (MemoryStore::new(), ScriptedModel::new().call("pay", json!({ "n": 1 })).reply("done"));
    let code = || Runtime::builder().agent(AgentSpec::new("clerk").tool("pay")).flow(Flow::new("f").then("clerk"));
    let runtime = code().model("default", model).tool(ScriptedTool::new("pay")).store(store.clone()).await.unwrap();
    runtime.run_once("f", "pay it").id("run").await.unwrap();

    for exporter in [runtime, Runtime::builder().store(store).await.unwrap()] {
        let recording = Recording::parse(&exporter.export("run").await.unwrap()).unwrap();
        let replayed = recording.replay(code()).await.unwrap();
        replayed.assert_same();
        assert_eq!(replayed.trace.calls_to("pay").count(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_recording_loads_as_windows_saves_it() {
    let (text, folder) = (exported().await, tempfile::tempdir().unwrap());
    let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.trim_end().into(), windows.into_bytes(), wide] {
        std::fs::write(folder.path().join("run.jsonl"), bytes).unwrap();
        let recording = Recording::load(folder.path().join("run.jsonl")).unwrap();
        recording.replay(Runtime::builder().agent(buyer(0))).await.unwrap().assert_same();
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_line_is_named() {
    let text = exported().await;
    let edited = |edit: fn(&mut Vec<String>)| {
        let mut lines = text.lines().map(String::from).collect();
        edit(&mut lines);
        Recording::parse(&lines.join("\n")).unwrap_err().to_string()
    };
    let cases = [
        (edited(Vec::clear), "line 1: it is not the header of a run"),
        (
            edited(|lines| lines[0] = lines[0].replace("\"version\":1", "\"version\":2")),
            "line 1: the file has version 2",
        ),
        (edited(|lines| lines[3] = "<<<<<<< HEAD".into()), "line 4: expected value at column 1"),
        (edited(|lines| _ = lines.remove(3)), "line 4: it is event 3, where 2 is due"),
        (edited(|lines| lines[3] = lines[3].replace("\"call\":0", "\"call\":9")), "line 4: it refers to a call"),
        (edited(|lines| lines.truncate(4)), "line 1: it promises"),
    ];
    cases.iter().for_each(|(error, expected)| assert!(error.starts_with(expected), "{error}"));
    assert!(Recording::load("absent.jsonl").unwrap_err().to_string().starts_with("absent.jsonl: "));
}
