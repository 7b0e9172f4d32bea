//! What generated code calls. It is not part of the API.

use std::any::TypeId;
use std::convert::Infallible;
use std::marker::PhantomData;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use {schemars, serde};

use crate::address::{Address, Gives, Named, Takes};
use crate::agent::Agent;
use crate::card::{ActionCard, ToolCard, input_schema, output_schema};
use crate::content::Content;
use crate::context::Context;
use crate::envelope::MessageEnvelope;
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::id::Name;
use crate::suggest;
use crate::tool::Tool;
pub use crate::tool::arguments::read_arguments;
pub use crate::tool::blocking::run_blocking;
pub use crate::tool::methods::{Method, Methods, Pending};

pub type Tools = Vec<Arc<dyn Tool>>;
pub type Bound = Result<Option<Arc<dyn Agent>>>;

/// The three derives as one bound, so that a type without them gets one error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent in a message",
    label = "needs `Serialize`, `Deserialize` and `JsonSchema`",
    note = "put `#[message]` on the type's definition"
)]
pub trait Message: Sized {
    fn read(content: &Content) -> Result<Self>;
    fn write(self) -> Result<Content>;
    fn input_schema() -> Option<Value>;
    fn output_schema() -> Value;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + JsonSchema + 'static> Message for T {
    fn read(content: &Content) -> Result<T> {
        content.decode().map_err(|error| error.context("the input does not fit"))
    }

    fn write(self) -> Result<Content> {
        // The handler has done its work, so this is no fault of the input, and no reason to run it again.
        Content::encode_owned(self).map_err(|error| Error::permanent(error.context("the output")))
    }

    /// Any content reads as `()`.
    fn input_schema() -> Option<Value> {
        (TypeId::of::<T>() != TypeId::of::<()>()).then(input_schema::<T>)
    }

    fn output_schema() -> Value {
        output_schema::<T>()
    }
}

/// [`Message`], for a `where` clause. Methods on a trait with these supertraits would get an error for each.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's argument",
    label = "needs `Serialize`, `Deserialize` and `JsonSchema`",
    note = "put `#[message]` on the type's definition"
)]
pub trait Derived: Serialize + DeserializeOwned + JsonSchema + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + JsonSchema + 'static> Derived for T {}

/// An error that a handler may return.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a handler's error",
    label = "needs an error that is `std::error::Error + Send + Sync`, or text",
    note = "`hermes::Result<T>`, `anyhow::Result<T>` and `Result<T, Box<dyn Error + Send + Sync>>` all work"
)]
pub trait Failure {
    fn into_error(self) -> Error;
}

#[diagnostic::do_not_recommend]
impl<E: Into<BoxError> + 'static> Failure for E {
    fn into_error(self) -> Error {
        Error::from_any(self)
    }
}

/// A handler's return type, as a `Result`.
#[diagnostic::on_unimplemented(message = "`{Self}` is named like a `Result`, but is not one: return `Result<{Self}>`")]
pub trait Returns<const IS_RESULT: bool> {
    type Value;
    type Error;

    fn split(self) -> Result<Self::Value, Self::Error>;
}

impl<T> Returns<false> for T {
    type Value = T;
    type Error = Infallible;

    fn split(self) -> Result<T, Infallible> {
        Ok(self)
    }
}

impl<T, E> Returns<true> for Result<T, E> {
    type Value = T;
    type Error = E;

    fn split(self) -> Self {
        self
    }
}

/// Tells a `Result` under any alias: its inherent constant hides the one from [`NotResult`].
pub struct Probe<T>(PhantomData<T>);

impl<T, E> Probe<Result<T, E>> {
    pub const IS_RESULT: bool = true;
}

pub trait NotResult {
    const IS_RESULT: bool = false;
}

impl<T> NotResult for Probe<T> {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("properties" = {}))]
pub struct NoArguments {}

