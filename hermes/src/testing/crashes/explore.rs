//! Sets a crash test up, and runs its trials.

use std::collections::VecDeque;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::effects::Effects;
use super::report::{CrashFault, CrashPoint, CrashReport};
use super::trial::{Process, Scenario, Trial};
use super::verdict::Outcome;
use crate::address::Takes;
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::id::Name;
use crate::journal::Wait;
use crate::runtime::{Decide, Runtime, RuntimeBuilder};

/// Runs a flow or an agent again and again, crashing it just before and just after each commit. Await it.
///
/// After each crash a new runtime recovers the run. A call in doubt is resolved from what really happened. The
/// report has each effect that was repeated or lost, each call that diverged, and any change to the result.
/// Sleeps and retries follow tokio's clock, so pause that.
#[must_use = "nothing is tested until this is awaited"]
pub struct CrashTest {
    scenario: Scenario,
    world: Box<dyn Fn(&Effects) -> Process + Send + Sync>,
}

impl CrashTest {
    /// A test of `to` with `input`.
    ///
    /// `world` is called for each trial, and makes afresh what outlasts a crash: files, doubles, a fake bank. The
    /// closure that it gives is called for each process of that trial, and registers the recipients.
    pub fn new<I, A: Takes<I>, P>(to: A, input: I, world: impl Fn(&Effects) -> P + Send + Sync + 'static) -> Self
    where
        P: Fn() -> RuntimeBuilder + Send + Sync + 'static,
    {
        let decide = Box::new(|runtime: &Runtime, wait: &Wait| runtime.approve(&wait.id));
        let scenario = Scenario { to: to.to_name(), input: A::encode(input), decide, signals: VecDeque::new() };
        Self { scenario, world: Box::new(move |effects| Box::new(world(effects))) }
    }

    /// Says how requests for approval are answered. By default each is approved as it is.
    pub fn decide(mut self, decide: impl Fn(&Runtime, &Wait) -> Decide + Send + Sync + 'static) -> Self {
        self.scenario.decide = Box::new(decide);
        self
    }

    /// Adds an outside event, which is sent when the run waits for its name.
    pub fn signal(mut self, name: impl Into<Name>, content: impl Into<Content>) -> Self {
        self.scenario.signals.push_back((name.into(), content.into()));
        self
    }

    async fn explore(self) -> Result<CrashReport> {
        let ((commits, expected), (_, again)) = (self.left_alone().await?, self.left_alone().await?);
        let unstable = expected.unstable_fields(&again);
        let mut report = CrashReport { commits, status: expected.status, crashes: 0, faults: Vec::new() };
        for (commit, after) in (1..=commits).flat_map(|commit| [(commit, false), (commit, true)]) {
            let mut trial = self.trial();
            let store = trial.connect();
            let store = if after { store.crash_after_append(commit) } else { store.crash_before_append(commit) };
            trial.live(&store).await?;
            // Parallel calls may share commits differently from one trial to the next.
            if !store.has_crashed() {
                continue;
            }
            let point = CrashPoint { commit, after, journal: trial.latest().await? };
            trial.live(&trial.connect()).await?;
            report.crashes += 1;
            for fault in Outcome::of(&trial, &self.scenario.to).await?.judge(&expected, &unstable) {
                add(&mut report.faults, fault, &point);
            }
        }
        Ok(report)
    }

    /// Gives how many commits the run makes with no crash, and what it comes to.
    async fn left_alone(&self) -> Result<(usize, Outcome)> {
        let mut trial = self.trial();
        let store = trial.connect();
        trial.live(&store).await?;
        let outcome = Outcome::of(&trial, &self.scenario.to).await?;
        match outcome.faults.first() {
            Some(fault) => Err(Error::new(ErrorKind::BadInput, format!("even without a crash, {fault}"))),
            None => Ok((store.appends(), outcome)),
        }
    }

    fn trial(&self) -> Trial<'_> {
        let effects = Effects::default();
        Trial::new(&self.scenario, effects.clone(), (self.world)(&effects))
    }
}

fn add(faults: &mut Vec<CrashFault>, fault: CrashFault, point: &CrashPoint) {
    match faults.iter_mut().find(|known| (known.kind, &known.subject) == (fault.kind, &fault.subject)) {
        Some(known) => known.crashes.push(point.clone()),
        None => faults.push(CrashFault { crashes: vec![point.clone()], ..fault }),
    }
}

impl IntoFuture for CrashTest {
    type Output = Result<CrashReport>;
    type IntoFuture = BoxFuture<'static, Result<CrashReport>>;

    fn into_future(self) -> Self::IntoFuture {
        self.explore().boxed()
    }
}
