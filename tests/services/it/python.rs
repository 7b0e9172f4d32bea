//! Python on the other side. `tests/clients/run` installs what these need, and runs them.

use std::process::Stdio;

use hermes::prelude::*;
use hermes::testing::ScriptedAgent;
use hermes::transport::{GrpcAgent, HttpAgent};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::support::*;
use super::workers::{Space, query, redis_url};

fn python(script: &str) -> Command {
    let mut command =
        Command::new(std::env::var("HERMES_TEST_PYTHON").expect("tests/clients/run sets HERMES_TEST_PYTHON"));
    command.arg(script).current_dir(env!("CARGO_MANIFEST_DIR")).kill_on_drop(true);
    command
}

/// Starts a server, and gives the address that it prints.
async fn server(script: &str) -> (Child, String) {
    let mut child = python(script).stdout(Stdio::piped()).spawn().unwrap();
    let address = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    (child, address)
}

#[tokio::test]
#[ignore = "needs Python"]
async fn a_plain_http_server_is_an_agent() {
    let (_server, address) = server("../clients/http_agent.py").await;
    let caller = runtime_of(HttpAgent::new("shout", &format!("http://{address}/")).unwrap());
    for _ in 0..20 {
        assert_eq!(caller.run_once("shout", json!("tea 茶")).await.unwrap().content, json!("TEA 茶"));
    }
}

#[tokio::test]
#[ignore = "needs Python"]
async fn hermes_calls_grpcio() {
    let (_server, address) = server("../clients/grpc_agent.py").await;
    let stranger = GrpcAgent::new("far", &address).unwrap();
    assert_eq!(runtime_of(stranger.clone()).run_once("far", json!(1)).await.unwrap_err().kind(), ErrorKind::Refused);
    let agent = stranger.token(TOKEN).unwrap().fetch_card().await.unwrap();
    assert_eq!(agent.card().description, "Says what it was sent.");

    let caller = runtime_of(agent);
    let reply = caller.run_once("far.show", json!(["茶", u64::MAX])).id("m-1").priority(3).await.unwrap();
    let expected = json!({
        "ids": ["m-1", "m-1", "m-1", ""], "from": "caller", "to": "far.show", "type": "task.request",
        "content": ["茶", u64::MAX], "priority": 3, "dated": true, "traced": true,
    });
    assert_eq!((reply.content, reply.metadata.input_tokens()), (expected.into(), Some(7)));

    let error = caller.run_once("far.busy", json!(1)).id("m-2").await.unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::RateLimited, "later"));
    assert_eq!(caller.trace("m-2").await.unwrap().calls()[0].attempts, 4);
    assert!(caller.run_once("far.crash", json!(1)).await.unwrap_err().is_in_doubt());
}

#[tokio::test]
#[ignore = "needs Python"]
async fn grpcio_calls_hermes() {
    let (echo, stuck) = (ScriptedAgent::new("served.echo"), ScriptedAgent::new("served.stuck").hang());
    let fussy = ScriptedAgent::new("served.fussy").fail(Error::permanent("no"));
    let runtime = Runtime::builder().agent(echo.clone()).agent(stuck).agent(fussy).in_memory().unwrap();
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let tls = hermes::serve::Tls::from_pem(own.cert.pem(), own.signing_key.serialize_pem()).unwrap();
    let (listener, address) = bind().await;
    tokio::spawn(hermes::serve::listen_tls(
        listener,
        tls,
        expose(&runtime, "served.*").grpc_router(),
        std::future::pending(),
    ));

    let mut client = python("../clients/grpc_caller.py");
    assert!(client.arg(address.to_string()).env("AUTHORITY", own.cert.pem()).status().await.unwrap().success());

    assert_eq!((echo.calls(), echo.requests()[0].metadata.priority()), (1, 3));
    assert_eq!(runtime.wait("remote:late").await.unwrap_err().kind(), ErrorKind::Timeout);
}

#[tokio::test]
#[ignore = "needs Python and Redis"]
async fn the_python_worker_serves_hermes() {
    let space = Space::new().await;
    let early = space.caller("word_count").start("word_count", json!({ "text": "before any worker" })).await.unwrap();
    let mut worker = python("../../examples/redis_worker/worker.py");
    let _worker = worker.env("REDIS_URL", redis_url()).env("NAMESPACE", &space.name).spawn().unwrap();
    assert_eq!(early.wait().await.unwrap().content, json!({ "words": 3 }));

    let caller = || Runtime::builder().fallback(space.redis.workers()).in_memory().unwrap();
    let count = |text| caller().run_once("word_count", json!({ "text": text })).id("once").tenant("a:b").priority(1);
    assert_eq!(count("green 茶").await.unwrap().content, json!({ "words": 2 }));
    assert_eq!(count("this worker does not compare input").await.unwrap().content, json!({ "words": 2 }));
    assert_eq!(caller().run_once("word_count", json!({})).await.unwrap_err().kind(), ErrorKind::Permanent);

    query::<()>(redis::cmd("XADD").arg((space.key("requests:word_count:low"), "*", "envelope", "{"))).await;
    space.until(|status| (status.workers, status.backlog, status.running, status.dead) == (1, 0, 0, 1)).await;
    assert!(space.redis.agent("word_count").fetch_card().await.unwrap().card().input_schema.is_some());
}
