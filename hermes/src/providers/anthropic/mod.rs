//! The adapter for Anthropic's Messages API.

mod read;
mod write;

use async_trait::async_trait;

use self::read::Messages;
use self::write::{Options, Thinking};
use super::common::client::{Client, common_settings};
use super::common::endpoint::{Api, Endpoint};
use super::common::plan::Plan;
use crate::chat::{ChatRequest, ChatResponse};
use crate::error::Result;
use crate::model_trait::{DeltaSink, Model};

static API: Api = Api {
    default_url: "https://api.anthropic.com",
    url_variable: "ANTHROPIC_BASE_URL",
    key_variable: "ANTHROPIC_API_KEY",
    key_header: ("x-api-key", ""),
    headers: &[("anthropic-version", "2023-06-01")],
};

/// A model behind Anthropic's Messages API, or a compatible one.
///
/// ```no_run
/// let model = hermes::model::Anthropic::from_env("claude-sonnet-4-6")?.thinking();
/// # Ok::<(), hermes::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Anthropic {
    client: Client,
    options: Options,
}

impl Anthropic {
    /// The model of that name at `base_url`, which may end in `/v1` or not, and may have a query.
    pub fn new(base_url: impl AsRef<str>, model: impl Into<String>) -> Result<Self> {
        Ok(Self::at(Endpoint::new(&API, base_url.as_ref())?, model.into()))
    }

    /// Reads `ANTHROPIC_API_KEY` and `ANTHROPIC_BASE_URL`. The key may be missing only if the URL names another server.
    pub fn from_env(model: impl Into<String>) -> Result<Self> {
        Ok(Self::at(Endpoint::from_env(&API)?, model.into()))
    }

    common_settings!();

    /// Lets the model think as much as it sees fit, within the output cap. For Claude 4.6 and later.
    pub fn thinking(mut self) -> Self {
        self.options.thinking = Thinking::Adaptive;
        self
    }

    /// Lets the model think for up to `tokens`, at least 1,024, on top of the output cap. For Claude 4.6 and earlier.
    pub fn thinking_budget(mut self, tokens: u32) -> Self {
        self.options.thinking = Thinking::Budget(tokens);
        self
    }

    /// Whether to have the provider cache the tools, the instructions and the conversation so far. On by default.
    pub fn prompt_caching(mut self, on: bool) -> Self {
        self.options.caching = on;
        self
    }

    fn at(mut endpoint: Endpoint, model: String) -> Self {
        let path = endpoint.base.path().trim_end_matches('/');
        let path = format!("{}/v1", path.strip_suffix("/v1").unwrap_or(path));
        endpoint.base.set_path(&path);
        Self { client: Client::new(endpoint, model), options: Options { thinking: Thinking::Unset, caching: true } }
    }
}

#[async_trait]
impl Model for Anthropic {
    fn name(&self) -> &str {
        &self.client.model
    }

    fn provider(&self) -> &str {
        "anthropic"
    }

    async fn chat(&self, request: &ChatRequest, deltas: Option<DeltaSink<'_>>) -> Result<ChatResponse> {
        let plan = Plan::new(request, self.output_cap(request))?;
        let body = write::body(self.name(), self.options, &plan)?;
        self.client.chat::<Messages>(&plan, body, deltas).await
    }

    fn output_cap(&self, request: &ChatRequest) -> u32 {
        match self.options.thinking {
            Thinking::Unset => self.client.output_cap(request, write::may_think_unasked(self.name()), 0),
            Thinking::Adaptive => self.client.output_cap(request, true, 0),
            Thinking::Budget(tokens) => self.client.output_cap(request, false, tokens),
        }
    }
}
