//! This process's figures, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt;

use axum::http::header;
use axum::response::IntoResponse;

use super::shared::App;
use crate::journal::tally::{BUCKETS, ENDINGS, Tally};

/// Gives what this process has done since the API was made, for Prometheus.
#[utoipa::path(
    get, path = "/metrics", tag = "server", responses((status = OK, body = String, content_type = "text/plain"))
)]
pub(super) async fn get_metrics(app: App) -> impl IntoResponse {
    let (tally, live) = app.runtime.engine.read_meter();
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], Exposition { tally, live }.to_string())
}

struct Exposition {
    tally: Tally,
    live: usize,
}

impl fmt::Display for Exposition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // A name holds no line break, which is all else that would need escaping.
        let label = |name: &str| format!("recipient=\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""));
        let recipients: BTreeMap<_, _> = self.tally.recipients.iter().map(|(name, it)| (label(name), it)).collect();
        let spenders = || recipients.iter().filter(|(_, figures)| !figures.spent.is_zero());

        let name = family(f, "hermes_runs_live", "gauge", "Runs that this process is driving.")?;
        writeln!(f, "{name} {}", self.live)?;
        let name = family(f, "hermes_runs_started_total", "counter", "Runs that were accepted.")?;
        writeln!(f, "{name} {}", self.tally.runs_opened)?;
        let name = family(f, "hermes_runs_finished_total", "counter", "Runs that ended.")?;
        for (status, count) in ENDINGS.iter().zip(self.tally.runs_ended) {
            writeln!(f, "{name}{{status=\"{status}\"}} {count}")?;
        }
        let name = family(f, "hermes_calls_total", "counter", "Calls that ended.")?;
        for (recipient, figures) in &recipients {
            for (status, count) in ENDINGS.iter().zip(figures.ended) {
                writeln!(f, "{name}{{{recipient},status=\"{status}\"}} {count}")?;
            }
        }
        let name = family(f, "hermes_retries_total", "counter", "Attempts that failed and were followed by another.")?;
        for (recipient, figures) in &recipients {
            writeln!(f, "{name}{{{recipient}}} {}", figures.retries)?;
        }
        let name = family(f, "hermes_attempt_seconds", "histogram", "How long attempts took.")?;
        for (recipient, figures) in &recipients {
            let mut within = 0;
            for (bound, count) in BUCKETS.iter().zip(figures.buckets) {
                within += count;
                writeln!(f, "{name}_bucket{{{recipient},le=\"{bound}\"}} {within}")?;
            }
            writeln!(f, "{name}_bucket{{{recipient},le=\"+Inf\"}} {}", figures.attempts)?;
            writeln!(f, "{name}_sum{{{recipient}}} {}", figures.busy.as_secs_f64())?;
            writeln!(f, "{name}_count{{{recipient}}} {}", figures.attempts)?;
        }
        let name = family(f, "hermes_tokens_total", "counter", "Tokens that were paid for.")?;
        for (recipient, figures) in spenders() {
            writeln!(f, "{name}{{{recipient},direction=\"input\"}} {}", figures.spent.input_tokens)?;
            writeln!(f, "{name}{{{recipient},direction=\"output\"}} {}", figures.spent.output_tokens)?;
        }
        let name = family(f, "hermes_cost_total", "counter", "Their cost, in the currency of the models' prices.")?;
        spenders().try_for_each(|(recipient, figures)| writeln!(f, "{name}{{{recipient}}} {}", figures.spent.cost))
    }
}

fn family(f: &mut fmt::Formatter, name: &'static str, kind: &str, help: &str) -> Result<&'static str, fmt::Error> {
    writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}").map(|()| name)
}
