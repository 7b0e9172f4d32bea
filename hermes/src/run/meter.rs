//! Counts what this process's runs do, once someone has asked.
//!
//! A run's events are counted together as it is put away, or when the figures are read, so a call pays nothing.

use parking_lot::Mutex;

use super::engine::Engine;
use super::live::Run;
use crate::journal::tally::Tally;

impl Engine {
    pub fn start_meter(&self) {
        self.meter.get_or_init(Mutex::default);
    }

    /// The figures since the meter was started, and how many runs are live.
    pub fn read_meter(&self) -> (Tally, usize) {
        let live = self.live.all();
        live.iter().for_each(|run| self.count(run));
        (self.meter.get().map(|tally| tally.lock().clone()).unwrap_or_default(), live.len())
    }

    pub(super) fn count(&self, run: &Run) {
        let Some(tally) = self.meter.get() else { return };
        let mut entries = run.log().lock();
        let (events, from) = entries.uncounted();
        // Only registered names are counted, so that callers cannot make the figures grow.
        tally.lock().add(events, from, |address| self.router.directory.name_of(address));
    }
}
