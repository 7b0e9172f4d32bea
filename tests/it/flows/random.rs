//! Random flows, with conditions, failures and crashes, agree with the reference interpreter.

use std::sync::{Arc, Mutex};

use hermes::RuntimeBuilder;
use hermes::prelude::*;
use hermes::store::MemoryStore;
use hermes::testing::FaultyStore;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::reference::{Spec, in_a_file, in_code, interpret, specs, work};
use super::support::SECOND;

/// Every call that took effect: its id, its step and its input.
type Ledger = Arc<Mutex<Vec<(Id, usize, Value)>>>;

/// A tool that is not idempotent. Some calls end at once, and others wait before or after they act.
struct Effect {
    index: usize,
    specs: Vec<Spec>,
    ledger: Ledger,
}

#[async_trait]
impl Tool for Effect {
    fn card(&self) -> ToolCard {
        ToolCard::new(format!("s{}", self.index), "", json!({}))
    }

    async fn call(&self, input: Content, ctx: &Context) -> Result<Content> {
        let seconds = (input.to_string().len() + self.index) as u32 % 4;
        if seconds > 1 {
            tokio::time::sleep(SECOND * seconds).await;
        }
        self.ledger.lock().unwrap().push((ctx.message_id().clone(), self.index, Value::clone(&input)));
        if seconds % 2 == 1 {
            tokio::time::sleep(SECOND).await;
        }
        work(self.index, &self.specs, &input).map(Content::from).ok_or_else(|| Error::permanent("faulty"))
    }
}

fn builder(flow: &Flow, specs: &[Spec], ledger: &Ledger) -> RuntimeBuilder {
    let tools = (0..specs.len()).map(|index| Effect { index, specs: specs.to_vec(), ledger: ledger.clone() });
    tools.fold(Runtime::builder().flow(flow.clone()), RuntimeBuilder::tool)
}

/// Runs `test` on a paused clock. Its end is the end of a process: no task outlives it.
fn process<T>(test: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(test)
}

fn compare(specs: &[Spec], input: &Value, outcome: Result<MessageEnvelope>, ledger: &Ledger) {
    let mut expected = interpret(specs, input);
    for (_, step, input) in ledger.lock().unwrap().iter() {
        let at = expected.calls.iter().position(|call| *call == (*step, input.to_string()));
        expected.calls.remove(at.unwrap_or_else(|| panic!("s{step} was called with {input} once too often")));
    }
    match outcome {
        Ok(reply) => {
            assert_eq!((&*reply.content, expected.calls, expected.culprits), (&expected.result, vec![], vec![]))
        }
        Err(error) => {
            let is_blamed = |step: &usize| error.to_string().contains(&format!("`s{step}"));
            assert!(expected.culprits.iter().any(is_blamed), "{error:?} is from none of {:?}", expected.culprits);
        }
    }
}

/// Takes the run to its end, and settles each call in doubt from the ledger.
async fn recover(runtime: Runtime, specs: &[Spec], input: &Value, ledger: &Ledger) -> Result<MessageEnvelope> {
    if runtime.status("r").await.is_err() {
        runtime.start("f", input).id("r").await?;
    }
    for _ in 0..100 {
        tokio::time::sleep(10 * SECOND).await;
        if runtime.status("r").await?.is_finished() {
            return runtime.wait("r").await;
        }
        for wait in runtime.waits("r").await? {
            assert_eq!(wait.reason, hermes::WaitReason::InDoubt);
            let done = ledger.lock().unwrap().iter().find(|entry| entry.0 == wait.message_id).cloned();
            let answer = match done.map(|(_, step, input)| work(step, specs, &input)) {
                Some(Some(output)) => Answer::result(output),
                Some(None) => Answer::fail("faulty"),
                None => Answer::Repeat,
            };
            // An earlier answer may have ended the run, and this wait with it.
            _ = runtime.resolve(&wait.id, answer).await;
        }
    }
    panic!("the run never ends:\n{}", runtime.trace("r").await?)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_random_flow_in_code_or_in_a_file_agrees_with_the_reference(specs in specs(), seed in 0..100u32) {
        for flow in [in_code(&specs), in_a_file(&specs)] {
            let (input, ledger) = (json!({ "seed": seed }), Ledger::default());
            let outcome = process(async { builder(&flow, &specs, &ledger).in_memory()?.run_once("f", &input).await });
            compare(&specs, &input, outcome, &ledger);
        }
    }

    #[test]
    fn a_random_flow_that_crashes_agrees_with_the_reference_and_repeats_no_effect(
        specs in specs(),
        (commit, is_after, is_in_code, is_edited) in (1..8usize, any::<bool>(), any::<bool>(), any::<bool>()),
    ) {
        let flow = if is_in_code { in_code(&specs) } else { in_a_file(&specs) };
        let (input, ledger, store) = (json!({}), Ledger::default(), MemoryStore::new());
        let dying = FaultyStore::new(store.clone());
        let dying = if is_after { dying.crash_after_append(commit) } else { dying.crash_before_append(commit + 1) };
        process(async {
            let runtime = builder(&flow, &specs, &ledger).store(dying.clone()).await.unwrap();
            tokio::select! {
                _ = async { runtime.start("f", &input).id("r").await?.wait().await } => dying.crash(),
                () = dying.crashed() => {}
            }
        });

        // An edit makes the run go on from its stored shape, which it has by the time that any step has acted.
        let has_acted = !ledger.lock().unwrap().is_empty();
        let flow = if is_edited && has_acted { flow.output("input") } else { flow };
        let outcome = process(async { recover(builder(&flow, &specs, &ledger).store(store).await?, &specs, &input, &ledger).await });
        compare(&specs, &input, outcome, &ledger);
    }
}
