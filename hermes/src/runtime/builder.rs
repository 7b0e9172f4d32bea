//! Gathers recipients and settings, checks them, and makes a [`Runtime`].

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::handle::Runtime;
use crate::agent::Agent;
use crate::card::Directory;
use crate::error::{Error, ErrorKind, Result};
use crate::flow::Flow;
use crate::id::Name;
use crate::journal::Store;
use crate::orchestrator;
use crate::policy::{Policy, RetryPolicy};
use crate::router::{Hook, Limits, Policies, Registration, Router};
use crate::run::{Engine, Settings};
use crate::store::{self, MemoryStore};
use crate::tool::{IntoTools, Tool};

/// Makes a [`Runtime`]. Mistakes in what it is given are reported by the method that names the store.
#[must_use]
pub struct RuntimeBuilder {
    agents: Vec<Arc<dyn Agent>>,
    tools: Vec<Arc<dyn Tool>>,
    flows: Vec<Flow>,
    hooks: Vec<Box<dyn Hook>>,
    policies: Policies,
    limits: Limits,
    settings: Settings,
    memory: MemoryStore,
}

impl Runtime {
    /// A builder with nothing registered, and the default settings.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder {
            agents: Vec::new(),
            tools: Vec::new(),
            flows: Vec::new(),
            hooks: Vec::new(),
            policies: Policies::default(),
            limits: Limits { content_bytes: 16 << 20, depth: 32 },
            settings: Settings {
                run_timeout: Duration::from_secs(20 * 60),
                max_runs: 100_000,
                shutdown_grace: Duration::from_secs(20),
            },
            memory: MemoryStore::new(),
        }
    }
}

impl RuntimeBuilder {
    /// Registers an agent, and the function tools that it lists.
    pub fn agent(mut self, agent: impl Agent) -> Self {
        self.agents.push(Arc::new(agent));
        self
    }

    /// Registers a tool, the tools of a `#[tools]` value, or those of a `ToolRegistry`.
    pub fn tool(mut self, tools: impl IntoTools) -> Self {
        self.tools.extend(tools.into_tools());
        self
    }

    /// Registers a flow.
    pub fn flow(mut self, flow: Flow) -> Self {
        self.flows.push(flow);
        self
    }

    /// Adds a hook. Requests pass hooks in the order that they were added, and replies in reverse.
    pub fn hook(mut self, hook: impl Hook) -> Self {
        self.hooks.push(Box::new(hook));
        self
    }

    /// Sets the retries of every recipient that does not set its own.
    pub fn retry(mut self, retry: RetryPolicy) -> Self {
        self.policies.general.retry = Some(retry);
        self
    }

    /// Sets the timeout of an attempt, for every recipient that does not set its own.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.policies.general.timeout = Some(timeout);
        self
    }

    /// Sets one recipient's timeout, retries or concurrency limit, over what its card says.
    pub fn policy(mut self, recipient: impl Into<Name>, policy: Policy) -> Self {
        let earlier = self.policies.by_name.entry(recipient.into()).or_default();
        *earlier = policy.or(*earlier);
        self
    }

    /// Sets how long a whole run may work. The default is 20 minutes.
    pub fn run_timeout(mut self, timeout: Duration) -> Self {
        self.settings.run_timeout = timeout;
        self
    }

    /// Sets how many new runs may be live at once. Further callers wait, by priority. The default is 100,000.
    pub fn max_runs(mut self, limit: usize) -> Self {
        self.settings.max_runs = limit;
        self
    }

    /// Sets the size limit of a call's input or output. The default is 16 MiB.
    pub fn max_content_bytes(mut self, limit: usize) -> Self {
        self.limits.content_bytes = limit;
        self
    }

    /// Sets how deep calls may nest. The default is 32.
    pub fn max_depth(mut self, limit: usize) -> Self {
        self.limits.depth = limit;
        self
    }

    /// Sets how long `shutdown` lets live runs go on. The default is 20 seconds.
    pub fn shutdown_grace(mut self, grace: Duration) -> Self {
        self.settings.shutdown_grace = grace;
        self
    }

    /// Sets how many finished runs [`in_memory`](Self::in_memory) keeps. The default is 1,000.
    pub fn keep_finished(self, runs: usize) -> Self {
        Self { memory: self.memory.keep_finished(runs), ..self }
    }

    /// Makes a runtime whose runs are lost with its process.
    pub fn in_memory(self) -> Result<Runtime> {
        let (settings, store) = (self.settings, Arc::new(self.memory.clone()));
        Ok(Runtime { engine: Engine::new(self.router()?, settings, store, true) })
    }

    /// Makes a runtime on the store that `dsn` names, such as `sqlite://hermes.db`, and recovers its runs.
    pub async fn open(self, dsn: impl AsRef<str>) -> Result<Runtime> {
        // Checked first, so that a mistake leaves no file behind.
        let (settings, router) = (self.settings, self.router()?);
        recovered(router, settings, store::open(dsn.as_ref()).await?).await
    }

    /// Makes a runtime on `store`, and recovers its runs.
    pub async fn store(self, store: impl Store) -> Result<Runtime> {
        let settings = self.settings;
        recovered(self.router()?, settings, Arc::new(store)).await
    }

    fn router(self) -> Result<Router> {
        if self.settings.max_runs == 0 {
            return Err(Error::new(ErrorKind::Config, "a `max_runs` of 0 would let nothing run"));
        }
        let mut registered = Registered::default();
        self.tools.into_iter().try_for_each(|tool| registered.tool(tool))?;
        for agent in self.agents {
            for tool in agent.tools() {
                if !registered.has_this(&tool) {
                    registered.tool(tool)?;
                }
            }
            let card = agent.card();
            registered.directory.add_agent(&card)?;
            registered.by_name.insert(card.name.clone(), Registration::Agent(agent, card));
        }
        let names: Vec<Name> = self.flows.iter().map(|flow| flow.name().into()).collect();
        let flows = orchestrator::install(self.flows, &mut registered.directory)?;
        registered.by_name.extend(names.into_iter().zip(flows.into_iter().map(Registration::Flow)));
        Router::new(registered.directory, registered.by_name, &self.policies, self.hooks, self.limits)
    }
}

async fn recovered(router: Router, settings: Settings, store: Arc<dyn Store>) -> Result<Runtime> {
    let engine = Engine::new(router, settings, store, false);
    engine.recover().await?;
    Ok(Runtime { engine })
}

#[derive(Default)]
struct Registered {
    directory: Directory,
    by_name: HashMap<Name, Registration>,
}

impl Registered {
    fn tool(&mut self, tool: Arc<dyn Tool>) -> Result<()> {
        let card = tool.card();
        self.directory.add_tool(&card)?;
        self.by_name.insert(card.name.clone(), Registration::Tool(tool, card));
        Ok(())
    }

    /// Several agents may bring the same function tool along. Another tool of that name is a mistake.
    fn has_this(&self, tool: &Arc<dyn Tool>) -> bool {
        let type_of = |tool: &Arc<dyn Tool>| (&**tool as &dyn Any).type_id();
        matches!(self.by_name.get(&tool.card().name), Some(Registration::Tool(known, _)) if type_of(known) == type_of(tool))
    }
}
