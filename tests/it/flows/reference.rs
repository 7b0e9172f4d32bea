//! Random flows, and a plain interpreter that takes their steps one at a time.

use std::collections::BTreeMap;

use hermes::flow::{OnFailure, Step};
use hermes::prelude::*;
use proptest::prelude::*;

/// A step. It names earlier steps by index, so a list of them has no cycle.
#[derive(Clone, Debug)]
pub struct Spec {
    depends_on: Vec<usize>,
    /// It runs if that step's `n` is even.
    when: Option<usize>,
    /// It goes through that step's `list`.
    for_each: Option<usize>,
    /// It is sent the sum of these steps' `n`. Those marked have a default.
    sum: Vec<(usize, bool)>,
    /// It repeats until its `n` is under 60, for at most 3 rounds.
    repeats: bool,
    is_faulty: bool,
    continues: bool,
}

pub fn specs() -> impl Strategy<Value = Vec<Spec>> {
    use proptest::bool::weighted;
    use proptest::collection::vec;
    use proptest::option;

    let step = || 0..60usize;
    let links = (
        vec(step(), 0..3),
        option::weighted(0.3, step()),
        option::weighted(0.2, step()),
        vec((step(), weighted(0.5)), 0..3),
    );
    vec((links, weighted(0.15), weighted(0.25), weighted(0.75)), 1..10).prop_map(|drafts| {
        let mut specs: Vec<Spec> = Vec::new();
        for (index, ((depends_on, when, for_each, sum), repeats, is_faulty, continues)) in
            drafts.into_iter().enumerate()
        {
            // A fan-out gives a list, which has no `n` to read.
            let readable = |step: usize| step.checked_rem(index).filter(|&step| specs[step].for_each.is_none());
            let spec = Spec {
                depends_on: depends_on.into_iter().filter_map(|step| step.checked_rem(index)).collect(),
                when: when.and_then(readable),
                for_each: for_each.and_then(readable),
                sum: sum.into_iter().filter_map(|(step, has_default)| Some((readable(step)?, has_default))).collect(),
                repeats,
                is_faulty,
                continues,
            };
            specs.push(spec);
        }
        specs
    })
}

/// What the recipient of step `index` does. `None` is a failure.
pub fn work(index: usize, specs: &[Spec], input: &Value) -> Option<Value> {
    let hash = input.to_string().bytes().fold(index as u64, |hash, byte| (hash * 31 + u64::from(byte)) % 1_000_003);
    let list: Vec<_> = (0..hash % 4).map(|item| json!({ "item": hash + item % 2 })).collect();
    (!specs[index].is_faulty || hash % 3 == 0).then(|| json!({ "n": hash % 100, "list": list }))
}

pub fn in_code(specs: &[Spec]) -> Flow {
    specs.iter().enumerate().rev().fold(Flow::new("f"), |flow, (index, spec)| {
        let mut step = Step::from(format!("s{index}")).depends_on(spec.depends_on.iter().map(|it| format!("s{it}")));
        if let Some(it) = spec.when {
            step = step.when(format!("s{it}.output.n"), |n: u64| n.is_multiple_of(2));
        }
        if let Some(it) = spec.for_each {
            step = step.for_each(&format!("s{it}.output.list")).concurrency(2);
        }
        if !spec.sum.is_empty() {
            let paths =
                spec.sum.iter().map(|&(it, default)| format!("s{it}.output.n{}", if default { "?" } else { "" }));
            let sum = |all: Vec<Option<u64>>| json!({ "sum": all.into_iter().flatten().sum::<u64>() });
            step = step.input_with(paths.collect::<Vec<_>>(), sum);
        }
        if spec.repeats {
            step = step.until("output.n", |n: u64| n < 60).max_rounds(3);
        }
        flow.step(step.on_error(if spec.continues { OnFailure::Continue } else { OnFailure::Fail }))
    })
}

pub fn in_a_file(specs: &[Spec]) -> Flow {
    let mut text = "flow:\n  id: f\n  steps:\n".to_owned();
    for (index, spec) in specs.iter().enumerate() {
        let terms = spec
            .sum
            .iter()
            .map(|&(it, default)| format!("s{it}.output.n{}", if default { " | default(0)" } else { "" }));
        let sum = terms.collect::<Vec<_>>().join(" + ");
        let lines = [
            Some(format!("tool: s{index}")),
            Some(format!("depends_on: {:?}", spec.depends_on.iter().map(|it| format!("s{it}")).collect::<Vec<_>>())),
            spec.when.map(|it| format!("when: s{it}.output.n % 2 == 0")),
            spec.for_each.map(|it| format!("for_each: s{it}.output.list")),
            (!sum.is_empty()).then(|| format!("inputs: {{ sum: '{{{{ {sum} }}}}' }}")),
            spec.repeats.then(|| format!("until: s{index}.output.n < 60\n      max_rounds: 3")),
            spec.continues.then(|| "on_error: continue".into()),
        ];
        text += &format!("    - id: s{index}\n");
        text.extend(lines.into_iter().flatten().map(|line| format!("      {line}\n")));
    }
    Flow::from_yaml(&text).unwrap()
}

