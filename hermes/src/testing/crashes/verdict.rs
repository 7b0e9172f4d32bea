//! Compares a trial that crashed with those that did not.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::report::{CrashFault, CrashFaultKind};
use super::trial::Trial;
use crate::content::Content;
use crate::error::Result;
use crate::id::Name;
use crate::journal::{Status, Trace, WaitReason, brief, contrast};

/// What a trial came to.
pub(super) struct Outcome {
    recipient: Name,
    pub status: Status,
    result: Value,
    effects: BTreeMap<Name, Vec<Content>>,
    /// What the trial met on its way.
    pub faults: Vec<CrashFault>,
}

impl Outcome {
    pub async fn of(trial: &Trial<'_>, recipient: &Name) -> Result<Self> {
        let mut effects = BTreeMap::<_, Vec<_>>::new();
        trial.effects.done().into_iter().for_each(|(name, detail)| effects.entry(name).or_default().push(detail));
        let diverged = trial.diverged.iter().filter_map(|wait| {
            let WaitReason::Diverged { recipient, content, .. } = &wait.reason else { return None };
            let (before, now) = (brief(content), brief(&wait.content));
            let detail = format!("it was asked for with {now}, where `{recipient}` had been called with {before}");
            Some(fault(CrashFaultKind::Diverged, &wait.recipient, detail))
        });
        let stuck =
            trial.stuck.iter().map(|wait| fault(CrashFaultKind::Stuck, recipient, format!("it waits on {wait}")));
        let (faults, trace) = (diverged.chain(stuck).collect(), trial.trace().await?);
        let (status, result) = trace.map_or((Status::Pending, Value::Null), |trace| (trace.status(), result(&trace)));
        Ok(Self { recipient: recipient.clone(), status, result, effects, faults })
    }

    /// The fields of the result that differ even without a crash, as a recorded clock does.
    pub fn unstable_fields(&self, again: &Self) -> BTreeSet<String> {
        let mut fields = BTreeSet::new();
        contrast(&self.result, &again.result, &mut |path| fields.insert(path.into()));
        fields
    }

    /// Effects are counted and not compared, since a recorded clock in their arguments is no fault.
    pub fn judge(mut self, expected: &Self, unstable: &BTreeSet<String>) -> Vec<CrashFault> {
        if self.faults.iter().any(|fault| fault.kind == CrashFaultKind::Stuck) {
            return self.faults;
        }
        for name in BTreeSet::from_iter(self.effects.keys().chain(expected.effects.keys())) {
            let [seen, due] =
                [&self.effects, &expected.effects].map(|all| all.get(name).map_or(&[][..], Vec::as_slice));
            let (kind, more, fewer) = match seen.len().cmp(&due.len()) {
                std::cmp::Ordering::Equal => continue,
                std::cmp::Ordering::Greater => (CrashFaultKind::Repeated, seen, due),
                std::cmp::Ordering::Less => (CrashFaultKind::Lost, due, seen),
            };
            let count = |among: &[Content], detail: &Content| among.iter().filter(|other| *other == detail).count();
            let example = more.iter().find(|detail| count(more, detail) > count(fewer, detail)).map(brief);
            let (seen, due, example) = (seen.len(), due.len(), example.unwrap_or_default());
            self.faults.push(fault(kind, name, format!("it happened {seen} times and not {due}, with {example}")));
        }
        if let Some(found) = contrast(&expected.result, &self.result, &mut |path| unstable.contains(path)) {
            let [due, seen] = found.sides.map(|side| side.map_or("nothing".into(), brief));
            let detail = format!("`{}` is {seen} and not {due}", brief(&found.path));
            self.faults.push(fault(CrashFaultKind::ResultChanged, &self.recipient, detail));
        }
        self.faults
    }
}

fn fault(kind: CrashFaultKind, subject: &str, detail: String) -> CrashFault {
    CrashFault { kind, subject: subject.into(), detail, crashes: Vec::new() }
}

fn result(trace: &Trace) -> Value {
    let root = trace.calls().first();
    let error = root.and_then(|root| root.error.as_ref()).map(|error| error.message());
    let mut result = json!({ "status": trace.status(), "error": error, "output": root.map(|root| &root.output) });
    forget_when_decided(&mut result);
    result
}

/// A crash delays a person's decision, and that is no change to the result.
fn forget_when_decided(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(forget_when_decided),
        Value::Object(fields) => {
            if ["approved", "content", "by", "reason"].iter().all(|key| fields.contains_key(*key)) {
                fields.remove("at");
            }
            fields.values_mut().for_each(forget_when_decided);
        }
        _ => {}
    }
}
