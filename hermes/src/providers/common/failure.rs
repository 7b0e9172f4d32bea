//! Reads what a provider said went wrong, and decides whether the Router should try again.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::error::{Error, ErrorKind};

const TOO_LONG: &[&str] = &[
    "context_length_exceeded",              // OpenAI
    "maximum context length",               // OpenAI, DeepSeek, vLLM
    "maximum model length",                 // vLLM
    "prompt is too long",                   // Anthropic
    "exceed context limit",                 // Anthropic
    "exceed_context_size_error",            // llama.cpp
    "context size has been exceeded",       // llama.cpp
    "exceeds the maximum number of tokens", // Gemini
    "exceeds the context",                  // OpenAI, Ollama
    "input is too long",                    // Bedrock
];

/// Codes only: Gemini words a limit per minute just as OpenAI words an empty account.
const OUT_OF_CREDIT: &[&str] =
    &["insufficient_quota", "enforced_spend_limit_reached", "billing_hard_limit_reached", "billing_error"];

const TOO_OFTEN: &[&str] = &["rate_limit", "resource_exhausted"];

/// Keeps an absurd `Retry-After` from overflowing a clock.
const LONGEST_WAIT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// An error that a provider reported. Its text may hold secrets.
pub struct Failure {
    /// `None` for an error inside a reply that had begun well.
    pub status: Option<u16>,
    pub message: String,
    /// The whole report in lower case, since providers put their codes in different fields.
    report: String,
    code: Option<u64>,
    retry_after: Option<Duration>,
}

impl Failure {
    pub fn from_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = serde_json::from_slice(body).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(body)));
        Self { status: Some(status), retry_after: retry_after(headers), ..Self::from_body(&body) }
    }

    pub fn from_body(body: &Value) -> Self {
        // Gemini puts its error in a list.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").unwrap_or(body);
        let words = [&error["message"], &body["message"], error, &body["detail"]].into_iter().find_map(Value::as_str);
        Self {
            status: None,
            message: words.map_or_else(|| error.to_string(), |words| words.trim().into()),
            report: body.to_string().to_lowercase(),
            code: error["code"].as_u64(),
            retry_after: None,
        }
    }

    /// Whether the report holds any of `phrases`, which are in lower case.
    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.report.contains(phrase))
    }

    /// The kind of error, and what the user can change.
    pub fn diagnose(&self) -> (ErrorKind, Option<&'static str>) {
        let permanent = |advice| (ErrorKind::Permanent, Some(advice));
        match self.status {
            status if status == Some(402) || self.says(OUT_OF_CREDIT) => {
                permanent("add credit to the account, or raise its spending limit")
            }
            Some(429) => (ErrorKind::RateLimited, None),
            None if self.code == Some(429) || self.says(TOO_OFTEN) => (ErrorKind::RateLimited, None),
            _ if self.says(TOO_LONG) => {
                (ErrorKind::ContextLength, Some("shorten the conversation, or lower `max_output_tokens`"))
            }
            None | Some(408 | 500..) => (ErrorKind::Transient, None),
            Some(..400) => permanent("redirects are not followed, so set the base URL to the final address"),
            Some(403) => permanent("check that the API key may use this model"),
            Some(status) if status == 401 || self.says(&["api key"]) => permanent("check the API key"),
            Some(404 | 405) => permanent("check the model's name and the base URL"),
            Some(413) => permanent("send less text or smaller images"),
            Some(_) => permanent("check the model's name and the settings of the request"),
        }
    }

    /// An error that says `description`, which must hold no secret.
    pub fn into_error(self, description: String) -> Error {
        let error = match self.diagnose() {
            (kind, Some(advice)) => Error::new(kind, format!("{description} ({advice})")),
            (kind, None) => Error::new(kind, description),
        };
        self.retry_after.into_iter().fold(error, Error::with_retry_after)
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number =
        |name, per_second: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok();
    let date = |name| httpdate::parse_http_date(header(name)?).ok();
    // Counted on the server's own clock, in case ours is off.
    let until_date =
        || Some(date("retry-after")?.duration_since(date("date").unwrap_or_else(SystemTime::now)).unwrap_or_default());
    let wait = number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(until_date)?;
    Some(wait.min(LONGEST_WAIT))
}
