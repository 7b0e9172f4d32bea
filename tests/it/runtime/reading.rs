//! Events, listings, traces and `tracing` spans.

use std::sync::{Arc, Mutex};

use futures_util::TryStreamExt;
use hermes::journal::{Event, RunSummary};

use super::support::*;

#[tokio::test(start_paused = true)]
async fn events_come_as_they_happen_from_any_point_and_end_with_the_run() {
    for backend in backends() {
        let builder = Runtime::builder().agent(ScriptedAgent::new("slow").takes(secs(2)));
        let runtime = backend.open(builder.agent(relay("front", ["slow", "slow"]))).await;
        let (run, began) = (runtime.start("front", ()).await.unwrap(), Instant::now());

        let timed: Vec<_> = run.events().map(|event| (event.unwrap(), began.elapsed().as_secs())).collect().await;

        let (events, seconds): (Vec<Event>, Vec<u64>) = timed.into_iter().unzip();
        assert_eq!(seconds, [0, 0, 0, 0, 0, 2, 2, 2, 4, 4]);
        assert_eq!(events.last().unwrap().run_status(), Some(Status::Success));
        assert_eq!(journal(&runtime, run.id()).await, events);
        assert_eq!(runtime.events_from(run.id(), 4).try_collect::<Vec<_>>().await.unwrap(), events[4..]);
        assert_eq!(runtime.events_from(run.id(), 99).count().await, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn events_go_on_through_waiting() {
    for backend in backends() {
        let runtime = backend.open(Runtime::builder().tool(ScriptedTool::new("pay").hang())).await;
        let run = runtime.start("pay", json!({})).timeout(secs(1)).retry(RetryPolicy::retries(1).on_timeout());
        let (mut events, mut states) = (run.id("run").await.unwrap().events(), Vec::new());
        while let Some(event) = events.try_next().await.unwrap() {
            if event.run_status() == Some(Status::Waiting) {
                runtime.resolve("run", Answer::result(json!(1))).await.unwrap();
            }
            states.extend(event.run_status().map(Status::as_str));
        }
        assert_eq!(states, ["PENDING", "RUNNING", "RETRY", "WAITING", "RUNNING", "SUCCESS"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_stalls_slows_no_run_and_misses_nothing() {
    let wide = code("wide", async |_, ctx| Ok(json!(ctx.call_each::<(), _, _>("echo", 0..1000).await.len())));
    let runtime =
        Runtime::builder().agent(wide).agent(ScriptedAgent::new("echo").takes(millis(1))).in_memory().unwrap();
    let run = runtime.start("wide", ()).await.unwrap();
    let mut events = run.events();
    events.next().await.unwrap().unwrap();
    run.wait().await.unwrap();
    assert_eq!(events.count().await, 3 * 1001);
}

#[tokio::test(start_paused = true)]
async fn runs_are_listed_newest_first_filtered_and_paged() {
    let ids =
        |runs: Result<Vec<RunSummary>>| runs.unwrap().iter().map(|run| &*run.request_id).collect::<Vec<_>>().join(" ");
    for backend in backends() {
        let builder = Runtime::builder().agent(ScriptedAgent::new("echo")).agent(ScriptedAgent::new("stuck").hang());
        let runtime = backend.open(builder).await;
        runtime.run_once("echo", ()).id("a1").await.unwrap();
        runtime.start("stuck", ()).id("a2").await.unwrap();
        runtime.run_once("echo", ()).id("b").tenant("t").await.unwrap();
        settle().await;

        assert_eq!(ids(runtime.runs().await), "t/b a2 a1");
        assert_eq!(ids(runtime.runs().status(Status::Running).await), "a2");
        assert_eq!(ids(runtime.runs().recipient("echo").await), "t/b a1");
        assert_eq!(ids(runtime.runs().tenant("t").await), "t/b");
        assert_eq!(ids(runtime.runs().id_prefix("a").limit(1).await), "a2");
        assert_eq!(ids(runtime.runs().before("a2").await), "a1");
    }
}

#[tokio::test(start_paused = true)]
async fn a_trace_is_a_timeline_of_the_call_tree() {
    let busy = Error::transient("busy").with_retry_after(secs(2));
    let pay = ScriptedTool::new("pay").takes(secs(1)).fail(busy).reply(json!({}));
    let builder = Runtime::builder().tool(pay).agent(ScriptedAgent::new("ship").fail(Error::permanent("no van")));
    let builder = builder.agent(relay("clerk", ["pay"])).flow(Flow::new("order").then("clerk").then("ship"));
    let runtime = builder.in_memory().unwrap();
    runtime.run_once("order", json!({})).id("7").await.unwrap_err();

    let text = runtime.trace("7").await.unwrap().to_string();

    let (head, rows) = text.split_once('\n').unwrap();
    assert!(head.starts_with("run 7  FAILED  4.00s  from 2"), "{head}");
    let expected = [
        "order      FAILED       +0.0ms     4.00s  `ship`: no van",
        "├─ clerk   SUCCESS      +0.0ms     4.00s",
        "│  └─ pay  SUCCESS      +0.0ms     4.00s  2 attempts; retried after: busy",
        "└─ ship    FAILED       +4.00s     0.0ms  `ship`: no van",
    ];
    assert_eq!(rows, expected.join("\n"));
}

#[derive(Clone, Default)]
struct Captured(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Captured {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_handlers_log_lines_carry_its_request_id_and_span_id() {
    let (captured, writer) = {
        let captured = Captured::default();
        (captured.clone(), move || captured.clone())
    };
    // With only one subscriber alive, `tracing` asks whichever thread first reaches a span whether it is wanted.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let _guard =
        tracing::subscriber::set_default(tracing_subscriber::fmt().with_ansi(false).with_writer(writer).finish());
    let leaf = code("leaf", async |_, ctx| {
        sleep(secs(1)).await;
        tracing::info!("at the leaf");
        Ok(json!(ctx.envelope().span_id))
    });
    let runtime = Runtime::builder().agent(leaf).agent(relay("front", ["leaf"])).in_memory().unwrap();
    let span = runtime.run_once("front", ()).id("order-7").await.unwrap().content;

    let log = String::from_utf8(captured.0.lock().unwrap().clone()).unwrap();
    let line = log.lines().find(|line| line.ends_with("at the leaf")).unwrap().replace('"', "");
    assert!(line.contains(&format!("request_id=order-7 span_id={}", span.as_str().unwrap())), "{line}");
}
