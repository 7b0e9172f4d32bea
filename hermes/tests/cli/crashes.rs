use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Project, Running, Server};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/python_agents");

#[test]
#[ignore = "needs python3"]
fn three_python_agents_wait_for_approval_survive_a_kill_and_finish() {
    let mut python = Command::new("python3");
    python.arg(format!("{EXAMPLE}/agents.py")).env("AGENTS_PORT", "0").env("SECONDS_TO_ASSESS", "1");
    let mut agents = Running::start(&mut python);
    let port = agents.line().replace("listening on port ", "");
    let copy = |project: Project, file: &str| project.with(file, std::fs::read(format!("{EXAMPLE}/{file}")).unwrap());
    let project = ["hermes.yaml", "flows/refunds.yaml"].into_iter().fold(Project::empty(), copy);
    let project = project.with(".env", format!("AGENTS_PORT={port}"));

    let run =
        Running::start(&mut project.command(&["run", "refunds", "--id", "a", "--input", r#"{"queue": "billing"}"#]));
    assert!(agents.line().starts_with("helpdesk") && agents.line().starts_with("assessor"));
    drop(run);
    assert_eq!(project.json(&["resume", "a"], 3)["waits"][0]["content"], json!({ "amount": 200 }));
    project.run(&["approve", "a"]).expect(0);

    assert_eq!(project.json(&["resume", "a"], 0)["output"], json!({ "refunded": 200 }));
    agents.signal("KILL");
    let later = std::iter::repeat_with(|| agents.line()).take_while(|line| !line.is_empty());
    assert_eq!(Vec::from_iter(later.filter(|line| !line.starts_with("assessor"))), [r#"cashier {"amount": 200}"#]);
}

/// A `send` whose agent has the request, and will never answer.
fn stuck(agent: &str, more: &str) -> (Project, Server, Running) {
    let server = Server::replying(None);
    let project = Project::new().configured(&server.as_agent(agent)).configured(more);
    let run = Running::start(project.command(&["send", "remote", "--id", "a", "--json"]).stderr(Stdio::piped()));
    server.next();
    (project, server, run)
}

fn status(run: &mut Running) -> Value {
    serde_json::from_str::<Value>(&run.line()).unwrap()["status"].take()
}

#[test]
fn a_call_that_a_kill_cut_off_waits_to_be_resolved() {
    let (project, server, run) = stuck("", "");
    drop(run);

    assert_eq!(project.json(&["resume", "a"], 3)["waits"][0]["reason"]["type"], "in_doubt");
    project.run(&["resolve", "a", "--result", "7"]).expect(0);

    assert_eq!(project.json(&["resume", "a"], 0)["output"], 7);
    assert_eq!(server.requests.try_iter().count(), 0);
}

#[test]
fn ctrl_c_cancels_the_run() {
    let (_project, _server, mut run) = stuck("idempotent: true", "");
    run.signal("INT");
    assert_eq!((status(&mut run), run.code()), (json!("CANCELLED"), Some(1)));
}

#[test]
fn sigterm_leaves_the_run_for_another_process() {
    let (_project, _server, mut run) = stuck("idempotent: true", "runtime: { shutdown_grace: 0 }");
    run.signal("TERM");
    assert_eq!((status(&mut run), run.code()), (json!("PENDING"), Some(1)));
}

#[test]
fn a_second_signal_ends_the_process_at_once() {
    let (_project, _server, mut run) = stuck("", "");
    run.signal("INT");
    BufReader::new(run.child.stderr.take().unwrap()).lines().next();

    run.signal("INT");

    assert_eq!(run.code(), Some(130));
}

#[test]
fn a_run_is_cancelled_from_another_process() {
    let (project, _server, mut run) = stuck("idempotent: true", "");
    project.run(&["cancel", "a"]).expect(0);
    assert_eq!((status(&mut run), run.code()), (json!("CANCELLED"), Some(1)));
}

#[test]
fn a_server_takes_over_runs_serves_what_is_exposed_and_stops_on_sigterm() {
    let host = Project::new().configured("expose: [greeter]\nserve: { callers: { shop: { token: shops-token } } }");
    host.run(&["run", "review", "--id", "a", "--input", "1"]).expect(3);
    host.run(&["approve", "a"]).expect(0);
    let mut server = Running::start(&mut host.command(&["serve", "--listen", "127.0.0.1:0", "--json"]));
    let url = serde_json::from_str::<Value>(&server.line()).unwrap()["url"].as_str().unwrap().to_owned();
    let route = |name: &str, token: &str| format!("{{ type: http, endpoint: \"{url}/call/{name}\", token: {token} }}");
    let routes = [route("greeter", "shops-token"), route("greeter", "wrong"), route("hello", "shops-token")];
    let routing =
        format!("routing: {{ agent_map: {{ greeter: {}, wrong: {}, hello: {} }} }}", routes[0], routes[1], routes[2]);
    let guest = Project::empty().with("hermes.yaml", routing);

    assert_eq!(guest.json(&["send", "greeter", "--payload", r#""hi""#], 0)["output"], "hi");
    guest.run(&["send", "wrong"]).expect(1);
    guest.run(&["send", "hello"]).expect(1);
    server.signal("TERM");

    assert_eq!(server.code(), Some(0));
    assert_eq!(host.json(&["runs", "--recipient", "review"], 0)[0]["output"], 1);
}