/// Bad arguments are an error here already, so nobody is asked to approve a call that cannot run.
pub fn approval<A: DeserializeOwned + JsonSchema>(arguments: &Content, test: fn(&A) -> bool) -> Result<bool> {
    read_arguments(arguments).map(|arguments| test(&arguments))
}

/// The value of `#[default = "text"]`, which may be a `String`, a `PathBuf` or an `Option<String>`.
pub fn from_text<T: From<String>>(text: &str) -> T {
    String::from(text).into()
}

/// A doc comment without the space that follows each `///`.
pub fn description(doc: &str) -> String {
    let lines: Vec<_> = doc.trim().lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.join("\n")
}

pub fn action(name: &str, description: String, input_schema: Option<Value>, output_schema: Value) -> ActionCard {
    ActionCard { name: name.into(), description, input_schema, output_schema: Some(output_schema) }
}

/// `Agent::process`, for an agent that has an `output` for each of its actions.
pub fn process<'a>(agent: &'a dyn Agent, envelope: MessageEnvelope, ctx: &'a Context) -> Pending<'a, MessageEnvelope> {
    Box::pin(async move {
        let output = agent.output(&envelope, ctx).ok_or_else(|| unknown_action(agent, &envelope))?;
        Ok(envelope.reply(output.await?))
    })
}

/// The Router checks the action, so only a direct call gets here.
fn unknown_action(agent: &dyn Agent, envelope: &MessageEnvelope) -> Error {
    let card = agent.card();
    let (name, actions) = (&card.name, suggest::list(card.actions.iter().map(|action| &action.name)));
    let message = match &envelope.action {
        Some(action) => format!("`{action}` is not an action of `{name}`, whose actions are {actions}"),
        None => format!("the envelope names no action of `{name}`, whose actions are {actions}"),
    };
    Error::new(ErrorKind::UnknownRecipient, message)
}

/// An item of `tools(..)`: a permission, and perhaps the tool itself.
pub struct Grant {
    pub name: Name,
    tool: Option<Arc<dyn Tool>>,
}

#[diagnostic::on_unimplemented(
    message = "this does not name a tool",
    label = "not a tool, an address or a name",
    note = "write `CountWords` for the function `count_words`, `Billing::REFUND` for a method, or a name in quotes"
)]
pub trait Grantable {
    fn into_grant(self) -> Grant;
}

#[diagnostic::do_not_recommend]
impl<T: Tool> Grantable for T {
    fn into_grant(self) -> Grant {
        Grant { name: self.card().name, tool: Some(Arc::new(self)) }
    }
}

#[diagnostic::do_not_recommend]
impl<I: Serialize + 'static, O: DeserializeOwned + 'static> Grantable for Address<I, O> {
    fn into_grant(self) -> Grant {
        Grant { name: self.to_name(), tool: None }
    }
}

#[diagnostic::do_not_recommend]
impl Grantable for &str {
    fn into_grant(self) -> Grant {
        Grant { name: self.into(), tool: None }
    }
}

pub fn grant(tool: impl Grantable) -> Grant {
    tool.into_grant()
}

/// The tools that come with their grants.
pub fn brought(grants: Vec<Grant>) -> Tools {
    grants.into_iter().filter_map(|grant| grant.tool).collect()
}

/// Stands in for a tool whose definition has an error, so that its uses get none. No such program runs.
pub struct Invalid;

#[async_trait::async_trait]
impl Tool for Invalid {
    fn card(&self) -> ToolCard {
        unreachable!()
    }

    async fn call(&self, _: Content, _: &Context) -> Result<Content> {
        unreachable!()
    }
}

#[diagnostic::do_not_recommend]
impl Named for Invalid {
    fn to_name(&self) -> Name {
        unreachable!()
    }
}

#[diagnostic::do_not_recommend]
impl<I> Takes<I> for Invalid {
    type Reply = Content;

    fn encode(_: I) -> Result<Content> {
        unreachable!()
    }
}

#[diagnostic::do_not_recommend]
impl<O> Gives<O> for Invalid {}
