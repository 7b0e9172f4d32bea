//! An outside system, which the store knows nothing of and which takes every request as new.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hermes::prelude::*;

use super::child::signal;

#[derive(Clone)]
pub struct Ledger(PathBuf);

pub struct Entry {
    pub run: String,
    pub message_id: String,
    pub effect: String,
}

#[tools]
impl Ledger {
    /// Enters an effect, and gives its receipt.
    #[tool]
    pub async fn enter(&self, effect: String, ctx: &Context) -> Result<String> {
        travel().await;
        let line = format!("{} {} {effect}\n", ctx.request_id(), ctx.message_id());
        File::options().append(true).create(true).open(&self.0)?.write_all(line.as_bytes())?;
        travel().await;
        Ok(receipt(&effect))
    }
}

/// The way to the system, or back. A kill needs real time to land in.
async fn travel() {
    signal();
    tokio::time::sleep(Duration::from_micros(100)).await;
}

pub fn receipt(effect: &str) -> String {
    format!("receipt-for-{effect}")
}

impl Ledger {
    pub fn inside(folder: &Path) -> Self {
        Self(folder.join("ledger"))
    }

    pub fn entries(&self) -> Vec<Entry> {
        let entry = |line: &str| {
            let mut fields = line.split(' ').map(String::from);
            Some(Entry { run: fields.next()?, message_id: fields.next()?, effect: fields.next()? })
        };
        fs::read_to_string(&self.0).unwrap_or_default().lines().map(|line| entry(line).unwrap()).collect()
    }

    pub fn find(&self, message_id: &str) -> Option<Entry> {
        self.entries().into_iter().find(|entry| entry.message_id == message_id)
    }

    /// A run's effects, sorted.
    pub fn effects_of(&self, run: &str) -> Vec<String> {
        let mut effects: Vec<_> = self.entries().into_iter().filter(|it| it.run == run).map(|it| it.effect).collect();
        effects.sort();
        effects
    }
}
