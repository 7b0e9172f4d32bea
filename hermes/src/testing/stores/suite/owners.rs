//! A run has one owner.

use futures_util::future::try_join_all;

use super::fixture::{Fixture, events, held, released};
use crate::error::Result;
use crate::id::Id;
use crate::journal::Append;
use crate::journal::Status::{Failed, Pending, Running, Success, Waiting};

pub(super) async fn a_living_owner_keeps_its_run(store: &Fixture) -> Result<()> {
    let (first, _second) = (store.join(&store.first).await?, store.join(&store.second).await?);
    store.accepts(store.creation("run", held(Running))).await?;
    assert_eq!(store.claim("run", &store.second).await?, None);
    store.accepts(store.addition("run", 2..3)).await?;

    drop(first);
    assert!(store.claim("run", &store.second).await?.is_some(), "a dead owner's run can be claimed");
    let _first = store.join(&store.first).await?;
    assert_eq!(store.claim("run", &store.first).await?, None);
    Ok(())
}

pub(super) async fn a_claim_fences_off_earlier_owners(store: &Fixture) -> Result<()> {
    store.accepts(store.creation("run", held(Running))).await?;
    let _second = store.join(&store.second).await?;
    let epoch = store.claim("run", &store.second).await?.expect("the first owner is not alive");
    assert!(epoch > Append::FIRST_EPOCH);
    store.refuses(store.addition("run", 2..3)).await?;
    store.refuses(store.new_head("run", released(Failed))).await?;

    let by_second = |epoch, seqs| Append { owner: store.second.clone(), epoch, ..store.addition("run", seqs) };
    store.accepts(by_second(epoch, 2..4)).await?;
    let later = store.claim("run", &store.second).await?.expect("an owner may claim its own run");
    assert!(later > epoch);
    store.refuses(by_second(epoch, 2..4)).await?;
    store.accepts(by_second(later, 4..5)).await?;
    assert_eq!(store.events("run", 0).await?, events(0..5));
    Ok(())
}

pub(super) async fn a_released_run_can_be_claimed_in_any_status(store: &Fixture) -> Result<()> {
    let _alive = (store.join(&store.first).await?, store.join(&store.second).await?);
    for status in [Pending, Waiting, Success, Failed] {
        let id = status.as_str();
        store.accepts(store.creation(id, held(Running))).await?;
        store.accepts(store.new_head(id, released(status))).await?;
        assert!(store.claim(id, &store.second).await?.is_some(), "{status}");
        assert_eq!(store.claim(id, &store.first).await?, None, "{status}");
        assert_eq!(store.summary(id).await?.map(|run| run.status), Some(status));
    }
    Ok(())
}

pub(super) async fn one_of_many_claims_wins(store: &Fixture) -> Result<()> {
    let owners: Vec<Id> = (0..8).map(|_| Id::generate()).collect();
    let _alive = try_join_all(owners.iter().map(|owner| store.join(owner))).await?;
    store.accepts(store.creation("run", released(Waiting))).await?;
    let epochs = try_join_all(owners.iter().map(|owner| store.claim("run", owner))).await?;
    assert_eq!(epochs.iter().flatten().count(), 1);
    Ok(())
}
