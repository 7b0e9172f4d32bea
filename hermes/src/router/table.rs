//! The routing table: each recipient with its limits and permissions, fixed when the runtime is built.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::gate::Gate;
use super::hook::Hook;
use crate::agent::Agent;
use crate::card::{AgentCard, Directory, Listing, RecipientKind, ToolCard, matches_pattern};
use crate::content::Content;
use crate::context::{Context, Handler};
use crate::envelope::{MessageEnvelope, Reply};
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;
use crate::journal::{CallKind, Opening};
use crate::policy::{Policy, RetryPolicy};
use crate::suggest;
use crate::tool::Tool;

const AGENT_TIMEOUT: Duration = Duration::from_secs(60);
const TOOL_TIMEOUT: Duration = Duration::from_secs(30);
/// Keeps one blocking tool from taking every thread.
const BLOCKING_CONCURRENCY: usize = 16;

pub(crate) struct Router {
    pub directory: Directory,
    /// One for each listing, in the same order.
    pub(super) routes: Vec<Route>,
    pub(super) hooks: Vec<Box<dyn Hook>>,
    pub limits: Limits,
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub content_bytes: usize,
    pub depth: usize,
}

pub(super) struct Route {
    pub handler: Arc<dyn Handler>,
    pub kind: CallKind,
    pub timeout: Option<Duration>,
    /// Whether the timeout counts the time of the calls that the handler makes.
    pub timeout_includes_calls: bool,
    pub retry: RetryPolicy,
    pub gate: Option<Arc<Gate>>,
    /// Its last call ended at once, so the next is not worth a task.
    pub quick: AtomicBool,
    /// The listings of the tools that it may call, or `None` for any.
    tools: Option<Arc<HashSet<usize>>>,
    senders: Vec<Name>,
}

/// A recipient, with what it said of itself.
pub(crate) enum Registration {
    Agent(Arc<dyn Agent>, AgentCard),
    Tool(Arc<dyn Tool>, ToolCard),
    Flow(Arc<dyn Handler>),
}

/// The policies that the runtime was given.
#[derive(Default)]
pub(crate) struct Policies {
    pub general: Policy,
    pub by_name: HashMap<Name, Policy>,
}

impl Router {
    /// `recipients` holds one entry for each name in `directory`.
    pub fn new(
        directory: Directory,
        recipients: HashMap<Name, Registration>,
        policies: &Policies,
        hooks: Vec<Box<dyn Hook>>,
        limits: Limits,
    ) -> Result<Self> {
        if let Some(name) = policies.by_name.keys().find(|name| !recipients.contains_key(*name)) {
            let nearest = suggest::nearest(name, recipients.keys().map(Name::as_str)).unwrap_or_default();
            return Err(config(format!(
                "a policy is set for `{name}`, which is not registered; the nearest name is `{nearest}`"
            )));
        }
        let mut routes: Vec<Route> = Vec::new();
        for actions in directory.listings().chunk_by(|a, b| a.name == b.name) {
            let name = &actions[0].name;
            let own = policies.by_name.get(name).copied().unwrap_or_default();
            let route =
                Route::new(&recipients[name], own, policies.general, &directory).map_err(|e| e.raised_by(name))?;
            routes.extend(actions.iter().map(|_| route.share()));
        }
        Ok(Self { directory, routes, hooks, limits })
    }

