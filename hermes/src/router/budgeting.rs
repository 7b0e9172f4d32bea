//! Decides whether a model's attempt fits the budgets above it.

use crate::budget::{Budget, Price, Spending};
use crate::error::{Error, ErrorKind, Result};

/// A lowered cap on output below this would only buy a reply that is cut off.
const LEAST_OUTPUT: u64 = 16;
/// Output that is kept back for the call that is to follow.
const OUTPUT_LEFT: u64 = 64;

/// A budget, and how much of it is gone.
pub(super) struct Account<'a> {
    pub holder: &'a str,
    pub budget: Budget,
    pub spent: Spending,
    pub reserved: Spending,
}

pub(super) struct Want {
    pub input: u64,
    pub output: u64,
    /// The cap on output is only the model's default, so it may be lowered to fit.
    pub flexible: bool,
    /// The input tokens of a call that must still fit afterwards.
    pub leaving: Option<u64>,
}

/// The cap on output that the attempt may have, or `None` if that depends on attempts that are in flight.
pub(super) fn allowance(accounts: &[Account], want: &Want, price: Option<&Price>) -> Result<Option<u64>> {
    let mut allowed = want.output;
    for account in accounts {
        if account.budget.cost.is_some() && price.is_none() {
            let message = format!(
                "`{}` has a budget in money, and this model has no price: set one in its settings",
                account.holder
            );
            return Err(Error::new(ErrorKind::Config, message));
        }
        let price = price.copied().unwrap_or_default();
        let least = if want.flexible { LEAST_OUTPUT.min(want.output) } else { want.output };
        let room = output_room(account.budget, account.spent, want, &price).filter(|&room| room >= least);
        let Some(room) = room else { return Err(exhausted(account, want.input + least)) };
        if !account.reserved.is_zero()
            && output_room(account.budget, account.spent + account.reserved, want, &price) < Some(want.output)
        {
            allowed = 0;
        }
        allowed = allowed.min(room);
    }
    Ok((allowed > 0 || want.output == 0).then_some(allowed))
}

/// How many output tokens fit after `used` and the input, or `None` if even the input does not.
fn output_room(budget: Budget, used: Spending, want: &Want, price: &Price) -> Option<u64> {
    let after = want.leaving.map_or_else(Spending::default, |input| price.at_most(input, OUTPUT_LEFT));
    let fixed = used + price.at_most(want.input, 0) + after;
    let by_tokens = budget.tokens.map_or(Some(u64::MAX), |limit| limit.checked_sub(fixed.total_tokens()))?;
    let by_cost = match budget.cost.map(|limit| limit - fixed.cost) {
        Some(left) if left < 0.0 => return None,
        Some(left) if price.output > 0.0 => (left * 1e6 / price.output) as u64,
        _ => u64::MAX,
    };
    Some(by_tokens.min(by_cost))
}

fn exhausted(Account { holder, budget, spent, .. }: &Account, needed: u64) -> Error {
    let tokens = budget.tokens.map(|limit| format!("{} of {limit} tokens", spent.total_tokens()));
    let cost = budget.cost.map(|limit| format!("{:.6} of {limit} in money", spent.cost));
    let used: Vec<_> = tokens.into_iter().chain(cost).collect();
    let message = format!(
        "the budget of `{holder}` has no room for a request of {needed} tokens, having spent {}",
        used.join(" and ")
    );
    Error::new(ErrorKind::Budget, message)
}
