//! What model calls cost, and how much may be spent.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

use crate::chat::Usage;

/// The most that a call, and everything beneath it, may spend on models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Budget {
    /// Input and output tokens together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// Money, in the currency of the models' prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Budget {
    /// A limit on input and output tokens together.
    pub fn tokens(tokens: u64) -> Self {
        Self { tokens: Some(tokens), cost: None }
    }

    /// A limit on money, in the currency of the models' prices. Every model called under it needs a price.
    pub fn money(cost: f64) -> Self {
        Self::default().cost(cost)
    }

    /// Adds a limit on money.
    pub fn cost(self, cost: f64) -> Self {
        // JSON has no NaN or infinity, and would store either as no limit.
        Self { cost: Some(if cost.is_nan() { 0.0 } else { cost.clamp(0.0, f64::MAX) }), ..self }
    }

    /// The tighter of each limit.
    pub(crate) fn tightest(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.into_iter().chain(b).reduce(|a, b| Self {
            tokens: a.tokens.into_iter().chain(b.tokens).min(),
            cost: a.cost.into_iter().chain(b.cost).reduce(f64::min),
        })
    }
}

/// What a model charges for a million tokens, in any one currency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Price {
    /// For input.
    pub input: f64,
    /// For output.
    pub output: f64,
    /// For input from the provider's cache, if that differs.
    #[serde(default)]
    pub cached: Option<f64>,
    /// For input that is written to the cache, if that differs.
    #[serde(default)]
    pub cache_write: Option<f64>,
}

impl Price {
    /// The prices of a million input tokens and a million output tokens.
    pub fn per_million(input: f64, output: f64) -> Self {
        Self { input, output, cached: None, cache_write: None }
    }

    /// Sets the price of a million tokens from the provider's cache.
    pub fn cached(self, price: f64) -> Self {
        Self { cached: Some(price), ..self }
    }

    /// Sets the price of a million tokens that are written to the cache.
    pub fn cache_write(self, price: f64) -> Self {
        Self { cache_write: Some(price), ..self }
    }

    pub(crate) fn is_valid(&self) -> bool {
        [self.input, self.output]
            .into_iter()
            .chain(self.cached)
            .chain(self.cache_write)
            .all(|price| (0.0..1e12).contains(&price))
    }

    pub(crate) fn of(&self, usage: Usage) -> Spending {
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens.saturating_add(usage.cache_write_tokens));
        let millionths = fresh as f64 * self.input
            + usage.cached_tokens as f64 * self.cached.unwrap_or(self.input)
            + usage.cache_write_tokens as f64 * self.cache_write.unwrap_or(self.input)
            + usage.output_tokens as f64 * self.output;
        Spending { usage, cost: millionths / 1e6 }
    }

    /// The most that so many tokens can cost.
    pub(crate) fn at_most(&self, input_tokens: u64, output_tokens: u64) -> Spending {
        let input = self.cache_write.unwrap_or_default().max(self.input);
        Self::per_million(input, self.output).of(Usage::new(input_tokens, output_tokens))
    }
}

/// Tokens, and what they cost. It dereferences to its [`Usage`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spending {
    /// The tokens.
    #[serde(flatten)]
    pub usage: Usage,
    /// Their cost. A model with no price adds nothing.
    pub cost: f64,
}

impl Spending {
    /// Whether nothing was spent.
    pub fn is_zero(&self) -> bool {
        *self == Self::default()
    }
}

impl std::ops::Deref for Spending {
    type Target = Usage;

    fn deref(&self) -> &Usage {
        &self.usage
    }
}

impl Add for Spending {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { usage: self.usage + other.usage, cost: self.cost + other.cost }
    }
}

impl AddAssign for Spending {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Spending {
    fn sum<I: Iterator<Item = Self>>(spendings: I) -> Self {
        spendings.fold(Self::default(), Add::add)
    }
}

impl std::fmt::Display for Spending {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} tokens in, {} out", self.input_tokens, self.output_tokens)?;
        if self.cost > 0.0 { write!(f, ", cost {:.6}", self.cost) } else { Ok(()) }
    }
}
