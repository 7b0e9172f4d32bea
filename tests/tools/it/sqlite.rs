use std::fs;
use std::time::Duration;

use hermes::prelude::*;
use hermes::tools::Sql;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::support::{approved, call, cards, eventually, fails, runtime};

fn shop() -> (TempDir, Sql) {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("shop.db");
    let schema = "CREATE TABLE teas (id INTEGER PRIMARY KEY, name TEXT);
        INSERT INTO teas VALUES (1, 'green'), (2, 'black'), (3, 'white');
        CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('a mild tea')";
    Connection::open(&path).unwrap().execute_batch(schema).unwrap();
    (home, Sql::sqlite(path).unwrap())
}

async fn query(runtime: &Runtime, sql: &str, params: Value) -> Result<Value> {
    Ok(call(runtime, "sql.query", json!({ "sql": sql, "params": params })).await?["rows"].take())
}

#[tokio::test]
async fn rows_come_in_pages_and_parameters_stay_data() {
    let (_home, sql) = shop();
    let runtime = runtime(sql);
    let page = |offset| json!({ "sql": "SELECT id, name FROM teas ORDER BY id", "limit": 2, "offset": offset });
    let first = json!({ "columns": ["id", "name"], "next_offset": 2, "rows": [[1, "green"], [2, "black"]] });
    assert_eq!(call(&runtime, "sql.query", page(0)).await.unwrap(), first);
    let last = json!({ "columns": ["id", "name"], "next_offset": null, "rows": [[3, "white"]] });
    assert_eq!(call(&runtime, "sql.query", page(2)).await.unwrap(), last);

    let by_name = "SELECT id FROM teas WHERE name = ?1";
    assert_eq!(query(&runtime, by_name, json!(["black"])).await.unwrap(), json!([[2]]));
    assert_eq!(query(&runtime, by_name, json!(["' OR 1=1 --"])).await.unwrap(), json!([]));
    fails(query(&runtime, by_name, json!([])).await, ErrorKind::BadInput, "parameters");
    fails(query(&runtime, "SELECT nme FROM teas", json!([])).await, ErrorKind::BadInput, "no such column");
}

#[tokio::test]
async fn values_keep_their_precision_and_a_page_its_bounds() {
    let (_home, sql) = shop();
    let runtime = runtime(sql);
    let values = json!([i64::MAX, 0.30000000000000004, "茶\u{0}", { "base64": "AP8=" }, null]);
    assert_eq!(query(&runtime, "SELECT ?, ?, ?, ?, ?", values.clone()).await.unwrap()[0], values);
    assert_eq!(query(&runtime, "SELECT -9e999", json!([])).await.unwrap(), json!([["-Infinity"]]));
    fails(query(&runtime, "SELECT ?", json!([u64::MAX])).await, ErrorKind::BadInput, "too large");
    fails(query(&runtime, "SELECT zeroblob(500000000)", json!([])).await, ErrorKind::Limit, "select less");
    let wide = call(&runtime, "sql.query", json!({ "sql": "SELECT hex(zeroblob(800000)) FROM teas" })).await;
    assert_eq!(wide.unwrap()["next_offset"], 2);
}

#[tokio::test]
async fn the_schema_and_virtual_tables_can_be_read() {
    let (_home, sql) = shop();
    let runtime = runtime(sql);
    for (sql, first) in [
        ("PRAGMA table_info(teas)", json!(0)),
        ("SELECT name FROM pragma_table_info('teas')", json!("id")),
        ("SELECT body FROM notes WHERE notes MATCH 'mild'", json!("a mild tea")),
        ("SELECT value FROM json_each('[7]')", json!(7)),
    ] {
        assert_eq!(query(&runtime, sql, json!([])).await.unwrap()[0][0], first);
    }
}

