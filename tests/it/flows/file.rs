//! Reading and writing flow files.

use hermes::flow::{OnFailure, Step};
use hermes::prelude::*;

use super::support::*;

const PLAIN: &str = r#"flow:
  id: f
  name: 每日报告
  version: 1.10
  steps:
    - id: 抓取
      agent: echo
      timeout: 5s
      inputs: { country: no, mode: off, zip: 007, limit: 50, q: "{{ input.q }}" }
    - id: second
      agent: echo
      timeout: 5s
      when: 抓取.output.limit > 1
      inputs:
        text: |
          one {{ 抓取.output.q }}
          two
  output: { first: "{{ 抓取.output }}", second: "{{ second.output.text }}" }
"#;

async fn result(text: &str) -> Value {
    run(Flow::from_yaml(text).unwrap(), &[], json!({ "q": "茶" })).await.unwrap()
}

#[tokio::test]
async fn words_such_as_no_and_off_stay_text() {
    let first = json!({ "country": "no", "mode": "off", "zip": "007", "limit": 50, "q": "茶" });

    assert_eq!(result(PLAIN).await, json!({ "first": first, "second": "one 茶\ntwo\n" }));
}

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved() {
    let anchored = PLAIN.replace("agent: echo\n      timeout: 5s", "<<: *usual");
    for variant in [
        PLAIN.replace('\n', "\r\n"),
        format!("\u{feff}{PLAIN}"),
        format!("# 注释\n---\n{}...\n", PLAIN.replace("5s", "5s  # enough")),
        PLAIN.replace("flow:", "pipeline:"),
        format!("x-usual: &usual {{ agent: echo, timeout: 5s }}\n{anchored}"),
        Flow::from_yaml(PLAIN).unwrap().to_yaml().unwrap(),
    ] {
        assert_eq!(result(&variant).await, result(PLAIN).await, "{variant}");
        assert_eq!(
            Flow::from_yaml(&variant).unwrap().to_yaml().unwrap(),
            Flow::from_yaml(PLAIN).unwrap().to_yaml().unwrap()
        );
    }
}

#[test]
fn a_position_is_the_same_with_crlf_and_a_byte_order_mark() {
    let runtime = builder(&[]).in_memory().unwrap();
    let broken = PLAIN.replace("抓取.output.limit", "抓取.outptu.limit");
    for text in [broken.clone(), format!("\u{feff}{}", broken.replace('\n', "\r\n"))] {
        let [finding] = &*Flow::check_yaml("f.yaml", &text, runtime.directory()) else { panic!("one finding") };
        let position = finding.position.as_ref().unwrap();
        assert_eq!((finding.step.as_deref(), position.line, position.column), (Some("second"), 13, 16));
    }
}

#[test]
fn the_builder_and_the_file_give_the_same_flow() {
    let in_code = Flow::new("f")
        .then(Step::new("a", "crawler.fetch").input(json!({ "n": 1 })).retry(RetryPolicy::retries(2).delay(SECOND)))
        .then(Step::new("b", "parser").for_each("a.output.urls").concurrency(5).on_error(OnFailure::Continue))
        .then(Step::approval("ok").inputs_from("b.output").timeout(60 * SECOND).on_reject(OnFailure::Continue))
        .then(Step::wait_for("paid", "payment").priority(2));
    let in_file = yaml(&[
        "id: a, call: crawler, action: fetch, inputs: { n: 1 }, retry: { max_retries: 2, delay: 1s }",
        "id: b, call: parser, depends_on: a, for_each: '{{ a.output.urls }}', concurrency: 5, on_error: continue",
        "id: ok, call: human_approver, depends_on: b, inputs_from: b.output, timeout: 1m, on_reject: continue",
        "id: paid, wait_for: payment, depends_on: [ok], priority: 2",
    ]);

    assert_eq!(in_code.to_yaml().unwrap(), in_file.to_yaml().unwrap());
}

#[tokio::test]
async fn a_saved_flow_keeps_its_data_as_data() {
    for data in [json!("{{ input }}"), json!({ "$closure": "echo.output" }), json!(["no", "007", "1e3", "~", "", null])]
    {
        let saved = Flow::new("f").then(Step::from("echo").input(&data)).to_yaml().unwrap();
        assert_eq!(result(&saved).await, data, "{saved}");
    }
}

#[test]
fn a_flow_with_a_closure_is_not_saved() {
    let flow = Flow::new("f").then(Step::from("echo").when("input", |go: bool| go));

    assert_says(flow.to_yaml().unwrap_err(), "`echo.when` is a closure");
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let level = |n: usize| format!("x-{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    for (text, expected) in [
        (format!("# {}", "x".repeat(4 << 20)), "larger than the limit of 4 MiB"),
        ("[".repeat(100_000), "over a limit"),
        ("- ".repeat(100_000), "over a limit"),
        (format!("x-0: &a0 tea\n{}", (1..12).map(level).collect::<String>()), "over a limit"),
        (format!("x-0: &a0 {}\n{}", "x".repeat(1 << 20), (1..3).map(level).collect::<String>()), "over a limit"),
    ] {
        let error = Flow::from_yaml(&text).unwrap_err();
        assert_says(&error, expected);
        assert!(error.to_string().len() < 2000, "{error}");
    }
}

#[test]
fn a_flood_of_problems_is_cut_short() {
    let flow = (0..5000).fold(Flow::new("f"), |flow, n| flow.then(Step::from("echo").input_at(&format!("gone{n}"))));
    let findings = flow.check(builder(&[]).in_memory().unwrap().directory());

    assert_eq!((findings.len(), &*findings[100].message), (101, "4900 more problems are not shown"));
}

#[test]
fn an_error_names_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("daily.yaml");
    assert_says(Flow::from_file(&path).unwrap_err(), "daily.yaml`: No such file");

    std::fs::write(&path, b"\xff\xfef\0").unwrap();
    assert_says(Flow::from_file(&path).unwrap_err(), "save it as UTF-8");

    std::fs::write(&path, PLAIN.replace("when:", "wehn:")).unwrap();
    assert_says(Flow::from_file(&path).unwrap_err(), "daily.yaml:13:7");
}

#[test]
fn the_published_schema_has_the_keys_that_are_read() {
    let schema: Value = serde_json::from_str(include_str!("../../../docs/flow.schema.json")).unwrap();
    let runtime = builder(&[]).in_memory().unwrap();
    for (level, text) in [
        ("flow", "flow: { zzzzzz: 1, id: f, steps: [{ id: a, agent: echo }] }"),
        ("step", "flow: { id: f, steps: [{ id: a, agent: echo, zzzzzz: 1 }] }"),
        ("retry", "flow: { id: f, steps: [{ id: a, agent: echo, retry: { zzzzzz: 1 } }] }"),
    ] {
        let help = Flow::check_yaml("f.yaml", text, runtime.directory()).remove(0).help.unwrap();
        let mut read: Vec<_> = help.split_once("the keys are").unwrap().1.split('`').skip(1).step_by(2).collect();
        let mut published: Vec<_> = schema["$defs"][level]["properties"].as_object().unwrap().keys().collect();
        read.sort();
        published.sort();
        assert_eq!(published, read);
    }
}
