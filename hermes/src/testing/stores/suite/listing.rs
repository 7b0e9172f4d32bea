//! Runs are listed in order, under any filter.

use futures_util::future::try_join_all;

use super::fixture::{Fixture, NONE, held, released};
use crate::error::Result;
use crate::id::Name;
use crate::journal::Status::{Cancelled, Failed, Pending, Retry, Running, Success, Timeout, Waiting};
use crate::journal::{Append, NewRun, RunFilter};

pub(super) async fn runs_are_listed_newest_first_in_pages(store: &Fixture) -> Result<()> {
    // They share one `created_at`, and their ids are out of order.
    for id in ["c", "a", "e", "b", "d"] {
        store.accepts(store.creation(id, held(Running))).await?;
    }
    store.accepts(store.new_head("a", released(Success))).await?;
    let page =
        |before: Option<&str>, limit| RunFilter { before: before.map(Into::into), limit, ..RunFilter::default() };
    assert_eq!(store.listed(page(None, usize::MAX)).await?, ["d", "b", "e", "a", "c"]);
    assert_eq!(store.listed(page(None, 2)).await?, ["d", "b"]);
    assert_eq!(store.listed(page(Some("b"), 2)).await?, ["e", "a"]);
    assert_eq!(store.listed(page(Some("a"), 2)).await?, ["c"]);
    assert_eq!(store.listed(page(Some("c"), 2)).await?, NONE);
    assert_eq!(store.listed(page(Some("unknown"), 2)).await?, NONE);
    assert_eq!(store.listed(page(None, 0)).await?, NONE);
    Ok(())
}

pub(super) async fn filters_combine(store: &Fixture) -> Result<()> {
    let statuses = [Pending, Running, Retry, Waiting, Success, Failed, Timeout, Cancelled];
    let tenants = [None, Some(Name::from("north")), Some("south".into())];
    let mut all = Vec::new();
    for number in 0..80 {
        let mut append = store.creation(&format!("run-{number}"), held(Running));
        let (recipient, tenant) = (["pay", "ship"][number % 5 % 2].into(), tenants[number % 3].clone());
        append.create = append.create.map(|run| NewRun { recipient, tenant, ..run });
        let id = append.id.clone();
        store.accepts(append).await?;
        store.accepts(store.new_head(&id, released(statuses[number % 8]))).await?;
        all.splice(..0, store.summary(&id).await?);
    }
    let wanted = [vec![], vec![Waiting], vec![Failed, Success, Failed], statuses.to_vec()];
    for choice in 0..64 {
        let has = |bit: usize| choice >> bit & 1 == 1;
        let filter = RunFilter {
            tenant: has(0).then(|| "north".into()),
            recipient: has(1).then(|| "pay".into()),
            id_prefix: has(2).then(|| "run-5".into()),
            before: has(3).then(|| "run-57".into()),
            statuses: wanted[choice >> 4].clone(),
            limit: 7,
        };
        let older = all.iter().skip(if has(3) { 80 - 57 } else { 0 });
        let matching = older.filter(|run| {
            (!has(0) || run.tenant == filter.tenant)
                && (!has(1) || run.recipient == "pay")
                && (!has(2) || run.request_id.starts_with("run-5"))
                && (filter.statuses.is_empty() || filter.statuses.contains(&run.status))
        });
        assert_eq!(store.list(&filter).await?, matching.take(7).cloned().collect::<Vec<_>>(), "{filter:?}");
    }
    Ok(())
}

pub(super) async fn a_prefix_is_plain_text(store: &Fixture) -> Result<()> {
    let ids = ["a", "A", "ab", "a%", "a_", "a*", "a\0b", "a\u{10ffff}z", "b", "茶", "茶叶"];
    for id in ids {
        store.accepts(store.creation(id, held(Running))).await?;
    }
    let starting = |prefix: &str| RunFilter { id_prefix: Some(prefix.into()), ..RunFilter::default() };
    for prefix in ["", "a", "a%", "a_", "a*", "a\0", "茶", "c"] {
        let expected: Vec<_> = ids.into_iter().rev().filter(|id| id.starts_with(prefix)).collect();
        assert_eq!(store.listed(starting(prefix)).await?, expected, "{prefix:?}");
    }

    // A store may take another way to a prefix that many share.
    let many = (0..1100).map(|number| store.creation(&format!("many-{number}"), held(Running)));
    try_join_all(many.map(|append| store.accepts(Append { events: append.events[..1].to_vec(), ..append }))).await?;
    for id in ["many-last", "z"] {
        store.accepts(store.creation(id, held(Running))).await?;
    }
    assert_eq!(store.listed(RunFilter { limit: 1, ..starting("many-") }).await?, ["many-last"]);
    Ok(())
}