#[tokio::test]
async fn no_query_changes_the_database_or_reaches_another_file() {
    let (home, sql) = shop();
    let runtime = runtime(sql.writable());
    let (file, other) = (home.path().join("shop.db"), home.path().join("other.db").display().to_string());
    let before = fs::read(&file).unwrap();
    let writes = [
        "DELETE FROM teas",
        "WITH x AS (SELECT 1) UPDATE teas SET name = '' RETURNING id",
        "DROP TABLE teas",
        "CREATE TEMP TABLE t (a)",
        "INSERT INTO notes (notes) VALUES ('optimize')",
    ];
    for sql in writes {
        fails(query(&runtime, sql, json!([])).await, ErrorKind::Refused, "`writable`");
    }
    let escapes = [
        format!("ATTACH '{other}' AS other"),
        format!("ATTACH '{other}' || '' AS other"),
        format!("VACUUM INTO '{other}'"),
        "PRAGMA Query_Only = off".into(),
        "PRAGMA journal_mode = wal".into(),
        "PRAGMA writable_schema = on".into(),
        "BEGIN EXCLUSIVE".into(),
    ];
    for sql in escapes {
        fails(query(&runtime, &sql, json!([])).await, ErrorKind::Refused, "");
        fails(approved(&runtime, "sql.execute", json!({ "sql": sql })).await, ErrorKind::Refused, "no setting");
    }
    fails(query(&runtime, "SELECT 1; DELETE FROM teas", json!([])).await, ErrorKind::BadInput, "Multiple");
    for sql in [format!("SELECT load_extension('{other}')"), "SELECT fts3_tokenizer('simple')".into()] {
        fails(query(&runtime, &sql, json!([])).await, ErrorKind::BadInput, "not authorized");
    }
    assert!(fs::read(&file).unwrap() == before);
    assert_eq!(fs::read_dir(&home).unwrap().count(), 1);
}

#[tokio::test]
async fn a_write_is_absent_until_granted_and_then_waits_for_approval() {
    let (home, sql) = shop();
    assert_eq!(cards(Sql::sqlite(home.path().join("shop.db")).unwrap()), json!({ "sql.query": true }));
    fails(Sql::sqlite(home.path().join("none.db")), ErrorKind::Config, "no database file");
    let runtime = runtime(sql.writable());
    let delete = json!({ "sql": "DELETE FROM teas WHERE id > ? RETURNING id", "params": [1] });
    let count = async || query(&runtime, "SELECT count(*) FROM teas", json!([])).await.unwrap()[0][0].take();

    let waiting = fails(call(&runtime, "sql.execute", delete.clone()).await, ErrorKind::Waiting, "");
    runtime.reject(waiting.request_id().unwrap(), "no").await.unwrap();
    fails(runtime.wait(waiting.request_id().unwrap()).await, ErrorKind::Rejected, "");
    assert_eq!(count().await, 3);

    assert_eq!(approved(&runtime, "sql.execute", delete).await.unwrap(), json!({ "changed": 2 }));
    assert_eq!(count().await, 1);
}

#[tokio::test]
async fn a_cancel_or_a_timeout_interrupts_the_query() {
    let (home, sql) = shop();
    let runtime = runtime(sql);
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i + id) FROM teas, n";
    // A running query holds a shared lock.
    let rival = Connection::open(home.path().join("shop.db")).unwrap();
    rival.busy_timeout(Duration::ZERO).unwrap();
    let is_running = || rival.execute_batch("BEGIN EXCLUSIVE; COMMIT").is_err();

    let run = runtime.start("sql.query", json!({ "sql": endless })).await.unwrap();
    eventually("the query starts", async || is_running()).await;
    runtime.cancel(run.id()).await.unwrap();
    eventually("the query stops", async || !is_running()).await;

    let timed = runtime.run_once("sql.query", json!({ "sql": endless })).timeout(Duration::from_millis(200));
    fails(timed.await, ErrorKind::Timeout, "");
    eventually("the query stops", async || !is_running()).await;
}
