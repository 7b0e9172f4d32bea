//! How errors convert, and what bad input is told.

use std::error::Error as _;
use std::io;

use hermes::BoxError;

use super::support::*;

#[message]
struct Topic {
    query: String,
}

#[derive(Clone, Default)]
struct Researcher(Counter);

#[agent(name = "researcher")]
impl Researcher {
    async fn process(&self, topic: Topic) -> anyhow::Result<usize> {
        self.0.next();
        match topic.query.as_str() {
            "" => Err(anyhow::Error::new(Error::permanent("empty")).context("researching")),
            query => Ok(query.len()),
        }
    }
}

#[test]
fn other_errors_convert_with_a_kind_and_a_source() {
    let io = |kind| Error::from(io::Error::from(kind));
    assert_eq!(io(io::ErrorKind::ConnectionRefused).kind(), ErrorKind::Unreachable);
    assert_eq!(io(io::ErrorKind::BrokenPipe).kind(), ErrorKind::ConnectionLost);
    assert_eq!(io(io::ErrorKind::NotFound).kind(), ErrorKind::Failed);
    assert!(io(io::ErrorKind::NotFound).source().unwrap().is::<io::Error>());
    assert_eq!(Error::from(serde_json::from_str::<u8>("true").unwrap_err()).kind(), ErrorKind::BadInput);
    assert_eq!(Error::from(anyhow::anyhow!("inner").context("outer")).message(), "outer: inner");
    assert_eq!(Error::from(BoxError::from("text")).message(), "text");
}

#[test]
fn a_hermes_error_inside_another_keeps_its_kind() {
    let ours = || Error::transient("busy");
    let wrapped = [
        Error::from(BoxError::from(ours())),
        Error::from(io::Error::other(ours())),
        Error::from(anyhow::Error::new(ours()).context("fetching")),
        Error::from_any(anyhow::Error::new(ours())),
    ];
    for error in wrapped {
        assert!(error.kind() == ErrorKind::Transient && error.message().ends_with("busy"), "{error:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_names_its_run_and_recipient_and_reads_the_same_from_the_store() {
    for backend in backends() {
        let runtime = backend.open(Runtime::builder().agent(Researcher::default())).await;
        let error = runtime.run_once(Researcher::PROCESS, Topic { query: String::new() }).id("7").await.err().unwrap();
        assert_eq!(format!("{error:?}"), "`researcher`: researching: empty [Permanent, run 7]");
        assert_eq!(format!("{:?}", runtime.wait("7").await.unwrap_err()), format!("{error:?}"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_recipient_names_the_nearest_one() {
    let front = relay("front", ["reseacher"]);
    let runtime = Runtime::builder().agent(Researcher::default()).agent(front.clone()).in_memory().unwrap();
    for to in ["reseacher", "front"] {
        assert_error(runtime.run_once(to, ()).await, ErrorKind::UnknownRecipient, &["`reseacher`", "`researcher"]);
    }
    assert_eq!(front.calls(), 1);
}

#[tokio::test(start_paused = true)]
async fn content_of_the_wrong_shape_names_the_field_and_is_not_retried() {
    let front = code("front", async |input, ctx| Ok(json!(ctx.call::<Topic, _>("echo", input).await?.query)));
    let builder = Runtime::builder().agent(Researcher::default()).agent(front).agent(ScriptedAgent::new("echo"));
    let (runtime, began) = (builder.in_memory().unwrap(), Instant::now());
    for (to, input) in
        [("researcher", json!({ "query": 7 })), ("researcher", json!({})), ("front", json!({ "query": 7 }))]
    {
        assert_error(runtime.run_once(to, input).await, ErrorKind::BadInput, &["query"]);
    }
    assert_took(began, 0);
}

#[test]
fn mistakes_in_registration_fail_when_the_runtime_is_built() {
    use hermes::flow::Step;

    let base = || Runtime::builder().agent(Researcher::default());
    let circle =
        Flow::new("circle").step(Step::new("a", "researcher").next("b")).step(Step::new("b", "researcher").next("a"));
    let mistakes = [
        (base().tool(ScriptedTool::new("researcher")), "twice"),
        (base().flow(Flow::new("researcher").then("researcher")), "twice"),
        (base().agent(ScriptedAgent::new("caller")), "caller"),
        (base().agent(ScriptedAgent::new("two words")), "spaces"),
        (base().flow(circle), "cycle"),
        (base().flow(Flow::new("misfit").then("researcher").then(Step::new("again", "researcher"))), "again"),
        (base().agent(ScriptedAgent::with_card(AgentCard::new("clerk").tool("absent"))), "absent"),
        (base().policy("reseacher", Policy::new()), "`researcher`"),
        (base().policy("researcher", Policy::new().concurrency(0)), "concurrency"),
        (base().max_runs(0), "max_runs"),
    ];
    for (builder, cause) in mistakes {
        assert_error(builder.in_memory(), ErrorKind::Config, &[cause]);
    }
}

#[tokio::test]
async fn opening_with_a_mistake_makes_no_file_and_a_foreign_file_is_left_untouched() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("notes.db");
    assert_error(Runtime::builder().max_runs(0).open(path.to_str().unwrap()).await, ErrorKind::Config, &[]);
    assert!(!path.exists());

    std::fs::write(&path, "my notes").unwrap();
    assert!(Runtime::builder().open(path.to_str().unwrap()).await.unwrap_err().to_string().contains("notes.db"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "my notes");
}

#[tokio::test(start_paused = true)]
async fn an_agent_may_call_only_the_tools_on_its_card() {
    let clerk = code("clerk", async |to, ctx| ctx.call(to.as_str().unwrap(), json!({})).await);
    let pay = ScriptedTool::new("pay");
    let builder = Runtime::builder().agent(clerk.with(|_| AgentCard::new("clerk").tool("files.*")));
    let runtime = builder.tool(pay.clone()).tool(ScriptedTool::new("files.read")).in_memory().unwrap();
    runtime.run_once("clerk", "files.read").await.unwrap();
    assert_error(runtime.run_once("clerk", "pay").await, ErrorKind::Refused, &["`clerk`", "`pay`", "tools("]);
    assert_eq!(pay.calls(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_lists_its_senders_refuses_all_others() {
    let vault = ScriptedAgent::with_card(AgentCard::new("vault").sender("clerk"));
    let builder = Runtime::builder().agent(vault).agent(relay("clerk", ["vault"])).agent(relay("guest", ["vault"]));
    let runtime = builder.in_memory().unwrap();
    runtime.run_once("clerk", ()).await.unwrap();
    for to in ["guest", "vault"] {
        assert_error(runtime.run_once(to, ()).await, ErrorKind::Refused, &["only `clerk`"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_run_is_not_found_and_a_bad_id_is_refused() {
    for backend in backends() {
        let runtime = backend.open(Runtime::builder().agent(ScriptedAgent::new("echo"))).await;
        for result in [
            runtime.status("lost").await.map(drop),
            runtime.wait("lost").await.map(drop),
            runtime.resume("lost").await.map(drop),
            runtime.trace("lost").await.map(drop),
            runtime.events("lost").next().await.unwrap().map(drop),
            runtime.cancel("lost").await,
            runtime.resolve("lost#1", Answer::Repeat).await,
        ] {
            assert_error(result, ErrorKind::NotFound, &["lost"]);
        }
        for id in [String::new(), "x".repeat(10_000)] {
            assert_error(runtime.run_once("echo", ()).id(id).await, ErrorKind::BadInput, &["bytes"]);
        }
    }
}
