//! A real process is killed at seeded moments, and no effect is lost or repeated.

use std::path::Path;
use std::thread;
use std::time::Duration;

use hermes::WaitReason;
use hermes::flow::Step;
use hermes::journal::Store;
use hermes::prelude::*;
use hermes::store::SqliteStore;

use super::child::{self, Child};
use super::ledger::{EnterArgs, Ledger, receipt};

const KILLS: usize = 200;
const EFFECTS: [&str; 8] = ["close", "invoice", "label", "mail", "pack", "pay", "reserve", "text"];

struct Clerk;

#[agent(name = "clerk", tools(Ledger::ENTER))]
impl Clerk {
    async fn process(&self, _reservation: String, ctx: &Context) -> Result<Vec<String>> {
        let enter = |effect: &str| ctx.call(Ledger::ENTER, EnterArgs { effect: effect.into() });
        let paid = enter("pay").await?;
        let (mailed, texted) = tokio::try_join!(enter("mail"), enter("text"))?;
        Ok(vec![paid, mailed, texted])
    }
}

async fn shop(folder: &Path) -> Result<Runtime> {
    let enter = |effect: &str| Step::new(effect, Ledger::ENTER).input(json!({ "effect": effect }));
    let shipping = Flow::new("shipping").then(enter("pack")).then(enter("label"));
    let branches = [Step::from("shipping"), Step::from("clerk"), enter("invoice")];
    let order =
        Flow::new("order").then(enter("reserve")).parallel(branches).then(enter("close")).output("clerk.output");
    let builder = Runtime::builder().tool(Ledger::inside(folder)).agent(Clerk).flow(shipping).flow(order);
    builder.store(SqliteStore::open(folder.join("shop.db")).await?).await
}

/// The doubts that the ledger settled.
#[derive(Debug, Default)]
struct Doubts {
    had_acted: usize,
    had_not_acted: usize,
}

/// Starts or takes over a run, and sees it to its end.
async fn finish(folder: &Path, run: &str) -> Result<Doubts> {
    child::signal();
    let (runtime, ledger, mut doubts) = (shop(folder).await?, Ledger::inside(folder), Doubts::default());
    child::signal();
    runtime.start("order", json!({})).id(run).await?;
    while !runtime.status(run).await?.is_finished() {
        for wait in runtime.waits(run).await? {
            assert_eq!(wait.reason, WaitReason::InDoubt);
            let (answer, count) = match ledger.find(&wait.message_id) {
                Some(entry) => (Answer::result(json!(receipt(&entry.effect))), &mut doubts.had_acted),
                None => (Answer::Repeat, &mut doubts.had_not_acted),
            };
            match runtime.resolve(&wait.id, answer).await {
                Ok(()) => *count += 1,
                // It was answered before, perhaps by a process that has since been killed.
                Err(error) if error.kind() == ErrorKind::Conflict => {}
                Err(error) => return Err(error),
            }
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    assert_eq!(runtime.status(run).await?, Status::Success, "{}", runtime.trace(run).await?);
    assert_eq!(runtime.wait(run).await?.content, json!(["pay", "mail", "text"].map(receipt)));
    runtime.shutdown().await.map(|()| doubts)
}

/// Gives whether the kill came before the child had ended by itself.
fn kill_at_some_moment(folder: &Path, run: &str, random: &mut fastrand::Rng) -> bool {
    let (signals, delay) = (random.usize(1..=2 + 2 * EFFECTS.len()), Duration::from_micros(random.u64(..2500)));
    let mut child = Child::spawn(folder, run);
    (0..signals).all(|_| child.hear()).then(|| thread::sleep(delay));
    child.kill()
}

#[tokio::test]
async fn after_sigkill_at_any_moment_every_effect_happens_exactly_once() -> Result<()> {
    if let Some((folder, run)) = child::assignment() {
        return finish(&folder, &run).await.map(drop);
    }

    let folder = tempfile::tempdir()?;
    let (folder, mut random) = (folder.path(), fastrand::Rng::with_seed(7));
    let (mut runs, mut kills, mut after_an_effect, mut before_an_effect) = (Vec::new(), 0, 0, 0);
    while kills < KILLS {
        let run = format!("order-{}", runs.len());
        // A second kill falls on the recovery from the first.
        for _ in 0..random.usize(1..=2) {
            let was_killed = kill_at_some_moment(folder, &run, &mut random);
            let summary = SqliteStore::open(folder.join("shop.db")).await?.summary(&run).await?;
            kills += usize::from(was_killed && summary.is_some_and(|run| !run.status.is_finished()));
        }
        let doubts = tokio::time::timeout(Duration::from_secs(60), finish(folder, &run)).await;
        let doubts = doubts.unwrap_or_else(|_| panic!("{run} is stuck"))?;
        after_an_effect += usize::from(doubts.had_acted > 0);
        before_an_effect += usize::from(doubts.had_not_acted > 0);
        runs.push(run);
    }

    let ledger = Ledger::inside(folder);
    runs.iter().for_each(|run| assert_eq!(ledger.effects_of(run), EFFECTS, "{run}"));
    println!("{kills} kills of {} runs: {after_an_effect} after an effect, {before_an_effect} before one", runs.len());
    assert!(after_an_effect >= 10, "only {after_an_effect} kills fell between an effect and its record");
    assert!(before_an_effect >= 10, "only {before_an_effect} kills fell between a committed start and its effect");
    Ok(())
}
