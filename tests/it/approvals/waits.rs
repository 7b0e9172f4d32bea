//! Sleeps, outside events, and runs that run out of time.

use hermes::flow::Step;

use crate::runtime::support::*;

fn listener() -> Code {
    code("listener", |_, ctx| async move {
        let first: u32 = ctx.event("paid").timeout(secs(3600)).await?;
        Ok(json!([first, ctx.event::<u32>("paid").await?]))
    })
}

#[tokio::test(start_paused = true)]
async fn a_sleep_parks_and_ends_on_time_through_a_restart() {
    let (store, began) = (MemoryStore::new(), Instant::now());
    let sleeper = || code("sleeper", |_, ctx| async move { ctx.sleep(secs(86_400)).await.map(|()| json!("awake")) });
    let first = Runtime::builder().agent(sleeper()).store(store.clone()).await.unwrap();
    first.start("sleeper", json!({})).id("run").await.unwrap();
    sleep(secs(40_000)).await;
    assert_eq!((first.status("run").await.unwrap(), first.approvals().await.unwrap()), (Status::Waiting, Vec::new()));
    first.shutdown().await.unwrap();

    let runtime = Runtime::builder().agent(sleeper()).store(store).await.unwrap();

    assert_eq!(runtime.wait("run").await.unwrap().content, json!("awake"));
    assert!(began.elapsed().abs_diff(secs(86_400)) < secs(1), "{:?}", began.elapsed());
    assert_eq!(runtime.trace("run").await.unwrap().calls()[0].retried, []);
}

#[tokio::test(start_paused = true)]
async fn each_event_goes_to_one_wait_in_order_even_if_it_comes_early_or_from_another_process() {
    for backend in durable_backends() {
        let first = backend.open(Runtime::builder().agent(listener())).await;
        first.run_once("listener", json!({})).id("run").await.unwrap_err();
        first.shutdown().await.unwrap();
        let observer = backend.open(Runtime::builder()).await;
        for (name, content) in [("shipped", 0), ("paid", 1), ("paid", 2), ("paid", 3)] {
            observer.signal("run", name, content).await.unwrap();
        }

        let runtime = backend.open(Runtime::builder().agent(listener())).await;

        assert_eq!(runtime.wait("run").await.unwrap().content, json!([1, 2]));
        assert_eq!(runtime.signal("run", "paid", 4).await.unwrap_err().kind(), ErrorKind::Conflict);
        assert_eq!(runtime.signal("other", "paid", 4).await.unwrap_err().kind(), ErrorKind::NotFound);
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_does_not_come_is_a_timeout() {
    let runtime = Runtime::builder().agent(listener()).in_memory().unwrap();
    let error = runtime.start("listener", json!({})).await.unwrap().wait().await.unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Timeout, "the event `paid` did not come in time"));
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_out_of_time_ends_its_steps_and_keeps_the_finished_ones_readable() {
    for by_deadline in [true, false] {
        let flow = Flow::new("f").then("fetch").then("slow");
        let flow = flow.step(Step::approval("review").depends_on(["fetch"])).then(Step::new("last", "fetch"));
        let builder = Runtime::builder().agent(ScriptedAgent::new("fetch").reply(json!("news"))).flow(flow);
        let runtime = builder.agent(ScriptedAgent::new("slow").hang()).in_memory().unwrap();
        let run = runtime.start("f", json!({})).id("run");
        let run = if by_deadline { run.deadline(secs(10)) } else { run.timeout(secs(10)) }.await.unwrap();

        assert_eq!(run.wait().await.unwrap_err().kind(), ErrorKind::Timeout);

        let trace = runtime.trace("run").await.unwrap();
        assert!(
            trace.status() == Status::Timeout && trace.calls().iter().all(|call| call.status.is_finished()),
            "{trace}"
        );
        assert_eq!(trace.calls_to("fetch").next().unwrap().output, Some(json!("news").into()));
        assert_eq!(runtime.approvals().await.unwrap(), []);
    }
}