    /// Checks that `sender` may call `recipient`. A sender from outside the runtime has no route.
    pub(super) fn permit(&self, sender: &str, sender_route: Option<usize>, recipient: &Listing) -> Result<()> {
        let tools = sender_route.and_then(|route| self.routes[route].tools.as_ref());
        let senders = &self.routes[recipient.index].senders;
        let name = &recipient.name;
        let message = if recipient.kind == RecipientKind::Tool && tools.is_some_and(|t| !t.contains(&recipient.index)) {
            format!("`{sender}` may not call `{name}`: add it to the agent's `tools(..)`")
        } else if !senders.is_empty() && !senders.iter().any(|pattern| matches_pattern(pattern, sender)) {
            format!("`{sender}` may not call `{name}`, which accepts only {}", suggest::list(senders))
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Refused, message))
    }

    /// Checks a request for a new run, and puts it in the one form by which equal requests are known.
    pub fn check_opening(&self, opening: &mut Opening, input: &Content) -> Result<()> {
        let sender = &opening.sender;
        if sender != MessageEnvelope::CALLER && self.directory.has(sender) {
            return Err(Error::new(
                ErrorKind::Refused,
                format!("an envelope from outside cannot name `{sender}` as its sender"),
            ));
        }
        let listing = self.directory.find(&opening.recipient)?;
        self.permit(sender, None, listing)?;
        input.check(self.limits.content_bytes)?;
        if listing.action.as_deref() == Some("process") {
            opening.recipient = listing.name.clone();
        }
        opening.options.as_mut().map_or(Ok(()), |options| options.normalize())
    }
}

impl Route {
    fn new(recipient: &Registration, own: Policy, general: Policy, directory: &Directory) -> Result<Self> {
        let (handler, kind, policy): (Arc<dyn Handler>, _, _) = match recipient {
            Registration::Agent(agent, card) => {
                let default = Policy::new().timeout(AGENT_TIMEOUT).retry(RetryPolicy::default());
                (Arc::new(agent.clone()), CallKind::Agent, card.policy.or(general).or(default))
            }
            Registration::Tool(tool, card) => {
                let mut default = Policy::new().timeout(TOOL_TIMEOUT).retry(RetryPolicy::retries(1));
                default.concurrency = card.blocking.then_some(BLOCKING_CONCURRENCY);
                let kind = if card.idempotent { CallKind::Tool } else { CallKind::Effect };
                (Arc::new(tool.clone()), kind, card.policy.or(general).or(default))
            }
            // A flow does no work of its own, so the runtime's policy is for its steps.
            Registration::Flow(_) if own.concurrency.is_some() => {
                return Err(config("a flow holds no permit: limit its steps' recipients, or set `max_runs`".into()));
            }
            Registration::Flow(flow) => (flow.clone(), CallKind::Flow, Policy::new()),
        };
        let policy = own.or(policy);
        if policy.concurrency == Some(0) {
            return Err(config("a concurrency of 0 would let nothing run".into()));
        }
        let card = if let Registration::Agent(_, card) = recipient { Some(card) } else { None };
        Ok(Self {
            handler,
            kind,
            timeout: policy.timeout,
            timeout_includes_calls: kind != CallKind::Agent,
            retry: policy.retry.unwrap_or(RetryPolicy::none()),
            gate: policy.concurrency.map(Gate::new),
            quick: AtomicBool::new(false),
            tools: card.map(|card| granted(card, directory).map(Arc::new)).transpose()?,
            senders: card.map(|card| card.senders.clone()).unwrap_or_default(),
        })
    }

    /// The route of another action of the same agent, behind the same gate.
    fn share(&self) -> Self {
        let (handler, gate) = (self.handler.clone(), self.gate.clone());
        Self { handler, gate, tools: self.tools.clone(), senders: self.senders.clone(), quick: false.into(), ..*self }
    }
}

fn granted(card: &AgentCard, directory: &Directory) -> Result<HashSet<usize>> {
    let mut granted = HashSet::default();
    for entry in &card.tools {
        let listings = directory.select(entry).map_err(|error| config(format!("in `tools(..)`: {error}")))?;
        granted.extend(listings.iter().map(|listing| listing.index));
    }
    Ok(granted)
}

fn config(message: String) -> Error {
    Error::new(ErrorKind::Config, message)
}

impl Handler for Arc<dyn Agent> {
    fn handle<'a>(&'a self, ctx: &'a Context) -> BoxFuture<'a, Result<Reply>> {
        self.process(ctx.envelope().clone(), ctx).map(|reply| reply?.into_reply()).boxed()
    }
}

impl Handler for Arc<dyn Tool> {
    fn handle<'a>(&'a self, ctx: &'a Context) -> BoxFuture<'a, Result<Reply>> {
        self.call(ctx.envelope().content.clone(), ctx).map(|output| output.map(Reply::from)).boxed()
    }
}
