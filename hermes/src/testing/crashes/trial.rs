//! Takes one run to its end, through at most one crash.

use std::collections::VecDeque;

use foldhash::HashSet;
use futures_util::TryStreamExt;

use super::effects::Effects;
use crate::content::Content;
use crate::error::{ErrorKind, Result};
use crate::id::{Id, Name};
use crate::journal::{Answer, Change, RunFilter, Store, Trace, Wait, WaitReason, brief, load};
use crate::runtime::{Decide, Runtime, RuntimeBuilder};
use crate::store::MemoryStore;
use crate::testing::stores::FaultyStore;

/// Every trial has the same id, so that the ids beneath it are the same too.
const RUN: &str = "crash-test";

pub(super) type Process = Box<dyn Fn() -> RuntimeBuilder + Send + Sync>;
pub(super) type Decider = Box<dyn Fn(&Runtime, &Wait) -> Decide + Send + Sync>;

/// What the world outside the runtime does in every trial.
pub(super) struct Scenario {
    pub to: Name,
    pub input: Result<Content>,
    pub decide: Decider,
    pub signals: VecDeque<(Name, Content)>,
}

pub(super) struct Trial<'a> {
    scenario: &'a Scenario,
    process: Process,
    store: MemoryStore,
    unsent: VecDeque<(Name, Content)>,
    answered: HashSet<Id>,
    pub effects: Effects,
    pub diverged: Vec<Wait>,
    pub stuck: Option<Wait>,
}

impl<'a> Trial<'a> {
    pub fn new(scenario: &'a Scenario, effects: Effects, process: Process) -> Self {
        let (store, unsent) = (MemoryStore::new().keep_finished(usize::MAX), scenario.signals.clone());
        let (answered, diverged) = (HashSet::default(), Vec::new());
        Self { scenario, process, store, unsent, answered, effects, diverged, stuck: None }
    }

    /// A way into the trial's store, for one process.
    pub fn connect(&self) -> FaultyStore {
        FaultyStore::new(self.store.clone())
    }

    /// Lives as one process, until every run has ended or `store` crashes.
    pub async fn live(&mut self, store: &FaultyStore) -> Result<()> {
        let effects = self.effects.clone();
        let runtime = (self.process)().store_watched(store.clone(), |recipient| effects.watch(recipient)).await?;
        let ended = tokio::select! {
            biased;
            () = store.crashed() => Ok(()),
            ended = self.finish_all(&runtime) => ended,
        };
        effects.settle().await;
        runtime.engine.kill().await;
        if store.has_crashed() { Ok(()) } else { ended }
    }

    /// The run's trace, unless nothing of it was committed.
    pub async fn trace(&self) -> Result<Option<Trace>> {
        let events = load(&self.store, RUN, 0).await?;
        Ok((!events.is_empty()).then(|| Trace::new(RUN.into(), &events)))
    }

    /// The last thing in the run's journal, in words.
    pub async fn latest(&self) -> Result<String> {
        let trace = self.trace().await?;
        let events = load(&self.store, RUN, 0).await?;
        let last = events.iter().rfind(|event| event.status().is_some());
        let call = trace.as_ref().zip(last).and_then(|(trace, event)| trace.calls().get(event.call as usize));
        Ok(match (call, last) {
            (Some(call), _) => format!("`{}` was {}", brief(&call.label()), call.status),
            (None, Some(_)) => "the run was just opened".into(),
            (None, None) => "nothing was written".into(),
        })
    }

    /// The run, and then those that it starts.
    async fn finish_all(&mut self, runtime: &Runtime) -> Result<()> {
        if self.store.summary(RUN).await?.is_none() {
            runtime.start(self.scenario.to.as_str(), self.scenario.input.clone()?).id(RUN).await?;
        }
        let (mut finished, everything) = (HashSet::default(), RunFilter { limit: usize::MAX, ..RunFilter::default() });
        while self.stuck.is_none()
            && let Some(run) =
                self.store.list(&everything).await?.iter().rfind(|run| !finished.contains(&run.request_id))
        {
            self.finish(runtime, &run.request_id).await?;
            finished.insert(run.request_id.clone());
        }
        Ok(())
    }

    /// Answers only once the run has parked, so that every trial commits in the same order.
    async fn finish(&mut self, runtime: &Runtime, id: &Id) -> Result<()> {
        let mut events = runtime.events(id);
        while let Some(event) = events.try_next().await? {
            if !matches!(event.change, Change::Parked { .. }) || !self.store.events(id, event.seq + 1).await?.is_empty()
            {
                continue;
            }
            let (waits, mut will_wake) = (runtime.waits(id).await?, false);
            for wait in &waits {
                will_wake |= self.answer(runtime, wait).await? || wait.until.is_some();
            }
            self.stuck = waits.into_iter().next().filter(|_| !will_wake);
            if self.stuck.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// Gives whether the wait has an answer.
    async fn answer(&mut self, runtime: &Runtime, wait: &Wait) -> Result<bool> {
        let answered = match &wait.reason {
            _ if self.answered.contains(&wait.id) => return Ok(true),
            WaitReason::Approval { .. } => (self.scenario.decide)(runtime, wait).await,
            WaitReason::InDoubt => runtime.resolve(&wait.id, self.effects.truth_about(&wait.message_id)).await,
            WaitReason::Diverged { call, output, .. } => {
                self.diverged.push(wait.clone());
                let earlier = runtime.trace(&wait.request_id).await?.calls()[*call as usize].message_id.clone();
                let answer = output.clone().map_or_else(|| self.effects.truth_about(&earlier), Answer::Use);
                runtime.resolve(&wait.id, answer).await
            }
            WaitReason::Event { name } => {
                let Some(index) = self.unsent.iter().position(|(unsent, _)| unsent == name) else { return Ok(false) };
                runtime.signal(&wait.request_id, name, &self.unsent[index].1).await?;
                self.unsent.remove(index);
                Ok(())
            }
            _ => return Ok(false),
        };
        match answered {
            // The answer to another wait may have ended this one.
            Err(error) if error.kind() != ErrorKind::Conflict => return Err(error),
            _ => self.answered.insert(wait.id.clone()),
        };
        Ok(true)
    }
}
