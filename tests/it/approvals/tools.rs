//! Tools that need approval, called from a model's loop.

use std::sync::{Arc, Mutex};

use hermes::testing::{CrashTest, ScriptedModel};

use crate::runtime::support::*;

#[derive(Clone, Default)]
struct Bank(Arc<Mutex<Vec<u64>>>);

#[tools]
impl Bank {
    /// Pays money back.
    #[tool(approve_when = over_100)]
    async fn refund(&self, amount: u64) -> Result<String> {
        self.0.lock().unwrap().push(amount);
        Ok(format!("refunded {amount}"))
    }
}

fn over_100(arguments: &RefundArgs) -> bool {
    arguments.amount > 100
}

impl Bank {
    fn paid(&self) -> Vec<u64> {
        self.0.lock().unwrap().clone()
    }

    fn clerk(&self, model: &ScriptedModel) -> RuntimeBuilder {
        Runtime::builder()
            .model("default", model.clone())
            .tool(self.clone())
            .agent(AgentSpec::new("clerk").tool("refund"))
    }
}

/// Asks for two refunds at once, and then says what it was told of them.
fn model() -> ScriptedModel {
    ScriptedModel::new().call_all([50, 500].map(|amount| ("refund", json!({ "amount": amount })))).reply("done")
}

fn told(model: &ScriptedModel) -> String {
    json!(model.requests().last().unwrap().messages).to_string()
}

#[tokio::test(start_paused = true)]
async fn only_the_call_that_needs_approval_waits_and_the_loop_goes_on_after_a_restart() {
    for backend in durable_backends() {
        let (bank, model) = (Bank::default(), model());
        let first = backend.open(bank.clerk(&model)).await;
        assert_eq!(first.run_once("clerk", "refund").id("run").await.unwrap_err().kind(), ErrorKind::Waiting);
        first.shutdown().await.unwrap();
        let runtime = backend.open(bank.clerk(&model)).await;
        let wait = runtime.approvals().await.unwrap().remove(0);
        assert_eq!(
            (wait.recipient.as_str(), &*wait.content, bank.paid()),
            ("refund", &json!({ "amount": 500 }), vec![50])
        );

        // Longer than the agent's own timeout.
        sleep(secs(310)).await;
        runtime.approve(&wait.id).await.unwrap();

        runtime.wait("run").await.unwrap();
        assert_eq!((bank.paid(), model.calls()), (vec![50, 500], 2));
    }
}

#[tokio::test(start_paused = true)]
async fn the_tool_runs_with_the_edit() {
    let (bank, model) = (Bank::default(), model());
    let runtime = bank.clerk(&model).in_memory().unwrap();
    runtime.run_once("clerk", "refund").id("run").await.unwrap_err();

    runtime.approve("run").content(json!({ "amount": 200 })).await.unwrap();

    runtime.wait("run").await.unwrap();
    assert_eq!(bank.paid(), [50, 200]);
    assert!(told(&model).contains("refunded 200"), "{}", told(&model));
    runtime.replay("run").await.unwrap().assert_same();
}

#[tokio::test(start_paused = true)]
async fn the_model_is_told_of_a_rejection_and_why() {
    let (bank, model) = (Bank::default(), model());
    let runtime = bank.clerk(&model).in_memory().unwrap();
    runtime.run_once("clerk", "refund").id("run").await.unwrap_err();

    runtime.reject("run", "no receipt").by("ann").await.unwrap();

    runtime.wait("run").await.unwrap();
    assert_eq!(bank.paid(), [50]);
    assert!(told(&model).contains("rejected by ann: no receipt"), "{}", told(&model));
}

#[tokio::test(start_paused = true)]
async fn a_replay_that_is_let_repeat_a_call_still_needs_its_approval() {
    let bank = Bank::default();
    let runtime = bank.clerk(&model()).in_memory().unwrap();
    runtime.run_once("refund", json!({ "amount": 5 })).id("run").await.unwrap();
    let id = runtime.replay("run").input(json!({ "amount": 500 })).await.unwrap().request_id;

    runtime.resolve(&id, Answer::Repeat).await.unwrap();
    assert_eq!((runtime.replayed(&id).await.unwrap().status, bank.paid()), (Status::Waiting, vec![5]));
    runtime.approve(&id).await.unwrap();

    assert_eq!((runtime.replayed(&id).await.unwrap().status, bank.paid()), (Status::Success, vec![5, 500]));
}

#[tokio::test(start_paused = true)]
async fn no_crash_repeats_or_loses_an_approved_call() {
    let test = CrashTest::new("clerk", "refund", |_| {
        // A request that a crash loses is sent again, so the reply must follow from the request.
        let model = ScriptedModel::new().respond_with(|request| {
            let turn = if json!(request.messages).to_string().contains("refunded") {
                ScriptedModel::new().reply("done")
            } else {
                model()
            };
            futures_util::FutureExt::now_or_never(hermes::model::Model::chat(&turn, request, None)).unwrap()
        });
        move || Bank::default().clerk(&model)
    });
    test.await.unwrap().assert_ok();
}
