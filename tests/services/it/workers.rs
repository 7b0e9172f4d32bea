//! A namespace of one test's own on the Redis server, and workers in it.

use std::sync::Arc;
use std::time::Duration;

use hermes::prelude::*;
use hermes::serve::{Expose, Worker};
use hermes::transport::{AgentStatus, Redis};
use redis::{Cmd, FromRedisValue};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinHandle;

/// Leases run on Redis's clock, which no test can pause, so they are short.
pub const LEASE: Duration = Duration::from_millis(500);

pub fn redis_url() -> String {
    std::env::var("HERMES_TEST_REDIS_URL").expect("HERMES_TEST_REDIS_URL names a Redis server for tests")
}

pub struct Space {
    pub name: String,
    pub redis: Redis,
}

impl Space {
    pub async fn new() -> Self {
        let name = format!("test-{}", Id::generate());
        Self { redis: Redis::connect_in(redis_url(), &name).await.unwrap(), name }
    }

    pub fn key(&self, rest: &str) -> String {
        format!("{}:{rest}", self.name)
    }

    pub fn caller(&self, agent: &str) -> Runtime {
        Runtime::builder().agent(self.redis.agent(agent)).retry(RetryPolicy::none()).in_memory().unwrap()
    }

    /// Waits until the one registered agent's status is as `wanted`.
    pub async fn until(&self, wanted: impl Fn(&AgentStatus) -> bool) {
        eventually(async || self.redis.agents().await.unwrap().first().is_some_and(&wanted)).await;
    }
}

/// A worker with a runtime of its own, as another process would have.
pub fn worker(redis: &Redis, agent: impl Agent) -> Worker {
    let name = agent.card().name;
    let runtime = Runtime::builder().agent(agent).retry(RetryPolicy::none()).in_memory().unwrap();
    Worker::new(Expose::new(runtime, [name]).unwrap(), redis.clone()).lease(LEASE)
}

/// Aborting the task is the worker's death.
pub fn launch(worker: Worker) -> JoinHandle<()> {
    tokio::spawn(async { worker.run(std::future::pending()).await.unwrap() })
}

pub async fn query<T: FromRedisValue>(command: &Cmd) -> T {
    let mut connection = redis::Client::open(redis_url()).unwrap().get_multiplexed_async_connection().await.unwrap();
    command.query_async(&mut connection).await.unwrap()
}

/// Redis announces nothing of what these tests look at.
pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let looking = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), looking).await.expect("it never came true");
}

/// The agent `job`, which echoes once it is let through, and keeps the input of each call.
#[derive(Clone)]
pub struct Gated {
    inputs: Arc<watch::Sender<Vec<Value>>>,
    gate: Arc<Semaphore>,
}

#[agent(name = "job")]
impl Gated {
    async fn process(&self, input: Value) -> Result<Value> {
        self.inputs.send_modify(|inputs| inputs.push(input.clone()));
        _ = self.gate.acquire().await;
        Ok(input)
    }
}

impl Gated {
    pub fn shut() -> Self {
        Self { inputs: Arc::default(), gate: Semaphore::new(0).into() }
    }

    pub fn open(&self) -> Self {
        self.gate.close();
        self.clone()
    }

    pub fn inputs(&self) -> Vec<Value> {
        self.inputs.borrow().clone()
    }

    pub async fn called(&self, times: usize) {
        self.inputs.subscribe().wait_for(|inputs| inputs.len() >= times).await.unwrap();
    }
}
