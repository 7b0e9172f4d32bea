//! The adapter for OpenAI's chat completions and embeddings, and for the servers that copy them.

mod embeddings;
mod read;
mod write;

use async_trait::async_trait;

use self::read::Completions;
use super::common::client::{Client, common_settings};
use super::common::endpoint::{Api, Endpoint};
use super::common::plan::Plan;
use crate::chat::{ChatRequest, ChatResponse, Embeddings};
use crate::error::Result;
use crate::model_trait::{DeltaSink, Model};

static API: Api = Api {
    default_url: "https://api.openai.com/v1",
    url_variable: "OPENAI_BASE_URL",
    key_variable: "OPENAI_API_KEY",
    key_header: ("authorization", "Bearer "),
    headers: &[],
};

/// A model behind OpenAI's API, or a compatible one: Gemini, DeepSeek, Ollama, vLLM, llama.cpp and others.
///
/// ```
/// let model = hermes::model::OpenAi::new("http://127.0.0.1:11434/v1", "qwen3")?.max_output_tokens(1_000);
/// # Ok::<(), hermes::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OpenAi {
    client: Client,
}

impl OpenAi {
    /// The model of that name at `base_url`, which is what comes before `/chat/completions`. It may have a query.
    pub fn new(base_url: impl AsRef<str>, model: impl Into<String>) -> Result<Self> {
        Ok(Self { client: Client::new(Endpoint::new(&API, base_url.as_ref())?, model.into()) })
    }

    /// Reads `OPENAI_API_KEY` and `OPENAI_BASE_URL`. The key may be missing only if the URL names another server.
    pub fn from_env(model: impl Into<String>) -> Result<Self> {
        Ok(Self { client: Client::new(Endpoint::from_env(&API)?, model.into()) })
    }

    common_settings!();
}

#[async_trait]
impl Model for OpenAi {
    fn name(&self) -> &str {
        &self.client.model
    }

    fn provider(&self) -> &str {
        "openai"
    }

    async fn chat(&self, request: &ChatRequest, deltas: Option<DeltaSink<'_>>) -> Result<ChatResponse> {
        let plan = Plan::new(request, self.output_cap(request))?;
        let body = write::body(&self.client, &plan, deltas.is_some())?;
        self.client.chat::<Completions>(&plan, body, deltas).await
    }

    fn output_cap(&self, request: &ChatRequest) -> u32 {
        self.client.output_cap(request, write::reasons(self.name()), 0)
    }

    async fn embed(&self, texts: &[String]) -> Result<Embeddings> {
        embeddings::embed(&self.client, texts).await
    }
}
