//! Shows a run as it goes: a line for each call that has ended, above the calls that are under way.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::StreamExt;
use indicatif::{ProgressBar, ProgressStyle};

use super::output::{PROGRESS, note};
use super::text::{self, DIM, line, paint};
use crate::id::Id;
use crate::journal::{CallKind, Change, Event, Status, Update, brief, short};
use crate::runtime::Runtime;
use crate::time::Timestamp;

const TICK: Duration = Duration::from_millis(100);
const MOST_LINES: usize = 8;
/// How much of what a model is writing is shown, in bytes.
const TAIL: usize = 48;

pub struct Progress<'a> {
    runtime: &'a Runtime,
    id: &'a Id,
    is_shown: bool,
    /// The first event that has not been shown.
    seq: u32,
    underway: BTreeMap<u32, Call>,
}

struct Call {
    label: String,
    since: Timestamp,
    status: Status,
    words: String,
}

/// The spinner, for as long as this lives.
struct Spinner(ProgressBar);

impl<'a> Progress<'a> {
    pub fn new(runtime: &'a Runtime, id: &'a Id, seq: u32, is_shown: bool) -> Self {
        Self { runtime, id, is_shown, seq, underway: BTreeMap::new() }
    }

    /// Shows the run until `work` ends.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        if !self.is_shown {
            return work.await;
        }
        let spinner = Spinner::start();
        let ended = tokio::select! {
            ended = work => ended,
            never = self.watch(&spinner.0) => match never {},
        };
        let events = self.runtime.journal(self.id).await.unwrap_or_default();
        events.into_iter().for_each(|event| self.read(event));
        ended
    }

    /// A finished run's stream ends at once, so that of a run which is being resumed is opened again.
    async fn watch(&mut self, spinner: &ProgressBar) -> std::convert::Infallible {
        let mut tick = tokio::time::interval(TICK);
        loop {
            let mut updates = self.runtime.stream(self.id);
            loop {
                tokio::select! {
                    update = updates.next() => match update {
                        Some(Ok(update)) => self.take(update),
                        _ => break,
                    },
                    _ = tick.tick() => self.draw(spinner),
                }
            }
            tick.tick().await;
        }
    }

    fn take(&mut self, update: Update) {
        match update {
            Update::Event(event) => self.read(event),
            Update::Text { call, text, .. } if let Some(Call { words, .. }) = self.underway.get_mut(&call) => {
                words.push_str(&text.replace('\n', " "));
                words.drain(..words.floor_char_boundary(words.len().saturating_sub(TAIL)));
            }
            _ => {}
        }
    }

    fn read(&mut self, event: Event) {
        let is_new = event.seq >= self.seq;
        self.seq = self.seq.max(event.seq + 1);
        let Some(status) = event.status().filter(|_| event.call != 0) else { return };
        if let Change::Called(calling) = &event.change
            && !matches!(calling.kind, CallKind::Decision | CallKind::Record | CallKind::Wait)
        {
            let label = calling.place.as_ref().map_or_else(|| brief(&calling.recipient), brief);
            self.underway.insert(event.call, Call { label, since: event.at, status, words: String::new() });
        }
        let Some(call) = self.underway.get_mut(&event.call) else { return };
        call.status = status;
        if status.is_finished() && is_new {
            let took = paint(DIM, short(event.at.since(call.since)));
            note(format_args!(
                "{} {}  {took}",
                paint(text::style_of(status), format!("{status:9}")),
                line(&call.label)
            ));
        }
        // One that did not succeed may be taken up again.
        if matches!(status, Status::Success | Status::Skipped) {
            self.underway.remove(&event.call);
        }
    }

    fn draw(&self, spinner: &ProgressBar) {
        let mut calls = self.underway.values().filter(|call| !call.status.is_finished());
        let row = |call: &Call| format!("\n  {:7} {}  {}", call.status, line(&call.label), line(&call.words));
        let rows: String = calls.by_ref().take(MOST_LINES).map(row).collect();
        let more = Some(calls.count()).filter(|&more| more > 0).map(|more| format!("\n  and {more} more"));
        spinner.set_message(format!("run {}{rows}{}", line(self.id), more.unwrap_or_default()));
        spinner.tick();
    }
}

impl Spinner {
    fn start() -> Self {
        let style = ProgressStyle::with_template("{spinner:.cyan} {elapsed} {msg}").expect("the template is valid");
        let spinner = ProgressBar::new_spinner().with_style(style);
        *PROGRESS.lock() = Some(spinner.clone());
        Self(spinner)
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        PROGRESS.lock().take();
        self.0.finish_and_clear();
    }
}