#[derive(Debug, Default)]
pub struct Expected {
    /// Each call that can be made, as its step and input. A run that succeeds makes them all.
    pub calls: Vec<(usize, String)>,
    /// The steps that fail the flow. Which one does so first is a race.
    pub culprits: Vec<usize>,
    pub result: Value,
}

#[derive(Clone, PartialEq)]
enum Ending {
    Gave(Value),
    Failed,
    Skipped,
    /// It failed the flow, or comes after a step that did.
    Never,
}

impl Spec {
    fn before(&self) -> BTreeMap<String, usize> {
        let read = self.sum.iter().map(|it| it.0).chain(self.when).chain(self.for_each);
        read.chain(self.depends_on.iter().copied()).map(|step| (format!("s{step}"), step)).collect()
    }
}

pub fn interpret(specs: &[Spec], input: &Value) -> Expected {
    let mut run = Interpreter { specs, input, endings: Vec::new(), expected: Expected::default() };
    for index in 0..specs.len() {
        let ending = run.step(index);
        run.endings.push(ending);
    }
    let is_last = |&step: &usize| specs.iter().all(|spec| !spec.before().values().any(|&it| it == step));
    let last = (0..specs.len()).filter(is_last).map(|step| (format!("s{step}"), step)).collect();
    Expected { result: run.passed_on(&last).unwrap_or_default(), ..run.expected }
}

struct Interpreter<'a> {
    specs: &'a [Spec],
    input: &'a Value,
    endings: Vec<Ending>,
    expected: Expected,
}

impl Interpreter<'_> {
    fn output(&self, step: usize) -> Option<Value> {
        if let Ending::Gave(output) = &self.endings[step] { Some(output.clone()) } else { None }
    }

    fn n(&self, step: usize) -> Option<u64> {
        self.output(step)?["n"].as_u64()
    }

    fn passed_on(&self, steps: &BTreeMap<String, usize>) -> Option<Value> {
        match steps.len() {
            0 => Some(self.input.clone()),
            1 => self.output(*steps.values().next()?),
            _ => Some(steps.iter().filter_map(|(id, &step)| Some((id.clone(), self.output(step)?))).collect()),
        }
    }

    fn step(&mut self, index: usize) -> Ending {
        let (spec, before) = (&self.specs[index], self.specs[index].before());
        if before.values().any(|&step| self.endings[step] == Ending::Never) {
            return Ending::Never;
        }
        let all_skipped = !before.is_empty() && before.values().all(|&step| self.endings[step] == Ending::Skipped);
        if all_skipped || spec.when.is_some_and(|step| self.n(step).is_none_or(|n| n % 2 == 1)) {
            return Ending::Skipped;
        }
        let terms = spec.sum.iter().map(|&(step, has_default)| self.n(step).or(has_default.then_some(0)));
        let sum = terms.sum::<Option<u64>>().map(|sum| json!({ "sum": sum }));
        let or_sum = |default| if spec.sum.is_empty() { default } else { sum.clone() };

        let (ending, has_failed) = match spec.for_each.map(|step| self.output(step)) {
            None => {
                let Some(input) = or_sum(self.passed_on(&before)) else { return Ending::Skipped };
                self.rounds(index, input).map_or((Ending::Failed, true), |output| (Ending::Gave(output), false))
            }
            Some(None) => return Ending::Skipped,
            Some(Some(source)) => {
                let inputs = source["list"].as_array().unwrap().iter().map(|item| or_sum(Some(item.clone())));
                let Some(inputs) = inputs.collect::<Option<Vec<_>>>() else { return Ending::Skipped };
                let outputs: Vec<_> = inputs.into_iter().map(|input| self.rounds(index, input)).collect();
                (Ending::Gave(json!(outputs)), outputs.contains(&None))
            }
        };
        if has_failed && !spec.continues {
            self.expected.culprits.push(index);
            return Ending::Never;
        }
        ending
    }

    fn rounds(&mut self, index: usize, mut value: Value) -> Option<Value> {
        for _ in 0..3 {
            self.expected.calls.push((index, value.to_string()));
            value = work(index, self.specs, &value)?;
            if !self.specs[index].repeats || value["n"].as_u64() < Some(60) {
                return Some(value);
            }
        }
        None
    }
}
