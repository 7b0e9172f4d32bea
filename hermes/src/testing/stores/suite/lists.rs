//! Named lists outlive runs, and only grow until they are forgotten.

use std::ops::Range;

use futures_util::future::try_join_all;
use serde_json::json;

use super::fixture::Fixture;
use crate::error::Result;
use crate::journal::Item;

const ALL: Range<u64> = 0..u64::MAX;

fn items(numbers: Range<u64>) -> Vec<Item> {
    numbers.map(|n| Item { key: format!("key-{n}").into(), content: json!({ "n": n }).into() }).collect()
}

pub(super) async fn a_list_reads_back_from_any_position(store: &Fixture) -> Result<()> {
    assert_eq!((store.push("list", Vec::new()).await?, store.items("list", ALL).await?), (0, Vec::new()));
    assert_eq!(store.push("list", items(0..2)).await?, 2);
    assert_eq!(store.push("other", items(0..1)).await?, 1);
    assert_eq!(store.push("list", items(2..5)).await?, 5);
    assert_eq!(store.push("list", Vec::new()).await?, 5);
    assert_eq!(store.items("list", ALL).await?, items(0..5));
    assert_eq!(store.items("list", 1..3).await?, items(1..3));
    assert_eq!(store.items("list", 4..9).await?, items(4..5));
    for nothing in [0..0, 2..2, 5..9, 7..u64::MAX] {
        assert_eq!(store.items("list", nothing).await?, []);
    }
    Ok(())
}

pub(super) async fn the_first_item_with_a_key_wins(store: &Fixture) -> Result<()> {
    store.push("list", items(0..2)).await?;
    let changed = items(1..3).into_iter().map(|item| Item { content: json!("changed").into(), ..item });
    assert_eq!(store.push("list", items(1..4).into_iter().chain(changed).collect()).await?, 4);
    assert_eq!(store.items("list", ALL).await?, items(0..4));
    Ok(())
}

pub(super) async fn pushes_at_once_do_not_interleave(store: &Fixture) -> Result<()> {
    let lengths = try_join_all((0..8).map(|n| store.push("list", items(3 * n..3 * n + 3)))).await?;
    for (n, length) in (0..).zip(lengths) {
        assert_eq!(store.items("list", length - 3..length).await?, items(3 * n..3 * n + 3));
    }
    Ok(())
}

pub(super) async fn a_forgotten_list_starts_afresh(store: &Fixture) -> Result<()> {
    store.push("list/other", items(0..1)).await?;
    store.push("list", items(0..3)).await?;
    store.forget("list").await?;
    store.forget("unknown").await?;
    assert_eq!(store.items("list", ALL).await?, []);
    assert_eq!(store.push("list", items(2..3)).await?, 1);
    assert_eq!(store.items("list", ALL).await?, items(2..3));
    assert_eq!(store.items("list/other", ALL).await?, items(0..1));
    Ok(())
}

pub(super) async fn a_list_keeps_any_text(store: &Fixture) -> Result<()> {
    let texts = ["a\0b", "a\0c", "茶 '%\"\n"];
    let all = texts.map(|text| Item { key: text.into(), content: json!({ text: text }).into() });
    for name in texts {
        assert_eq!(store.items(name, ALL).await?, []);
        store.push(name, all.to_vec()).await?;
        assert_eq!(store.items(name, ALL).await?, all);
    }
    Ok(())
}
