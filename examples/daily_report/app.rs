//! The tools and the agent that `flow.yaml` names.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use hermes::RuntimeBuilder;
use hermes::prelude::*;

/// The checks that are reported on unless others are named.
pub const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/daily_report/checks.json");

/// The team's reports are added to the file `outbox`.
pub fn app(outbox: &Path) -> Result<RuntimeBuilder> {
    let builder = Runtime::builder().tool(FetchChecks).agent(Summariser).tool(Team { outbox: outbox.into() });
    Ok(builder.flow(Flow::from_yaml(include_str!("flow.yaml"))?))
}

#[message]
struct Check {
    service: String,
    ok: bool,
    millis: u64,
}

#[message]
struct Day {
    checks: Vec<Check>,
}

/// Reads the day's health checks from a JSON file.
#[tool(idempotent)]
fn fetch_checks(source: PathBuf) -> Result<Day> {
    let text =
        fs::read_to_string(&source).map_err(|error| Error::permanent(format!("{}: {error}", source.display())))?;
    Ok(Day { checks: serde_json::from_str(&text)? })
}

#[message]
struct Summary {
    report: String,
}

struct Summariser;

/// Says how each service did. A model-driven agent with the same input and output could take its place.
#[agent(name = "summariser")]
impl Summariser {
    async fn process(&self, day: Day) -> Result<Summary> {
        let mut services = BTreeMap::<_, Vec<_>>::new();
        day.checks.iter().for_each(|check| services.entry(&check.service).or_default().push(check));
        let line = |(service, checks): (_, Vec<&Check>)| {
            let passed = checks.iter().filter(|check| check.ok).count();
            let slowest = checks.iter().map(|check| check.millis).max().unwrap_or_default();
            format!("{service} passed {passed} of {} checks, the slowest in {slowest} ms.", checks.len())
        };
        Ok(Summary { report: services.into_iter().map(line).collect::<Vec<_>>().join(" ") })
    }
}

struct Team {
    outbox: PathBuf,
}

#[tools]
impl Team {
    /// Sends the team a report.
    #[tool]
    fn notify_team(&self, report: String) -> Result<String> {
        writeln!(OpenOptions::new().create(true).append(true).open(&self.outbox)?, "{report}")?;
        Ok(report)
    }
}
