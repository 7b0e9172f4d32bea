//! Which runs a store deletes.

use super::fixture::{Fixture, at, cancellation, events, held, released};
use crate::error::Result;
use crate::id::Id;
use crate::journal::{Head, RunFilter, Status};

pub(super) async fn only_old_finished_runs_without_an_owner_are_pruned(store: &Fixture) -> Result<()> {
    let runs = [
        ("done", released(Status::Success)),
        ("failed", released(Status::Failed)),
        ("recent", Head { updated_at: at(3), ..released(Status::Success) }),
        ("waiting", released(Status::Waiting)),
        ("resuming", held(Status::Failed)),
        ("unnamed", released(Status::Success)),
    ];
    for (id, head) in runs {
        store.accepts(store.creation(id, head)).await?;
    }
    let ids = ["done", "failed", "recent", "waiting", "resuming", "unknown"].map(Id::from);
    assert_eq!(store.prune(&ids, at(3)).await?, 2);
    assert_eq!(store.listed(RunFilter::default()).await?, ["unnamed", "resuming", "waiting", "recent"]);
    Ok(())
}

pub(super) async fn a_pruned_run_leaves_nothing_to_the_next_with_its_id(store: &Fixture) -> Result<()> {
    store.accepts(store.creation("a", held(Status::Running))).await?;
    store.accepts(store.addition("a", 2..4)).await?;
    store.accepts(store.new_head("a", released(Status::Success))).await?;
    store.post("a", cancellation(0)).await?;
    assert_eq!(store.prune(&["a".into()], at(3)).await?, 1);
    store.refuses(store.addition("a", 4..5)).await?;

    store.accepts(store.creation("a", held(Status::Running))).await?;
    assert_eq!((store.events("a", 0).await?, store.inbox("a").await?), (events(0..2), Vec::new()));
    Ok(())
}
