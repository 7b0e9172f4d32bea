//! What the runtime's tests share.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryStreamExt};
pub use hermes::RuntimeBuilder;
use hermes::journal::{Event, Store};
pub use hermes::prelude::*;
pub use hermes::store::MemoryStore;
pub use hermes::testing::{FaultyStore, ScriptedAgent, ScriptedTool, TraceAssertions};
use tempfile::TempDir;
pub use tokio::time::{Instant, sleep, timeout};

pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub const fn millis(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// Lets everything happen that needs no more than a moment.
pub async fn settle() {
    sleep(millis(100)).await;
}

/// An agent made of a closure.
#[derive(Clone)]
pub struct Code {
    card: AgentCard,
    body: Arc<dyn Fn(Content, Context) -> BoxFuture<'static, Result<Value>> + Send + Sync>,
    entries: Counter,
}

/// An agent that may call every tool.
pub fn code<F>(name: &str, body: impl Fn(Content, Context) -> F + Send + Sync + 'static) -> Code
where
    F: Future<Output = Result<Value>> + Send + 'static,
{
    let body = Arc::new(move |input, ctx| body(input, ctx).boxed());
    Code { card: AgentCard::new(name).tool("*"), body, entries: Counter::default() }
}

/// An agent that gives its input to each of `recipients` in turn, and replies with the last output.
pub fn relay<const N: usize>(name: &str, recipients: [&'static str; N]) -> Code {
    code(name, move |input, ctx| async move {
        let mut output = Value::Null;
        for to in recipients {
            output = ctx.call(to, &input).await?;
        }
        Ok(output)
    })
}

impl Code {
    pub fn with(self, change: impl FnOnce(AgentCard) -> AgentCard) -> Self {
        Self { card: change(self.card), ..self }
    }

    /// How often its handler has run from the top.
    pub fn calls(&self) -> usize {
        self.entries.get()
    }
}

#[async_trait]
impl Agent for Code {
    fn card(&self) -> AgentCard {
        self.card.clone()
    }

    async fn process(&self, envelope: MessageEnvelope, ctx: &Context) -> Result<MessageEnvelope> {
        self.entries.next();
        Ok(envelope.reply((self.body)(envelope.content.clone(), ctx.clone()).await?))
    }
}

#[derive(Clone, Default)]
pub struct Counter(Arc<AtomicUsize>);

impl Counter {
    /// 0, then 1, and so on.
    pub fn next(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }
}

pub fn connection_lost() -> Error {
    std::io::Error::from(std::io::ErrorKind::ConnectionReset).into()
}

/// An error that does not say whether to try again.
pub fn plain(message: &str) -> Error {
    Error::new(ErrorKind::Failed, message)
}

/// Where a test's runs are kept.
#[derive(Debug)]
pub enum Backend {
    InMemory,
    Shared(MemoryStore),
    Sqlite(TempDir),
}

/// The stores that outlast a runtime. A failing test's output names the one that it had reached.
pub fn durable_backends() -> impl Iterator<Item = Backend> {
    backends().filter(|backend| !matches!(backend, Backend::InMemory))
}

pub fn backends() -> impl Iterator<Item = Backend> {
    let all = [Backend::InMemory, Backend::Shared(MemoryStore::new()), Backend::Sqlite(TempDir::new().unwrap())];
    all.into_iter().inspect(|backend| println!("on {backend:?}"))
}

impl Backend {
    pub async fn open(&self, builder: RuntimeBuilder) -> Runtime {
        match self {
            Self::InMemory => builder.in_memory().unwrap(),
            _ => builder.store(self.store().await).await.unwrap(),
        }
    }

    pub async fn faulty(&self) -> FaultyStore {
        FaultyStore::new(self.store().await)
    }

    async fn store(&self) -> Arc<dyn Store> {
        match self {
            Self::InMemory => panic!("an in-memory runtime shares no store"),
            Self::Shared(store) => Arc::new(store.clone()),
            Self::Sqlite(folder) => hermes::store::open(folder.path().join("runs.db").to_str().unwrap()).await.unwrap(),
        }
    }
}

/// Starts `to` as the run `run`, and returns once `store` has crashed under it.
pub async fn start_and_crash(builder: RuntimeBuilder, store: FaultyStore, to: &str) {
    let runtime = builder.store(store.clone()).await.unwrap();
    _ = runtime.start(to, json!({})).id("run").await;
    timeout(secs(600), store.crashed()).await.expect("the run reaches the crash");
}

/// Waits until the run is in this state.
pub async fn reach(runtime: &Runtime, id: &str, status: Status) {
    for _ in 0..1000 {
        if runtime.status(id).await.is_ok_and(|now| now == status) {
            return;
        }
        settle().await;
    }
    panic!("the run never became {status}:\n{}", runtime.trace(id).await.unwrap());
}

/// The whole journal of a run that has finished, or will.
pub async fn journal(runtime: &Runtime, id: &str) -> Vec<Event> {
    runtime.events(id).try_collect().await.unwrap()
}

/// Gives the error, which must be of this kind and say each of `parts`.
#[track_caller]
pub fn assert_error<T: Debug>(result: Result<T>, kind: ErrorKind, parts: &[&str]) -> Error {
    let error = result.expect_err("an error");
    assert_eq!(error.kind(), kind, "{error:?}");
    for part in parts {
        assert!(error.to_string().contains(part), "`{part}` is not in: {error}");
    }
    error
}

/// The paused clock has moved this many whole seconds.
#[track_caller]
pub fn assert_took(since: Instant, seconds: u64) {
    assert_eq!(since.elapsed().as_secs(), seconds, "it took {:?}", since.elapsed());
}

pub fn live_tasks() -> usize {
    tokio::runtime::Handle::current().metrics().num_alive_tasks()
}
