//! Every store passes the one suite.

use hermes::store::{MemoryStore, SqliteStore};
use hermes::testing::{FaultyStore, check_store};

#[tokio::test(start_paused = true)]
async fn the_memory_store_keeps_the_contract() {
    check_store(|| async { MemoryStore::new() }).await;
}

#[tokio::test(start_paused = true)]
async fn the_sqlite_store_keeps_the_contract() {
    let folder = tempfile::tempdir().unwrap();
    let path = || folder.path().join(format!("{}.db", hermes::Id::generate()));
    check_store(|| async { SqliteStore::open(path()).await.unwrap() }).await;
}

#[tokio::test(start_paused = true)]
async fn a_faulty_store_with_no_faults_keeps_the_contract() {
    check_store(|| async { FaultyStore::new(MemoryStore::new()) }).await;
}

#[tokio::test(start_paused = true)]
#[should_panic(expected = "the_summary_follows_the_head")]
async fn the_suite_names_what_a_forgetful_store_breaks() {
    check_store(|| async { MemoryStore::new().keep_finished(0) }).await;
}
