//! A set of tools that can be listed and called with no runtime.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use futures_util::FutureExt;
use serde_json::{Value, json};
use smol_str::format_smolstr;

use super::text::{SHOWN_CHARS, abridge, as_text, cut};
use super::traits::{IntoTools, Tool};
use crate::card::{Directory, ToolCard};
use crate::content::Content;
use crate::context::{Context, Standalone};
use crate::envelope::{MessageEnvelope, MessageType};
use crate::error::{Error, ErrorKind, Result};
use crate::id::{Name, mix};
use crate::suggest;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_FUNCTION_NAME: usize = 64;

/// Tools by name, for a model loop of your own, or to hand to a runtime as one.
///
/// It checks arguments, applies timeouts and catches panics. Retries, concurrency limits, approvals and
/// records need a runtime.
#[derive(Clone, Default)]
pub struct ToolRegistry {
    tools: BTreeMap<Name, Entry>,
    /// The registered name for each function name.
    functions: HashMap<Name, Name>,
    timeout: Option<Duration>,
}

#[derive(Clone)]
struct Entry {
    tool: Arc<dyn Tool>,
    card: ToolCard,
}

impl ToolRegistry {
    /// A registry with no tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the timeout of the tools that have none of their own. The default is 30 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Adds a tool, or all those of a value. If a name is taken or not allowed, it adds none.
    pub fn register(&mut self, tools: impl IntoTools) -> Result<&mut Self> {
        let entries: Vec<_> = tools.into_tools().into_iter().map(|tool| Entry { card: tool.card(), tool }).collect();
        // A runtime's rules for names, so that it will take whatever is here.
        let mut names = Directory::default();
        for Entry { card, .. } in &entries {
            names.add_tool(card)?;
            if self.functions.contains_key(&function_name(&card.name)) {
                let message = format!("cannot register `{}`: the name is registered twice", card.name);
                return Err(Error::new(ErrorKind::Config, message));
            }
        }
        for entry in entries {
            self.functions.insert(function_name(&entry.card.name), entry.card.name.clone());
            self.tools.insert(entry.card.name.clone(), entry);
        }
        Ok(self)
    }

    /// Each tool's card, in the order of their names.
    pub fn cards(&self) -> impl ExactSizeIterator<Item = &ToolCard> {
        self.tools.values().map(|entry| &entry.card)
    }

    /// One tool's card. An error names the nearest tool that exists.
    pub fn card(&self, name: &str) -> Result<&ToolCard> {
        self.find(name).map(|entry| &entry.card)
    }

    /// The `tools` of an OpenAI chat request.
    ///
    /// A name that the format does not allow, such as `files.read`, is given one that it does. Calls take either.
    pub fn openai_tools(&self) -> Vec<Value> {
        let describe = |card: &ToolCard| {
            let (name, description, parameters) = (function_name(&card.name), &card.description, &card.input_schema);
            json!({
                "type": "function",
                "function": { "name": name, "description": description, "parameters": parameters },
            })
        };
        self.cards().map(describe).collect()
    }

    /// Calls a tool once, and gives its whole output.
    ///
    /// Dropping the future, like a timeout, stops an async tool at its next `await`. A thread runs on.
    pub async fn call(&self, name: &str, arguments: impl Into<Content>) -> Result<Content> {
        let Entry { tool, card } = self.find(name)?;
        let limit = card.policy.timeout.or(self.timeout).unwrap_or(DEFAULT_TIMEOUT);
        let attempt = AssertUnwindSafe(attempt(&**tool, &card.name, arguments.into())).catch_unwind();
        let (error, cut_off) = match tokio::time::timeout(limit, attempt).await {
            Ok(Ok(Ok(output))) => return Ok(output),
            Ok(Ok(Err(error))) => (error.clone(), error.kind() == ErrorKind::ConnectionLost),
            Ok(Err(panic)) => (Error::from_panic(panic), false),
            Err(_) => {
                let message = format!("timed out after {}", humantime::format_duration(limit));
                (Error::new(ErrorKind::Timeout, message), true)
            }
        };
        Err(if cut_off && !card.idempotent { error.doubted() } else { error }.raised_by(&card.name))
    }

    /// As [`call`](Self::call), but gives text for a model, cut at 4,096 characters with a note that says so.
    pub async fn call_text(&self, name: &str, arguments: impl Into<Content>) -> Result<String> {
        let output = self.call(name, arguments).await?;
        let advice = "For the rest, ask the tool for a smaller part; in code, `ToolRegistry::call` gives it all.";
        Ok(cut(&as_text(&output), SHOWN_CHARS, advice).into_owned())
    }

    fn find(&self, name: &str) -> Result<&Entry> {
        let entry = self.tools.get(name).or_else(|| self.tools.get(self.functions.get(name)?));
        entry.ok_or_else(|| {
            let message = match suggest::nearest(name, self.tools.keys().map(Name::as_str)) {
                Some(nearest) => format!("there is no tool `{}`; the nearest name is `{nearest}`", abridge(name)),
                None => format!("there is no tool `{}`, nor any other", abridge(name)),
            };
            Error::new(ErrorKind::UnknownRecipient, message)
        })
    }
}

async fn attempt(tool: &dyn Tool, name: &Name, arguments: Content) -> Result<Content> {
    // Nothing is stored, so any size will do, but reading is recursive.
    arguments.check(usize::MAX)?;
    if tool.needs_approval(&arguments)? {
        let message = "this call needs a person's approval, which only a `Runtime` can ask for";
        return Err(Error::new(ErrorKind::Refused, message));
    }
    let mut envelope = MessageEnvelope::new(name.clone(), arguments.clone());
    envelope.message_type = MessageType::ToolCall;
    tool.call(arguments, &Context(Arc::new(Standalone::new(envelope)))).await
}

/// A name that fits `[A-Za-z0-9_-]{1,64}`. One that had to change ends in a hash, so that it stays distinct.
fn function_name(name: &Name) -> Name {
    let fits = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if name.len() <= LONGEST_FUNCTION_NAME && name.chars().all(fits) {
        return name.clone();
    }
    let suffix = format!("_{:08x}", mix(0, name.as_bytes()) as u32);
    let stem = name.chars().map(|c| if fits(c) { c } else { '_' }).take(LONGEST_FUNCTION_NAME - suffix.len());
    format_smolstr!("{}{suffix}", String::from_iter(stem))
}

/// The tools alone: in a runtime, its own default timeout applies.
#[diagnostic::do_not_recommend]
impl IntoTools for ToolRegistry {
    fn into_tools(self) -> Vec<Arc<dyn Tool>> {
        self.tools.into_values().map(|entry| entry.tool).collect()
    }
}

impl fmt::Debug for ToolRegistry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_set().entries(self.tools.keys()).finish()
    }
}
