//! Many runs on several threads, while callers cancel, drop, resume and answer them and their process ends.
//!
//! A seed fixes the work and not the threads' order. `HERMES_STRESS_SEEDS=1000` tries more of them.

mod world;

use std::sync::Arc;

use hermes::WaitReason;
use tokio::task::JoinSet;
use world::{Job, LIMIT, World};

use super::support::*;

const RUNS: usize = 12;

#[derive(Clone)]
struct Caller {
    runtime: Runtime,
    world: Arc<World>,
    seed: u64,
}

/// The id, recipient and input of a seed's `n`th run.
fn order(seed: u64, n: usize) -> (String, &'static str, Job) {
    let job = Job { seed: fastrand::Rng::with_seed(seed << 8 | n as u64).u64(..), depth: 2 };
    (format!("run-{n}"), ["narrow", "wide", "flow", "pay"][n % 4], job)
}

impl Caller {
    /// Does things at random, and gives up on each after a moment.
    async fn meddle(self) {
        let Self { runtime, world, seed } = &self;
        for _ in 0..20 {
            let (id, to, job) = order(*seed, world.below(RUNS));
            let action = async {
                match world.below(8) {
                    0 | 1 => runtime.run_once(to, job).id(&id).await.map(drop),
                    2 => runtime.start(to, job).id(&id).await.map(drop),
                    3 => runtime.cancel(&id).await,
                    4 => runtime.resume(&id).await.map(drop),
                    5 => runtime.runs().await.and(runtime.trace(&id).await).map(drop),
                    _ => self.answer(&id).await,
                }
            };
            tokio::select! {
                _ = action => {}
                () = world.dawdle(200) => {}
            }
        }
    }

    /// Resolves each doubt from the ledger.
    async fn answer(&self, id: &str) -> Result<()> {
        for wait in self.runtime.waits(id).await? {
            assert_eq!(wait.reason, WaitReason::InDoubt, "{}", self.runtime.trace(id).await?);
            let paid = self.world.ledger.lock().unwrap().contains_key(&wait.content.decode::<Job>()?.seed);
            self.runtime.resolve(&wait.id, if paid { Answer::result(Value::Null) } else { Answer::Repeat }).await?;
        }
        Ok(())
    }

    /// Answers as soon as the run asks, and resumes it until it succeeds.
    async fn finish(self, id: Id) {
        loop {
            let mut events = self.runtime.events(&id);
            while let Some(event) = events.next().await {
                if event.unwrap().status() == Some(Status::Waiting) {
                    _ = self.answer(&id).await;
                }
            }
            match self.runtime.resume(&id).await {
                Ok(_) => return,
                Err(error) => assert!(!matches!(error.kind(), ErrorKind::Panic | ErrorKind::Store), "{error:?}"),
            }
        }
    }

    async fn finish_all(&self) {
        let mut tasks = JoinSet::new();
        for (id, to, job) in (0..RUNS).map(|n| order(self.seed, n)) {
            let caller = self.clone();
            tasks.spawn(async move {
                let run = caller.runtime.start(to, job).id(id).await.unwrap();
                caller.finish(run.id().clone()).await;
            });
        }
        tasks.join_all().await;
        // Finishing a run may start others.
        let mut finished = 0;
        while let runs = self.runtime.runs().limit(1000).await.unwrap()
            && runs.len() > finished
        {
            finished = runs.len();
            JoinSet::from_iter(runs.into_iter().map(|run| self.clone().finish(run.request_id))).join_all().await;
        }
    }

    async fn check(&self) {
        let orders = (0..RUNS).map(|n| order(self.seed, n));
        let expected = orders.flat_map(|(_, to, job)| job.payments(to)).map(|payment| (payment, 1)).collect();
        assert_eq!(*self.world.ledger.lock().unwrap(), expected);
        assert_eq!(*self.world.broken.lock().unwrap(), [""; 0]);

        for run in self.runtime.runs().limit(1000).await.unwrap() {
            let events = journal(&self.runtime, &run.request_id).await;
            let trace = self.runtime.trace(&run.request_id).await.unwrap();
            assert!(events.iter().map(|event| event.seq).eq(0..events.len() as u32));
            assert_eq!((run.status, trace.status()), (Status::Success, Status::Success), "{trace}");
            assert!(trace.calls().iter().all(|call| call.status == Status::Success), "{trace}");
        }
        // These end only if every permit is free.
        for to in ["pay", "narrow"] {
            try_join_all((0..LIMIT).map(|_| self.runtime.run_once(to, json!({})))).await.unwrap();
        }
        self.runtime.shutdown().await.unwrap();
        while live_tasks() > 0 {
            tokio::task::yield_now().await;
        }
    }

    async fn unfinished(&self) -> String {
        let mut report = String::new();
        for run in self.runtime.runs().limit(1000).await.unwrap().iter().filter(|run| run.status != Status::Success) {
            report += &format!("\n{}", self.runtime.trace(&run.request_id).await.unwrap());
        }
        report
    }
}

/// One process's life.
async fn live(store: Option<FaultyStore>, world: &Arc<World>, seed: u64, is_last: bool) {
    let runtime = match store {
        Some(store) => world.builder().store(store).await,
        None => world.builder().in_memory(),
    };
    let caller = Caller { runtime: runtime.unwrap(), world: world.clone(), seed };
    let life = async {
        let mut meddlers: JoinSet<_> = (0..6).map(|_| caller.clone().meddle()).collect();
        meddlers.join_next().await.unwrap().unwrap();
        if is_last {
            meddlers.join_all().await;
            caller.finish_all().await;
            caller.check().await;
        } else if world.below(2) == 0 {
            caller.runtime.shutdown().await.unwrap();
            meddlers.join_all().await;
        }
    };
    // A busy machine is slow, so a hang is told by a standstill.
    let standstill = async {
        for _ in 0..20 {
            let before = world.draws.get();
            sleep(secs(30)).await;
            if world.draws.get() == before {
                break;
            }
        }
    };
    tokio::select! {
        () = life => {}
        () = standstill => panic!("it hangs, with {} tasks:{}", live_tasks(), caller.unfinished().await),
    }
}

fn stress(backend: impl Fn() -> Backend, lives: usize, seeds: u64) {
    for seed in 0..std::env::var("HERMES_STRESS_SEEDS").map_or(seeds, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        let (backend, world) = (backend(), World::new(seed));
        for life in 1..=lives {
            let executor = tokio::runtime::Builder::new_multi_thread().worker_threads(4).enable_time().build().unwrap();
            let store = (!matches!(backend, Backend::InMemory)).then(|| executor.block_on(backend.faulty()));
            executor.block_on(live(store.clone(), &world, seed, life == lives));
            // A crash: every task ends where it is, and then the store learns of it.
            drop(executor);
            store.iter().for_each(FaultyStore::crash);
        }
    }
}

#[test]
fn every_effect_happens_once_and_nothing_hangs_in_memory() {
    stress(|| Backend::InMemory, 1, 8);
}

#[test]
fn every_effect_happens_once_and_nothing_hangs_across_crashes() {
    stress(|| Backend::Shared(MemoryStore::new()), 3, 8);
}

#[test]
fn every_effect_happens_once_and_nothing_hangs_on_sqlite() {
    stress(|| Backend::Sqlite(tempfile::TempDir::new().unwrap()), 3, 1);
}
