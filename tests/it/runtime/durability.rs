//! What is committed before what, and how runs ride out a store that fails.

use hermes::flow::Step;

use super::support::*;

fn shop(pay: &ScriptedTool, mail: &ScriptedTool) -> RuntimeBuilder {
    let builder = Runtime::builder().tool(pay.clone()).tool(mail.clone()).agent(relay("shop", ["pay", "mail"]));
    builder.flow(Flow::new("flow").then("pay").then("mail"))
}

fn tools() -> (ScriptedTool, ScriptedTool) {
    (ScriptedTool::new("pay"), ScriptedTool::new("mail"))
}

#[tokio::test(start_paused = true)]
async fn a_result_is_committed_before_anything_that_depends_on_it_runs() {
    for to in ["shop", "flow"] {
        let (pay, mail) = (ScriptedTool::new("pay"), ScriptedTool::new("mail").idempotent());
        start_and_crash(shop(&pay, &mail), FaultyStore::new(MemoryStore::new()).fail_before_commit_of("pay"), to).await;
        settle().await;
        assert_eq!((pay.calls(), mail.calls()), (1, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_is_committed_before_its_caller_is_told() {
    let store = FaultyStore::new(MemoryStore::new()).fail_before_commit_of("echo");
    let runtime = Runtime::builder().agent(ScriptedAgent::new("echo")).store(store).await.unwrap();
    let error = assert_error(runtime.run_once("echo", ()).id("run").await, ErrorKind::Store, &[]);
    assert_eq!(error.request_id().unwrap(), "run");
}

#[tokio::test(start_paused = true)]
async fn an_effect_is_committed_as_started_before_it_runs() {
    let ((pay, mail), store) = (tools(), FaultyStore::new(MemoryStore::new()));
    let late = code("late", async |input, ctx| {
        sleep(secs(1)).await;
        ctx.call("pay", input).await
    });
    let runtime = shop(&pay, &mail).agent(late).store(store.clone()).await.unwrap();
    runtime.start("late", json!({})).await.unwrap();
    settle().await;
    store.go_down();
    sleep(secs(10)).await;
    assert_eq!(pay.calls(), 0);
    store.come_up();
    sleep(secs(2)).await;
    assert_eq!(pay.calls(), 1);
}

#[tokio::test(start_paused = true)]
async fn start_returns_once_the_run_is_committed() {
    for backend in durable_backends() {
        let builder = || Runtime::builder().agent(ScriptedAgent::new("echo").takes(secs(1)));
        let store = backend.faulty().await;
        let run = builder().store(store.clone()).await.unwrap().start("echo", 7).await.unwrap();
        store.crash();
        assert_eq!(backend.open(builder()).await.wait(run.id()).await.unwrap().content, 7);
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_on_either_side_of_any_append_repeats_no_effect() {
    for (to, crash) in [("shop", false), ("shop", true), ("flow", false), ("flow", true)] {
        for append in 1.. {
            let ((pay, mail), memory) = (tools(), MemoryStore::new());
            let store = FaultyStore::new(memory.clone());
            let store = if crash { store.crash_after_append(append) } else { store.crash_before_append(append) };
            _ = shop(&pay, &mail).store(store.clone()).await.unwrap().run_once(to, json!({})).id("run").await;
            if !store.has_crashed() {
                assert!(append > 3, "only {append} appends were tried");
                break;
            }

            let runtime = shop(&pay, &mail).store(memory).await.unwrap();
            while let Err(error) = runtime.run_once(to, json!({})).id("run").await {
                assert_eq!(error.kind(), ErrorKind::Waiting, "{error}");
                let wait = runtime.waits("run").await.unwrap().remove(0);
                let acted = if wait.recipient == "pay" { pay.calls() } else { mail.calls() } > 0;
                let answer = if acted { Answer::result(json!({})) } else { Answer::Repeat };
                runtime.resolve(&wait.id, answer).await.unwrap();
            }
            assert_eq!((pay.calls(), mail.calls()), (1, 1), "{to}, at append {append}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_append_whose_acknowledgement_is_lost_is_not_written_twice() {
    for backend in durable_backends() {
        let mut lengths = Vec::new();
        for append in 1..=7 {
            let ((pay, mail), id) = (tools(), format!("run-{append}"));
            let runtime =
                shop(&pay, &mail).store(backend.faulty().await.lose_acknowledgement_of(append)).await.unwrap();
            _ = runtime.start("shop", json!({})).id(&id).await;
            reach(&runtime, &id, Status::Success).await;
            settle().await;
            assert_eq!((pay.calls(), mail.calls()), (1, 1));
            lengths.push(journal(&runtime, &id).await.len());
        }
        assert_eq!(lengths, [10; 7]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_halts_the_run_and_tells_its_caller_but_never_its_handler() {
    for backend in durable_backends() {
        let (pay, store) = (ScriptedTool::new("pay").takes(secs(1)), backend.faulty().await);
        let shop = relay("shop", ["pay", "pay"]);
        let builder = Runtime::builder().tool(pay.clone()).agent(shop.clone());
        let runtime = builder.timeout(secs(5)).run_timeout(secs(5)).store(store.clone()).await.unwrap();

        let (result, ()) = tokio::join!(runtime.run_once("shop", json!({})), async {
            settle().await;
            store.go_down();
        });
        let error = assert_error(result, ErrorKind::Store, &["halted"]);
        // Longer than every timeout, since downtime is not working time.
        sleep(secs(20)).await;
        assert_eq!(pay.calls(), 1);
        store.come_up();

        reach(&runtime, error.request_id().unwrap(), Status::Success).await;
        assert_eq!((shop.calls(), pay.calls()), (1, 2));
    }
}

#[tokio::test(start_paused = true)]
async fn every_run_is_recovered_though_the_store_is_down_for_two_seconds() {
    let memory = MemoryStore::new();
    let builder = || Runtime::builder().agent(ScriptedAgent::new("slow").takes(secs(5)));
    let (dying, flaky) = (FaultyStore::new(memory.clone()), FaultyStore::new(memory));
    let first = builder().store(dying.clone()).await.unwrap();
    let runs = try_join_all((0..600).map(|n| first.start("slow", n))).await.unwrap();
    let second = builder().store(flaky.clone()).await.unwrap();

    dying.crash();
    tokio::task::yield_now().await;
    flaky.go_down();
    sleep(secs(2)).await;
    flaky.come_up();

    for (n, run) in runs.iter().enumerate() {
        assert_eq!(second.wait(run.id()).await.unwrap().content, n);
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_keeps_the_flow_that_it_started_with() {
    for backend in durable_backends() {
        let (pay, mail) = tools();
        start_and_crash(shop(&pay, &mail), backend.faulty().await.fail_before_commit_of("pay"), "flow").await;

        let edited = Runtime::builder().tool(pay.clone()).tool(mail.clone()).flow(Flow::new("flow").then("pay"));
        let runtime = backend.open(edited).await;
        runtime.resolve("run", Answer::result(json!({}))).await.unwrap();
        runtime.wait("run").await.unwrap();

        assert_eq!((pay.calls(), mail.calls()), (1, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_missing_recipient_or_closure_makes_the_run_waiting_and_is_named() {
    let mail_if = Step::new("receipt", "mail").when("input", |_: Value| true);
    for (step, missing) in [(Step::from("mail"), "mail"), (mail_if, "receipt")] {
        let (pay, memory) = (ScriptedTool::new("pay").idempotent(), MemoryStore::new());
        let whole = || {
            let builder = Runtime::builder().tool(pay.clone()).tool(ScriptedTool::new("mail"));
            builder.flow(Flow::new("flow").then("pay").then(step.clone()))
        };
        start_and_crash(whole(), FaultyStore::new(memory.clone()).fail_before_commit_of("pay"), "flow").await;

        let mut lacking = Runtime::builder().tool(pay.clone()).flow(Flow::new("flow").then("pay"));
        if missing != "mail" {
            lacking = lacking.tool(ScriptedTool::new("mail"));
        }
        let runtime = lacking.store(memory.clone()).await.unwrap();
        reach(&runtime, "run", Status::Waiting).await;
        assert!(runtime.waits("run").await.unwrap()[0].to_string().contains(missing));
        runtime.shutdown().await.unwrap();

        whole().store(memory).await.unwrap().resume("run").await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_closure_of_a_flow_is_not_asked_again_after_a_crash() {
    for backend in durable_backends() {
        let (pay, clock) = (ScriptedTool::new("pay"), Counter::default());
        let builder = || {
            let clock = clock.clone();
            let step = Step::from("pay").input_with("input", move |_: Value| json!({ "at": clock.next() }));
            Runtime::builder().tool(pay.clone()).flow(Flow::new("flow").then(step))
        };
        start_and_crash(builder(), backend.faulty().await.fail_before_commit_of("pay"), "flow").await;
        let runtime = backend.open(builder()).await;
        runtime.resolve("run", Answer::Repeat).await.unwrap();
        assert_eq!(runtime.wait("run").await.unwrap().content, json!({ "at": 0 }));
        assert_eq!(clock.get(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn text_with_a_nul_reads_back_unchanged() {
    for backend in backends() {
        let (text, input) = ("a\0b茶", json!({ "a\0b茶": "a\0b茶" }));
        let runtime =
            backend.open(Runtime::builder().agent(ScriptedAgent::new("no").fail(Error::permanent(text)))).await;
        runtime.run_once("no", &input).id(text).await.unwrap_err();
        assert_eq!(runtime.wait(text).await.unwrap_err().message(), text);
        assert_eq!(runtime.trace(text).await.unwrap().calls()[0].input, input);
    }
}
