//! Draws a run's calls against time.

use std::time::Duration;

use super::table::table;
use super::text::{self, BOLD, DIM, line, paint, style_of};
use crate::journal::{CallTrace, Status, Trace, brief, short};
use crate::time::Timestamp;

const COLUMNS: usize = 30;
const MOST_NAMED: usize = 12;

/// `with_content` adds each call's input and output.
pub fn waterfall(trace: &Trace, with_content: bool) -> String {
    let (rows, axis) = (trace.tree(), Axis::of(trace));
    let path = slowest_path(trace, &rows, &axis);
    let mut is_slow = vec![false; trace.calls().len()];
    path.iter().for_each(|(call, _)| is_slow[call.number as usize] = true);

    let row = |(label, call): &(String, &CallTrace)| {
        let mark = if is_slow[call.number as usize] { "*" } else { " " };
        let took = if call.status == Status::Skipped { String::new() } else { short(axis.length_of(call)) };
        let contents = [("in", Some(&call.input)), ("out", call.output.as_ref())];
        let contents = contents.into_iter().filter(|_| with_content);
        let contents = contents.filter_map(|(side, content)| Some(format!("{side}: {}", brief(content?))));
        let remarks: Vec<_> = call.remarks().into_iter().chain(contents).collect();
        let (label, took) = (format!("{mark} {}", line(label)), format!("{took:>8}"));
        [label, text::status(call.status), took, axis.bar(call), line(&remarks.join("; "))]
    };
    let scale = format!("0{:>1$}", short(axis.length), COLUMNS - 1);
    let heading = paint(BOLD, line(&trace.heading())) + "\n";
    let mut lines = vec![heading, table(["  CALL", "STATUS", "    TOOK", &scale, ""], rows.iter().map(row))];

    let ends: Vec<_> = path.iter().filter(|(_, is_leaf)| *is_leaf).map(|(call, _)| call).collect();
    let name =
        |call: &&&CallTrace| format!("{} {}", line(&brief(&call.label())), paint(DIM, short(axis.length_of(call))));
    let named: Vec<_> = ends.iter().take(MOST_NAMED).map(name).collect();
    let more = if ends.len() > MOST_NAMED { format!(" → {} more", ends.len() - MOST_NAMED) } else { String::new() };
    lines.extend((!named.is_empty()).then(|| format!("\n* slowest path: {}{more}", named.join(" → "))));
    for (by, totals) in [("agent", trace.usage_by_agent()), ("model", trace.usage_by_model())] {
        lines.extend(totals.iter().map(|(name, spent)| format!("  {by} {}: {spent}", line(name))));
    }
    lines.join("\n")
}

struct Axis {
    start: Timestamp,
    length: Duration,
}

impl Axis {
    /// It runs to the present for a run that has not finished.
    fn of(trace: &Trace) -> Self {
        let start = trace.calls().first().map_or_else(Timestamp::now, CallTrace::called_at);
        let last = trace.calls().iter().flat_map(|call| call.states.last()).map(|(_, at)| *at).max();
        Self {
            start,
            length: last.filter(|_| trace.status().is_finished()).unwrap_or_else(Timestamp::now).since(start),
        }
    }

    fn length_of(&self, call: &CallTrace) -> Duration {
        call.duration().unwrap_or_else(|| (self.start + self.length).since(call.called_at()))
    }

    fn end_of(&self, call: &CallTrace) -> Timestamp {
        call.called_at() + self.length_of(call)
    }

    fn column(&self, at: Timestamp) -> usize {
        ((at.since(self.start).as_secs_f64() / self.length.as_secs_f64() * COLUMNS as f64) as usize).min(COLUMNS - 1)
    }

    /// Solid while an attempt works, and shaded through queues, backoffs and waits.
    fn bar(&self, call: &CallTrace) -> String {
        let mut cells = [' '; COLUMNS];
        let ends = call.states.iter().skip(1).map(|(_, at)| *at).chain([self.end_of(call)]);
        let mut stretches: Vec<_> =
            call.states.iter().zip(ends).filter(|((status, _), _)| !status.is_finished()).collect();
        // However short an attempt was, it shows.
        stretches.sort_by_key(|((status, _), _)| *status == Status::Running);
        for (&(status, from), to) in stretches {
            let cell = if status == Status::Running { '█' } else { '░' };
            cells[self.column(from)..=self.column(to.max(from))].fill(cell);
        }
        paint(style_of(call.status), String::from_iter(cells))
    }
}

/// The calls that the run's end waited for, in order, each with whether nothing beneath it is on the path.
///
/// Under each, they are the call that ended last, the last to end before that one was made, and so on.
fn slowest_path<'a>(trace: &'a Trace, rows: &[(String, &'a CallTrace)], axis: &Axis) -> Vec<(&'a CallTrace, bool)> {
    let mut children = vec![Vec::new(); trace.calls().len()];
    for (_, call) in rows.iter().filter(|(_, call)| call.status != Status::Skipped) {
        call.parent.into_iter().for_each(|parent| children[parent as usize].push(*call));
    }
    let (mut path, mut stack) = (Vec::new(), Vec::from_iter(trace.calls().first()));
    while let Some(call) = stack.pop() {
        let beneath = &mut children[call.number as usize];
        path.push((call, beneath.is_empty()));
        beneath.sort_by_key(|child| axis.end_of(child));
        let mut next_made = None;
        for &child in beneath.iter().rev() {
            if next_made.is_none_or(|made| axis.end_of(child) <= made) {
                next_made = Some(child.called_at());
                stack.push(child);
            }
        }
    }
    path
}
