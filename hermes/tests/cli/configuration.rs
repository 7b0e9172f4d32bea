use serde_json::{Value, json};

use crate::support::{Ended, Project, Server};

const COMPLETION: &str =
    r#"{"choices": [{"message": {"role": "assistant", "content": "hi"}, "finish_reason": "stop"}]}"#;

fn with_model(model: &str) -> Project {
    Project::new().with("hermes.yaml", format!("models:\n  default: {{ {model} }}\n"))
}

#[test]
fn every_problem_is_shown_with_its_file_line_and_fix() {
    let config = "persistance: {}
models:
  default: { provider: echo, concurrency: many }
agents:
  analyst: { role_description: Compare., model: defualt }
routing:
  agent_map:
    assessor: { type: http }
expose: [greter]
";
    let project =
        Project::new().with("hermes.yaml", config).with("agents/odd.yaml", "role_description: Hi.\nmax_stepz: 3\n");

    project.run(&["check"]).refused(&[
        "hermes.yaml:1:1",
        "did you mean `persistence`?",
        "hermes.yaml:3:43",
        "`many` is not a count",
        "hermes.yaml:5:",
        "did you mean `default`?",
        "hermes.yaml:8:5",
        "`endpoint` is missing",
        "did you mean `greeter`?",
        "agents/odd.yaml:2:1",
        "did you mean `max_steps`?",
    ]);
}

#[test]
fn a_flow_is_checked_against_the_projects_recipients() {
    let project = Project::new().with("other.yaml", "flow:\n  id: other\n  steps:\n    - { id: a, agent: greter }\n");

    project.run(&["check"]).expect(0);
    project.run(&["check", "other.yaml"]).refused(&["other.yaml:4:", "`greeter`"]);
    project.run(&["run", "other.yaml"]).refused(&["other.yaml:4:"]);
    assert!(!project.path("hermes.db").exists());
}

#[test]
fn a_variable_is_text_and_the_environment_wins_over_the_file() {
    let server = Server::replying(Some(COMPLETION));
    let model = r#"base_url: "${URL}", api_key: "${KEY}", model: "${MODEL}-${SIZE:-small}-$${KEPT}", max_output_tokens: "${CAP}""#;
    let project = with_model(model).with(".env", format!("\u{feff}URL={}\r\nKEY=from-file\r\nCAP=77\r\n", server.url));

    Ended::of(project.command(&["run", "hello"]).env("KEY", "from-env").env("MODEL", "a\", b: ${KEY} }")).expect(0);

    let request = server.next();
    let body: Value = serde_json::from_slice(&request.body).unwrap();
    assert_eq!(request.headers["authorization"], "Bearer from-env");
    assert_eq!(body["model"], "a\", b: ${KEY} }-small-${KEPT}");
    assert!([&body["max_tokens"], &body["max_completion_tokens"]].contains(&&json!(77)), "{body}");
}

#[test]
fn an_unset_variable_is_named_and_stops_only_what_would_use_it() {
    let project = with_model(r#"base_url: "http://127.0.0.1:1", model: small, api_key: "${MODEL_KEY}""#);

    project.run(&["run", "hello"]).refused(&["`MODEL_KEY` is not set", "hermes.yaml:2:"]);
    assert_eq!(project.json(&["check"], 0)["unset"], json!(["MODEL_KEY"]));
    assert_eq!(project.json(&["runs"], 0), json!([]));
    assert!(project.run(&["agents"]).expect(0).stdout.contains("greeter"));
    assert!(!project.path("hermes.db").exists());
}

#[test]
fn no_error_shows_a_secret() {
    let mistakes = [
        "model: m, api_kye: hunter2",
        "model: m, api_key: hunter2, concurrency: x",
        "model: m, api_key: [hunter2]",
        "model: m, api_key: \"hunter2",
        "model: m, api_key: \"${UNSET:-hunter2}\", oops: 1",
        "model: m, base_url: \"htp://me:hunter2@127.0.0.1\"",
        "model: m, concurrency: \"${KEY}\"",
        "provider: \"${KEY}\"",
        "provider: echo, fallback: \"${KEY}\"",
        "model: m, oops: 1 } # was hunter2 {",
    ];
    let projects = mistakes.map(with_model).into_iter().chain([
        Project::new().with(".env", "A=1\nKEY='hunter2\n"),
        Project::new().with("hermes.yaml", "persistence: { dsn: \"oracle://me:hunter2@127.0.0.1/db\" }"),
    ]);
    for project in projects {
        let ended = Ended::of(project.command(&["check", "--json"]).env("KEY", "hunter2")).expect(2);
        assert!(!(ended.stdout + &ended.stderr).contains("hunter2"), "{}", ended.stderr);
    }
}

#[test]
fn a_bad_line_of_the_variables_file_is_named() {
    Project::new().with(".env", "A=1\nB two\n").run(&["check"]).refused(&[".env:2", "NAME=value"]);
}

#[test]
fn paths_are_relative_to_the_configuration() {
    let project = Project::empty();
    project.run(&["init", "inner"]).expect(0);

    project.run(&["run", "hello", "--config", "inner/hermes.yaml"]).expect(0);

    assert!(project.path("inner/hermes.db").exists());
    assert_eq!(project.json(&["runs", "--store", "sqlite://inner/hermes.db"], 0)[0]["recipient"], "hello");
}

#[test]
fn a_name_can_be_taken_only_once() {
    let project = Project::new().configured("agents:\n  greeter: { role_description: Hi. }\n");
    project.run(&["check"]).refused(&["`greeter` is taken", "agents/greeter.yaml"]);

    let project = Project::new().with("flows/copy.yaml", crate::support::REVIEW);
    project.run(&["check"]).refused(&["flows/copy.yaml", "flows/review.yaml"]);
}

#[test]
fn a_syntax_error_is_shown_on_its_line_whatever_the_file_is_called() {
    let project =
        Project::new().with("other.yaml", "# 茶\nmodels:\n  default: { api_key: hunter2, model: ${MODEL} }\n");

    let ended = project.run(&["check", "other.yaml"]).refused(&["other.yaml:3:", "quotes"]);

    assert!(!ended.stderr.contains("hunter2"), "{}", ended.stderr);
}

#[test]
fn an_agent_that_cannot_work_is_refused_with_its_place() {
    let project =
        Project::new().with("hermes.yaml", "models: { default: { provider: echo } }\nagents:\n  a: { max_steps: 0 }");
    project.run(&["check"]).refused(&["`max_steps`", "hermes.yaml:3"]);

    Project::new().with("agents/blank.yaml", "").run(&["check"]).refused(&["`blank` is empty", "agents/blank.yaml"]);
}
