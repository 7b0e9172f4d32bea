//! Recipients that make a seeded tree of calls, fail at random, and write their effects in a ledger.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use tokio::sync::{Barrier, Semaphore};

use crate::runtime::support::*;

pub const LIMIT: usize = 2;

/// Names a call, and decides all that is beneath it.
#[message]
#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub seed: u64,
    pub depth: u8,
}

impl Job {
    fn children(self) -> Vec<(&'static str, Job)> {
        const RECIPIENTS: [&str; 8] = ["pay", "pay", "read", "narrow", "wide", "narrow", "flow", "start"];
        let (mut rng, choices) = (Rng::with_seed(self.seed), if self.depth == 0 { 3 } else { RECIPIENTS.len() });
        let depth = self.depth.saturating_sub(1);
        (0..rng.u8(1..4)).map(|_| (RECIPIENTS[rng.usize(..choices)], Job { seed: rng.u64(..), depth })).collect()
    }

    /// The payments that calling `to` with this job must make.
    pub fn payments(self, to: &str) -> Vec<u64> {
        let beneath = || self.children().into_iter().flat_map(|(to, job)| job.payments(to));
        match to {
            "pay" => vec![self.seed],
            "read" => Vec::new(),
            "flow" => beneath().chain([self.seed]).collect(),
            _ => beneath().collect(),
        }
    }
}

/// What outlasts every runtime.
pub struct World {
    /// How often each payment was made.
    pub ledger: Mutex<BTreeMap<u64, usize>>,
    pub broken: Mutex<Vec<String>>,
    /// Moves for as long as any caller or recipient does.
    pub draws: Counter,
    paying: Semaphore,
    meeting: Barrier,
    rng: Mutex<Rng>,
}

impl World {
    pub fn new(seed: u64) -> Arc<Self> {
        Arc::new(Self {
            ledger: Mutex::default(),
            broken: Mutex::default(),
            draws: Counter::default(),
            paying: Semaphore::new(LIMIT),
            meeting: Barrier::new(LIMIT),
            rng: Rng::with_seed(seed).into(),
        })
    }

    pub fn below(&self, bound: usize) -> usize {
        self.draws.next();
        self.rng.lock().unwrap().usize(..bound)
    }

    pub async fn dawdle(&self, most: usize) {
        for _ in 0..self.below(most) {
            tokio::task::yield_now().await;
        }
    }

    pub fn builder(self: &Arc<Self>) -> RuntimeBuilder {
        let branch = |name| {
            let world = self.clone();
            code(name, move |input, ctx| world.clone().branch(input, ctx))
        };
        Runtime::builder()
            .agent(branch("narrow").with(|card| card.concurrency(LIMIT)))
            .agent(branch("wide"))
            .tool(Pay(self.clone()))
            .tool(ScriptedTool::new("read").idempotent())
            .flow(Flow::new("flow").parallel(["pay", "narrow"]))
            .retry(RetryPolicy::retries(2).delay(secs(0)))
            .max_runs(8)
            .shutdown_grace(secs(0))
    }

    async fn branch(self: Arc<Self>, input: Content, ctx: Context) -> Result<Value> {
        if input == json!({}) {
            return Ok(json!(self.meeting.wait().await.is_leader()));
        }
        let job: Job = input.decode()?;
        ctx.record("dawdle", self.dawdle(3)).await?;
        let calls = job.children().into_iter().map(async |(to, job)| match to {
            "start" => ctx.start("wide", job).await.map(drop),
            _ => ctx.call::<(), _>(to, job).await,
        });
        let calls: Vec<_> = calls.collect();
        match job.seed % 4 {
            0 => join_all(calls).await.into_iter().collect::<Result<()>>()?,
            1 => _ = try_join_all(calls).await?,
            2 => _ = try_join_all(calls).await.map_err(Error::transient)?,
            _ => {
                for call in calls {
                    call.await?;
                }
            }
        }
        self.dawdle(3).await;
        if self.below(10) == 0 { Err(plain("stumbled")) } else { Ok(Value::Null) }
    }
}

struct Pay(Arc<World>);

#[async_trait]
impl Tool for Pay {
    fn card(&self) -> ToolCard {
        ToolCard::new("pay", "Pays.", json!({ "type": "object" })).policy(Policy::new().concurrency(LIMIT))
    }

    async fn call(&self, input: Content, _: &Context) -> Result<Content> {
        let world = &self.0;
        let paying = world.paying.try_acquire();
        if paying.is_err() {
            world.broken.lock().unwrap().push("`pay` is over its concurrency limit".into());
        }
        if input == json!({}) {
            return Ok(json!(world.meeting.wait().await.is_leader()).into());
        }
        world.dawdle(4).await;
        match world.below(12) {
            0 => return Err(Error::transient("busy")),
            1 => return Err(connection_lost()),
            _ => *world.ledger.lock().unwrap().entry(input.decode::<Job>()?.seed).or_default() += 1,
        }
        world.dawdle(4).await;
        if world.below(8) == 0 { Err(connection_lost()) } else { Ok(Content::default()) }
    }
}
