//! Draws a flow.

use super::check::words;
use super::definition::Flow;
use super::plan::Plan;
use super::step::Step;

impl Flow {
    /// The flow as a Mermaid flowchart. An approval is a hexagon, and the way into a step with `when` is dotted.
    pub fn to_mermaid(&self) -> String {
        let plan = Plan::new(self, &mut self.report());
        let boxes = self.steps.iter().enumerate().map(|(index, step)| {
            let (open, close) = match step.kind.map(|kind| words(kind).0) {
                _ if step.is_approval() => ("{{", "}}"),
                Some("flow") => ("[[", "]]"),
                _ => ("[", "]"),
            };
            format!("    s{index}{open}\"{}\"{close}\n", label(step))
        });
        let arrows = plan.nodes.iter().enumerate().flat_map(|(index, node)| {
            let arrow = if node.when.is_some() { "-.->" } else { "-->" };
            node.before.iter().map(move |earlier| format!("    s{earlier} {arrow} s{index}\n"))
        });
        ["flowchart TD\n".to_owned()].into_iter().chain(boxes).chain(arrows).collect()
    }
}

fn label(step: &Step) -> String {
    let name = step.title.as_deref().unwrap_or(&step.id);
    let heading = if name == step.to { name.into() } else { format!("{name}: {}", step.to) };
    let controls = step.formulas().filter(|(key, _)| !key.starts_with("inputs")).map(|(key, formula)| {
        let key = key.replace('_', " ");
        match formula.written.as_str() {
            Some(text) => format!("{key} {}", text.trim().trim_start_matches("{{").trim_end_matches("}}").trim()),
            None if formula.is_closure() => format!("{key} (in code)"),
            None => format!("{key} {}", formula.written),
        }
    });
    [heading].into_iter().chain(controls).map(|line| escape(&line)).collect::<Vec<_>>().join("<br>")
}

/// Mermaid reads a label as HTML and Markdown, and writes a character's code as `#34;`.
fn escape(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '#' | '&' | '<' | '>' | '`' | '*' | '\\' | '%' | '$' => format!("#{};", u32::from(c)),
        _ if c.is_control() => " ".into(),
        _ => c.into(),
    };
    text.chars().map(escape).collect()
}
