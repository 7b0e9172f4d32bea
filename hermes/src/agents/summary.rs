//! What is left of folded turns: a line for each thing said, and in the end only the first and the latest lines.

use std::collections::VecDeque;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::extract::extract;
use super::results::Said;
use crate::chat::{ToolCall, Turn, estimate_tokens};

const WORDS_CHARS: usize = 200;
const TOOL_CHARS: usize = 80;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Summary {
    lines: VecDeque<String>,
    /// How many lines after the first are gone.
    dropped: u64,
    tokens: u64,
}

impl Summary {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn tokens(&self) -> u64 {
        self.tokens
    }

    /// Adds whole steps or turns, favouring what bears on `goal`.
    pub fn add(&mut self, folded: &[Said], goal: &str) {
        let mut calls = <&[ToolCall]>::default().iter();
        for Said { message, source } in folded {
            let words = || extract(message.text(), goal, WORDS_CHARS);
            match message.turn() {
                Turn::Tool { text, .. } => {
                    let Some((call, source)) = calls.next().zip(*source) else { continue };
                    let arguments = call.arguments.to_string();
                    let (arguments, gave) = (extract(&arguments, "", TOOL_CHARS), extract(text, goal, TOOL_CHARS));
                    self.push(format!("Result {} of {} {arguments}: {gave}", source.number, call.name));
                }
                Turn::Assistant { text, tool_calls, .. } => {
                    calls = tool_calls.iter();
                    if !text.is_empty() {
                        self.push(format!("You: {}", words()));
                    }
                }
                Turn::User { .. } | Turn::System { .. } => self.push(format!("User: {}", words())),
            }
        }
    }

    /// Drops the oldest lines but the first, which often holds the goal.
    pub fn trim(&mut self, tokens: u64) {
        while self.tokens > tokens
            && let Some(line) = self.lines.remove(1)
        {
            (self.tokens, self.dropped) = (self.tokens.saturating_sub(line_tokens(&line)), self.dropped + 1);
        }
    }

    fn push(&mut self, line: String) {
        let line = line.replace('\n', " ");
        self.tokens += line_tokens(&line);
        self.lines.push_back(line);
    }
}

fn line_tokens(line: &str) -> u64 {
    estimate_tokens(line) + 1
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, line) in self.lines.iter().enumerate() {
            writeln!(f, "{line}")?;
            if index == 0 && self.dropped > 0 {
                writeln!(f, "({} lines are left out.)", self.dropped)?;
            }
        }
        Ok(())
    }
}
