//! The agents and the tool that `flow.yaml` names.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use hermes::RuntimeBuilder;
use hermes::prelude::*;

/// Payments are lines in the file `ledger`.
pub fn app(ledger: &Path) -> Result<RuntimeBuilder> {
    let agents = Runtime::builder().agent(Helpdesk).agent(Assessor).agent(Accountant);
    Ok(agents.tool(Bank { ledger: ledger.into() }).flow(Flow::from_yaml(include_str!("flow.yaml"))?))
}

#[message]
struct Ticket {
    id: String,
    queue: String,
    paid: u64,
    days_since_purchase: u32,
    problem: String,
}

#[message]
struct Search {
    queue: String,
    limit: usize,
}

#[message]
struct Found {
    tickets: Vec<Ticket>,
}

struct Helpdesk;

#[agent(name = "helpdesk")]
impl Helpdesk {
    /// Lists a queue's open tickets.
    #[action]
    async fn list_open(&self, search: Search) -> Result<Found> {
        let tickets: Vec<Ticket> = serde_json::from_str(include_str!("tickets.json"))?;
        let open = tickets.into_iter().filter(|ticket| ticket.queue == search.queue);
        Ok(Found { tickets: open.take(search.limit).collect() })
    }
}

#[message]
struct Claim {
    ticket: Ticket,
}

#[message]
struct Case {
    ticket: String,
    amount: u64,
}

struct Assessor;

/// Refunds everything for 30 days, and half for 90.
#[agent(name = "assessor")]
impl Assessor {
    async fn process(&self, claim: Claim) -> Result<Case> {
        let Ticket { id, paid, days_since_purchase, .. } = claim.ticket;
        let amount = match days_since_purchase {
            0..=30 => paid,
            31..=90 => paid / 2,
            _ => 0,
        };
        Ok(Case { ticket: id, amount })
    }
}

#[message]
struct Cases {
    cases: Vec<Case>,
}

#[message]
struct Total {
    amount: u64,
    tickets: Vec<String>,
}

struct Accountant;

/// Adds up the cases that are owed something.
#[agent(name = "accountant")]
impl Accountant {
    async fn process(&self, assessed: Cases) -> Result<Total> {
        let amount = assessed.cases.iter().map(|case| case.amount).sum();
        let owed = assessed.cases.into_iter().filter(|case| case.amount > 0);
        Ok(Total { amount, tickets: owed.map(|case| case.ticket).collect() })
    }
}

struct Bank {
    ledger: PathBuf,
}

#[tools]
impl Bank {
    /// Pays the refunds. It is not idempotent, so hermes never repeats it unasked.
    #[tool]
    fn refund(&self, amount: u64, tickets: Vec<String>) -> Result<String> {
        let receipt = format!("refunded {amount} for [{}]", tickets.join(", "));
        writeln!(OpenOptions::new().create(true).append(true).open(&self.ledger)?, "{receipt}")?;
        Ok(receipt)
    }
}
