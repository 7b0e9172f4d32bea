//! The limits, price and fallback of a model in a runtime.

use serde::{Deserialize, Serialize};

use crate::budget::Price;
use crate::id::Name;

/// The limits, price and fallback of a model. Its timeout and retries are a `Policy`, under the name `model:NAME`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelSettings {
    /// How many requests may be in flight at once. The default is 5.
    pub concurrency: Option<usize>,
    /// How many requests may be sent in any 60 seconds.
    pub requests_per_minute: Option<u64>,
    /// How many tokens may be asked for in any 60 seconds: estimated input, and the cap on output.
    pub tokens_per_minute: Option<u64>,
    /// What it charges.
    pub price: Option<Price>,
    /// The model to ask when this one is down, slow or rate-limited.
    pub fallback: Option<Name>,
}

impl ModelSettings {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how many requests may be in flight at once.
    pub fn concurrency(self, limit: usize) -> Self {
        Self { concurrency: Some(limit), ..self }
    }

    /// Sets how many requests may be sent in any 60 seconds.
    pub fn requests_per_minute(self, limit: u64) -> Self {
        Self { requests_per_minute: Some(limit), ..self }
    }

    /// Sets how many tokens may be asked for in any 60 seconds.
    pub fn tokens_per_minute(self, limit: u64) -> Self {
        Self { tokens_per_minute: Some(limit), ..self }
    }

    /// Sets what the model charges.
    pub fn price(self, price: Price) -> Self {
        Self { price: Some(price), ..self }
    }

    /// Names the model to ask when this one is down, slow or rate-limited. This one is then not retried, unless
    /// its own policy says so.
    pub fn fallback(self, model: impl Into<Name>) -> Self {
        Self { fallback: Some(model.into()), ..self }
    }
}
