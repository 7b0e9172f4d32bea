//! Embeds any number of texts, in batches that servers take.

use serde::Deserialize;
use serde_json::{Value, json};

use super::read::usage;
use crate::chat::{Embeddings, Usage, estimate_tokens};
use crate::error::{Error, ErrorKind, Result};
use crate::providers::common::client::Client;

/// OpenAI takes 2,048, but Gemini only 100. It also keeps a reply well under the size limit.
const MAX_BATCH_TEXTS: usize = 100;
/// OpenAI takes 300,000.
const MAX_BATCH_TOKENS: u64 = 250_000;

#[derive(Deserialize)]
struct Item {
    /// Gemini leaves out an index of 0.
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

pub async fn embed(client: &Client, texts: &[String]) -> Result<Embeddings> {
    if let Some(position) = texts.iter().position(String::is_empty) {
        return Err(Error::new(
            ErrorKind::BadInput,
            format!("text {position} is empty, so has no embedding: leave it out"),
        ));
    }
    let endpoint = &client.endpoint;
    let mut all = Embeddings { vectors: Vec::with_capacity(texts.len()), usage: Some(Usage::default()) };
    while all.vectors.len() < texts.len() {
        let batch = first_batch(&texts[all.vectors.len()..]);
        let body = client.with_extra_body(json!({ "model": client.model, "input": batch, "encoding_format": "float" }));
        let response = endpoint.post("embeddings", &body).await?.map_err(|failure| endpoint.error(failure))?;
        let body = endpoint.read_json(response).await?;
        let unfit = || endpoint.unexpected(&format!("no vector for each of {} texts in {body}", batch.len()));
        all.vectors.extend(vectors(&body["data"], batch.len()).ok_or_else(unfit)?);
        let spent = Some(usage(&body["usage"])).filter(|spent| spent.total_tokens() > 0);
        all.usage = all.usage.zip(spent).map(|(before, spent)| before + spent);
    }
    Ok(all)
}

fn first_batch(texts: &[String]) -> &[String] {
    let mut tokens = 0;
    let fitting = texts.iter().take(MAX_BATCH_TEXTS).take_while(|text| {
        tokens += estimate_tokens(text);
        tokens <= MAX_BATCH_TOKENS
    });
    &texts[..fitting.count().max(1)]
}

/// The vectors in the order of their texts, if there is exactly one for each.
fn vectors(data: &Value, count: usize) -> Option<Vec<Vec<f32>>> {
    let mut items = Vec::<Item>::deserialize(data).ok()?;
    items.sort_by_key(|item| item.index);
    let unnumbered = items.iter().all(|item| item.index == 0);
    let in_place = items.iter().enumerate().all(|(position, item)| item.index == position);
    (items.len() == count && (unnumbered || in_place)).then(|| items.into_iter().map(|item| item.embedding).collect())
}
