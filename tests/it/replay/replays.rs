//! A stored run, run again against today's code.

use hermes::DifferenceKind::{Added, Dropped, Input, Outcome, Output};
use hermes::WaitReason;
use hermes::testing::ScriptedModel;

use super::shop::*;
use crate::runtime::support::*;

/// A runtime with `today`'s code, on a store in which `buyer(0)` has run.
async fn changed_to(shop: &Shop, today: Code) -> Runtime {
    let store = MemoryStore::new();
    run(&shop.with(buyer(0)).store(store.clone()).await.unwrap(), "buyer").await;
    shop.with(today).store(store).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_replay_is_a_new_run_in_which_agents_run_and_nothing_else_does() {
    for backend in backends() {
        let (shop, buyer) = (Shop::new(), buyer(0));
        let runtime = backend.open(shop.with(buyer.clone())).await;
        run(&runtime, "buyer").await;
        let stored = runtime.export("run").await.unwrap();

        let replayed = runtime.replay("run").await.unwrap();

        replayed.assert_same();
        assert_eq!(replayed.result.unwrap(), json!({ "note": "Thank you", "receipt": "paid" }));
        assert_eq!((shop.calls(), buyer.calls()), ([1, 1, 1], 2));
        assert_eq!(runtime.runs().await.unwrap()[0].request_id, replayed.request_id);
        assert_eq!(runtime.export("run").await.unwrap(), stored);
        runtime.replay(&replayed.request_id).await.unwrap().assert_same();
    }
}

#[tokio::test(start_paused = true)]
async fn a_replay_costs_nothing() {
    let (shop, store) = (Shop::new(), MemoryStore::new());
    run(&shop.with(buyer(0)).store(store.clone()).await.unwrap(), "buyer").await;
    let runtime = shop.with(buyer(0)).budget(Budget::tokens(1)).store(store).await.unwrap();

    let replayed = runtime.replay("run").await.unwrap();

    replayed.assert_same();
    assert_eq!(runtime.trace("run").await.unwrap().usage().total_tokens(), 110);
    assert_eq!(replayed.trace.usage().total_tokens(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_replay_asks_before_an_effect_that_has_no_record() {
    for (answer, receipt, payments) in [(Answer::Repeat, "paid again", 2), (Answer::result(json!("no")), "no", 1)] {
        let shop = Shop::new();
        let runtime = changed_to(&shop, buyer(2)).await;

        let replayed = runtime.replay("run").await.unwrap();

        assert_eq!((replayed.status, shop.calls()), (Status::Waiting, [1, 1, 1]));
        assert_differs(&replayed, ("buyer > pay", Input, "lines[0].amount"), [Some(json!(10)), Some(json!(12))]);
        let wait = runtime.waits(&replayed.request_id).await.unwrap().remove(0);
        assert_eq!((wait.reason, &wait.content["lines"]), (WaitReason::Unrecorded, &json!([{ "amount": 12 }])));
        runtime.resolve(&wait.id, answer).await.unwrap();
        let replayed = runtime.replayed(&replayed.request_id).await.unwrap();
        assert_eq!((&replayed.result.unwrap()["receipt"], shop.calls()), (&json!(receipt), [1, 1, payments]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_difference_prints_both_sides() {
    let runtime = changed_to(&Shop::new(), buyer(2)).await;
    let report = runtime.replay("run").await.unwrap().to_string();
    let expected = "of run run is WAITING, and differs first at\n\
                    buyer > pay: its input differs at `lines[0].amount`\n  recorded: 10\n  replayed: 12";
    assert!(report.ends_with(expected), "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_difference_in_only_an_output_or_the_set_of_calls_is_found() {
    let item = || Some(json!({ "item": "茶" }));
    let cases = [
        (json!([["price"], 1]), None),
        (json!([["price"], 2]), Some((("a", Output, "n"), [Some(json!(1)), Some(json!(2))]))),
        (json!([[], 2]), Some((("a > price", Dropped, ""), [item(), None]))),
        (json!([["price", "price"], 1]), Some((("a > price", Added, ""), [None, item()]))),
        (
            json!([["price"], null]),
            Some((("a", Outcome, ""), [Some(json!("SUCCESS")), Some(json!("FAILED: `a`: no"))])),
        ),
    ];
    let agent = |plan: Value| {
        code("a", move |input, ctx| {
            let (calls, n): (Vec<String>, Option<u32>) = serde_json::from_value(plan.clone()).unwrap();
            async move {
                for to in calls {
                    let () = ctx.call(to.as_str(), &input).await?;
                }
                Ok(json!({ "n": n.ok_or_else(|| plain("no"))? }))
            }
        })
    };
    let (shop, store) = (Shop::new(), MemoryStore::new());
    run(&shop.with(agent(cases[0].0.clone())).store(store.clone()).await.unwrap(), "a").await;
    for (plan, expected) in cases {
        let replayed = shop.with(agent(plan)).store(store.clone()).await.unwrap().replay("run").await.unwrap();
        match expected {
            Some((expected, sides)) => assert_differs(&replayed, expected, sides),
            None => replayed.assert_same(),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn equal_calls_get_their_own_results_and_the_order_of_parallel_ones_does_not_count() {
    let agent = |order: [&'static str; 3]| {
        code("a", move |_, ctx| async move {
            let prices: Vec<u32> = try_join_all(order.map(|item| ctx.call("price", json!({ "item": item })))).await?;
            Ok(json!(prices.iter().sum::<u32>()))
        })
    };
    let (shop, store) = (Shop::new(), MemoryStore::new());
    run(&shop.with(agent(["x", "x", "y"])).store(store.clone()).await.unwrap(), "a").await;

    let runtime = shop.with(agent(["y", "x", "x"])).store(store).await.unwrap();

    runtime.replay("run").await.unwrap().assert_same();
    assert_eq!(shop.price.calls(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_changed_prompt_is_shown_and_sent_to_the_model() {
    let agent = |words: &'static str| {
        code("a", move |_, ctx| async move { ctx.model("default").prompt(words).await.map(Value::String) })
    };
    let (shop, store) = (Shop::new(), MemoryStore::new());
    run(&shop.with(agent("Be brief")).store(store.clone()).await.unwrap(), "a").await;

    let replayed = shop.with(agent("Be kind")).store(store).await.unwrap().replay("run").await.unwrap();

    let difference = replayed.difference.unwrap();
    assert_eq!((difference.call.as_str(), difference.kind), ("a > model:default", Input));
    assert!(difference.to_string().contains("Be brief") && difference.to_string().contains("Be kind"), "{difference}");
    assert_eq!(replayed.result.unwrap(), json!("Other words"));
}

#[tokio::test(start_paused = true)]
async fn answers_sleeps_events_failures_and_started_runs_are_replayed() {
    let (broken, mail) = (ScriptedTool::new("broken").fail(plain("down")), ScriptedAgent::new("mail"));
    let agent = code("a", |_, ctx| async move {
        let decision = ctx.approve("go?").await?;
        ctx.sleep(secs(3600)).await?;
        let event: Value = ctx.event("paid").await?;
        let started = ctx.start("mail", json!({})).await?;
        let failure = ctx.call::<(), _>("broken", json!({})).await.unwrap_err();
        Ok(json!([decision, event, started, failure.to_string()]))
    });
    let runtime = Runtime::builder().agent(agent).agent(mail.clone()).tool(broken.clone()).in_memory().unwrap();
    run(&runtime, "a").await;
    runtime.approve("run").by("ann").await.unwrap();
    runtime.signal("run", "paid", 7).await.unwrap();
    runtime.wait("run").await.unwrap();
    let began = Instant::now();

    runtime.replay("run").await.unwrap().assert_same();

    assert_eq!((began.elapsed(), broken.calls(), mail.calls()), (secs(0), 1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_replay_asks_before_it_starts_another_run() {
    let (mail, store) = (ScriptedAgent::new("mail"), MemoryStore::new());
    let agent = code("a", |input, ctx| async move { Ok(json!(ctx.start("mail", input).await?)) });
    let runtime = Runtime::builder().agent(agent).agent(mail.clone()).store(store).await.unwrap();
    run(&runtime, "a").await;

    let replayed = runtime.replay("run").input(json!("other")).await.unwrap();
    settle().await;

    assert_eq!((replayed.status, mail.calls()), (Status::Waiting, 1));
    runtime.resolve(&replayed.request_id, Answer::Repeat).await.unwrap();
    runtime.wait(&replayed.request_id).await.unwrap();
    settle().await;
    assert_eq!(mail.calls(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_replay_asks_before_it_calls_a_remote_agent_anew() {
    let mut card = AgentCard::new("worker");
    card.nature = hermes::Nature::Remote { idempotent: true };
    let worker = ScriptedAgent::with_card(card);
    let runtime = Runtime::builder().agent(worker.clone()).in_memory().unwrap();
    run(&runtime, "worker").await;

    runtime.replay("run").await.unwrap().assert_same();
    let changed = runtime.replay("run").input("other").await.unwrap();

    assert_eq!((changed.status, worker.calls()), (Status::Waiting, 1));
}

#[tokio::test(start_paused = true)]
async fn what_a_hook_changed_is_no_difference() {
    let shop = Shop::new();
    let redact = |request: &mut MessageEnvelope| {
        if request.recipient == "pay" {
            request.content = json!({ "redacted": true }).into();
        }
        Ok(())
    };
    let runtime = shop.with(buyer(0)).hook(redact).in_memory().unwrap();
    run(&runtime, "buyer").await;

    runtime.replay("run").await.unwrap().assert_same();
    assert_eq!(shop.calls(), [1, 1, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_replay_survives_a_crash_at_any_commit_and_the_pruning_of_its_original() {
    for backend in durable_backends() {
        let shop = Shop::new();
        let first = backend.open(shop.with(buyer(0))).await;
        run(&first, "buyer").await;
        first.shutdown().await.unwrap();
        for commit in 1..=3 {
            let (before, store) = (shop.calls(), backend.faulty().await.crash_after_append(commit));
            _ = shop.with(buyer(2)).store(store.clone()).await.unwrap().replay("run").start().await;
            store.crashed().await;

            let runtime = backend.open(shop.with(buyer(2))).await;
            let id = runtime.runs().await.unwrap().remove(0).request_id;
            assert_eq!(runtime.replayed(&id).await.unwrap().status, Status::Waiting);
            if commit == 3 {
                settle().await;
                assert_eq!(runtime.prune(secs(0)).await.unwrap(), 3);
            }
            runtime.resolve(&id, Answer::result(json!("kept"))).await.unwrap();
            let replayed = runtime.replayed(&id).await.unwrap();

            assert_eq!(replayed.result.unwrap(), json!({ "note": "Thank you", "receipt": "kept" }));
            assert_eq!((replayed.difference.unwrap().path.as_str(), shop.calls()), ("lines[0].amount", before));
            runtime.shutdown().await.unwrap();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_replayed_turn_sees_its_session_as_it_was_and_adds_nothing_to_it() {
    let model = ScriptedModel::new().reply("one").reply("two").reply("three");
    let runtime = Runtime::builder().model("default", model.clone()).agent(AgentSpec::new("chat")).in_memory().unwrap();
    for turn in ["a", "b", "c"] {
        runtime.run_once("chat", turn).session("s").id(turn).await.unwrap();
    }

    runtime.replay("b").await.unwrap().assert_same();
    runtime.run_once("chat", "d").session("s").await.unwrap();

    let lengths: Vec<_> = model.requests().iter().map(|request| request.messages.len()).collect();
    assert_eq!(lengths, [0, 2, 4, 6].map(|earlier| lengths[0] + earlier));
}

#[tokio::test(start_paused = true)]
async fn a_deadline_that_has_passed_does_not_end_a_replay() {
    let runtime = Shop::new().with(buyer(0)).in_memory().unwrap();
    let reply = runtime.run_once("buyer", json!({})).tenant("t").deadline(secs(5)).await.unwrap();
    sleep(secs(10)).await;

    let replayed = runtime.replay(&reply.request_id).await.unwrap();

    replayed.assert_same();
    assert_eq!(replayed.trace.tenant(), Some("t"));
    assert_eq!(runtime.replayed(&reply.request_id).await.unwrap_err().kind(), ErrorKind::BadInput);
    assert_eq!(runtime.replay("nothing").await.unwrap_err().kind(), ErrorKind::NotFound);
}
