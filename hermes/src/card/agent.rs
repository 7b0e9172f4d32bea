//! An agent's card.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::schema::{input_schema, output_schema};
use crate::address::Named;
use crate::budget::Budget;
use crate::id::Name;
use crate::policy::{Policy, RetryPolicy};

/// An agent's name, abilities and permissions. It is read once, when the runtime is built.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct AgentCard {
    /// The name that it is called by.
    pub name: Name,
    /// What it does, for people and models.
    pub description: String,
    /// The JSON Schema of its input, if known and it lists no actions.
    pub input_schema: Option<Value>,
    /// The JSON Schema of its output, if known and it lists no actions.
    pub output_schema: Option<Value>,
    /// Its actions. An agent that lists none is given any action that a caller names.
    pub actions: Vec<ActionCard>,
    /// The tools that it may call, as names or patterns such as `files.*`.
    pub tools: Vec<Name>,
    /// Who may call it, as names or patterns. Empty means anyone.
    pub senders: Vec<Name>,
    /// Its own timeout, retries and concurrency limit.
    pub policy: Policy,
    /// What does its work, which decides its defaults.
    pub nature: Nature,
    /// The models that it needs, so that a missing one is found when the runtime is built.
    pub models: Vec<Name>,
}

/// What does an agent's work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Nature {
    /// Code in this process. An attempt has 60 s, and its clock stops while it awaits a call.
    #[default]
    Code,
    /// A model's loop. An attempt has 5 minutes, its calls included.
    ModelDriven,
    /// Another process. A request is repeated only if it surely was not taken, or if repeating it is safe.
    Remote {
        /// Whether it is safe to repeat, or recognises a repeated `message_id`.
        idempotent: bool,
    },
}

impl AgentCard {
    /// The card of an agent that takes anything and may call no tools.
    pub fn new(name: impl Into<Name>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Says what the agent does.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Says that the agent takes a `T`, so that flows can be checked against it.
    pub fn input<T: JsonSchema>(self) -> Self {
        Self { input_schema: Some(input_schema::<T>()), ..self }
    }

    /// Says that the agent gives a `T`.
    pub fn output<T: JsonSchema>(self) -> Self {
        Self { output_schema: Some(output_schema::<T>()), ..self }
    }

    /// Adds an action, addressed as `agent.action`. A call that names none gets `process`, or the only one.
    pub fn action(mut self, action: ActionCard) -> Self {
        self.actions.push(action);
        self
    }

    /// Lets the agent call a tool, or all that match a pattern such as `files.*`.
    pub fn tool(mut self, tool: impl Named) -> Self {
        self.tools.push(tool.to_name());
        self
    }

    /// Accepts calls from `sender`, and from now on only from those listed. The application is `caller`.
    pub fn sender(mut self, sender: impl Into<Name>) -> Self {
        self.senders.push(sender.into());
        self
    }

    /// Sets how long one attempt may work.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { policy: self.policy.timeout(timeout), ..self }
    }

    /// Sets how failed attempts are repeated.
    pub fn retry(self, retry: RetryPolicy) -> Self {
        Self { policy: self.policy.retry(retry), ..self }
    }

    /// Sets how many calls may work at once, over all actions and runs.
    pub fn concurrency(self, limit: usize) -> Self {
        Self { policy: self.policy.concurrency(limit), ..self }
    }

    /// Sets what each call may spend on models, with everything beneath it.
    pub fn budget(self, budget: Budget) -> Self {
        Self { policy: self.policy.budget(budget), ..self }
    }
}

/// One action of an agent.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ActionCard {
    /// The part of its address after the agent's name.
    pub name: Name,
    /// What it does, for people and models.
    pub description: String,
    /// The JSON Schema of its input, if known.
    pub input_schema: Option<Value>,
    /// The JSON Schema of its output, if known.
    pub output_schema: Option<Value>,
}

impl ActionCard {
    /// An action that takes an `I` and gives an `O`.
    pub fn new<I: JsonSchema, O: JsonSchema>(name: impl Into<Name>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            input_schema: Some(input_schema::<I>()),
            output_schema: Some(output_schema::<O>()),
        }
    }
}
