//! What an audit found, and how it is printed.

use std::fmt::{self, Display};

use hermes::prelude::*;

#[message]
pub struct Report {
    pub pages: usize,
    pub links: usize,
    pub findings: Vec<Finding>,
}

#[message]
pub struct Finding {
    pub page: String,
    pub line: Option<usize>,
    pub problem: String,
}

impl Finding {
    pub fn unchecked(page: String, reason: impl Display) -> Self {
        Self { page, line: None, problem: format!("not checked: {reason}") }
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for Finding { page, line, problem } in &self.findings {
            let line = line.map(|line| format!(":{line}")).unwrap_or_default();
            // A page must not be able to send commands to the terminal.
            writeln!(f, "{}", format!("{page}{line}: {problem}").replace(char::is_control, "\u{fffd}"))?;
        }
        write!(f, "Pages: {}. Local links: {}. Findings: {}.", self.pages, self.links, self.findings.len())
    }
}

/// The start and end of a long text.
pub fn abridge(text: &str) -> String {
    const START: usize = 24;
    const END: usize = 6;

    let lines: Vec<&str> = text.lines().collect();
    match lines.len().saturating_sub(START + END) {
        0 | 1 => lines.join("\n"),
        cut => format!("{}\n… {cut} more lines …\n{}", lines[..START].join("\n"), lines[START + cut..].join("\n")),
    }
}
