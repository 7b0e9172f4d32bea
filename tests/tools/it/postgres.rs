use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use hermes::SecretSource;
use hermes::prelude::*;
use hermes::tools::Sql;
use tokio_postgres::{Client, NoTls};

use crate::support::{approved, call, eventually, fails, runtime};

const PASSWORD: &str = "planted-password";

fn superuser_url() -> String {
    std::env::var("HERMES_TEST_POSTGRES_URL").expect("source .ci/services to set HERMES_TEST_POSTGRES_URL")
}

fn url(role: &str, password: &str) -> String {
    format!("postgres://{role}:{password}@{}", superuser_url().split_once('@').unwrap().1)
}

/// Makes `role` with a schema that it owns, so that only the tool keeps it from writing. Gives a superuser's client.
async fn shop(role: &str) -> (Client, Runtime) {
    let (admin, connection) = tokio_postgres::connect(&superuser_url(), NoTls).await.unwrap();
    tokio::spawn(connection);
    let setup = format!(
        "DROP SCHEMA IF EXISTS {role} CASCADE; DROP ROLE IF EXISTS {role};
        CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'; CREATE SCHEMA AUTHORIZATION {role}; SET ROLE {role};
        CREATE TABLE teas (id serial, name text); INSERT INTO teas (name) VALUES ('green'), ('black'), ('white');
        CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM teas'; RESET ROLE"
    );
    admin.batch_execute(&setup).await.unwrap();
    (admin, runtime(Sql::postgres(&url(role, PASSWORD)).unwrap().writable()))
}

async fn query(runtime: &Runtime, sql: &str, params: Value) -> Result<Value> {
    Ok(call(runtime, "sql.query", json!({ "sql": sql, "params": params })).await?["rows"].take())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn rows_come_in_pages_and_parameters_stay_data() {
    let (_admin, runtime) = shop("pages").await;
    let page = |offset| json!({ "sql": "SELECT id, name FROM teas ORDER BY id;", "limit": 2, "offset": offset });
    let first = json!({ "columns": ["id", "name"], "next_offset": 2, "rows": [[1, "green"], [2, "black"]] });
    assert_eq!(call(&runtime, "sql.query", page(0)).await.unwrap(), first);
    let last = json!({ "columns": ["id", "name"], "next_offset": null, "rows": [[3, "white"]] });
    assert_eq!(call(&runtime, "sql.query", page(2)).await.unwrap(), last);

    let by_name = "SELECT id FROM teas WHERE name = ANY($1) OR name = $2";
    let found = query(&runtime, by_name, json!([["black", "\",\"green", null], "' OR 1=1 --"])).await;
    assert_eq!(found.unwrap(), json!([[2]]));
    fails(query(&runtime, by_name, json!([])).await, ErrorKind::BadInput, "2 placeholders");
    fails(query(&runtime, "SELECT nme FROM teas", json!([])).await, ErrorKind::BadInput, "teas.name");
    fails(query(&runtime, "SELECT repeat('x', 5000000)", json!([])).await, ErrorKind::Limit, "select less");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn values_keep_their_precision() {
    let (_admin, runtime) = shop("exact").await;
    let sql = "SELECT $1::int8, $2::float8, $3::numeric, $4::bool, $5::timestamp, $6::jsonb, $7::bytea, $8::float4, $9";
    let (decimal, json) = ("12345678901234567890.12345678901234567890", r#"{"n": 0.12345678901234567890123}"#);
    let values = json!([
        i64::MAX,
        0.30000000000000004,
        decimal,
        true,
        "2020-01-02 03:04:05.678901",
        json,
        "\\x00ff",
        "NaN",
        null
    ]);
    assert_eq!(query(&runtime, sql, values.clone()).await.unwrap()[0], values);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn no_query_changes_the_database() {
    let (_admin, runtime) = shop("mischief").await;
    for sql in [
        "DELETE FROM teas",
        "WITH gone AS (DELETE FROM teas RETURNING id) SELECT * FROM gone",
        "SELECT wipe()",
        "SELECT nextval('teas_id_seq')",
        "SELECT * INTO copy FROM teas",
        "SELECT * FROM teas FOR UPDATE",
        "EXPLAIN ANALYZE DELETE FROM teas",
        "SET transaction_read_only = off",
        "SELECT set_config('transaction_read_only', 'off', true), wipe()",
        "DO $$ BEGIN COMMIT; DELETE FROM teas; END $$",
        "COPY teas TO STDOUT",
        "COMMIT",
    ] {
        fails(query(&runtime, sql, json!([])).await, ErrorKind::Refused, "`writable`");
    }
    for sql in ["COMMIT; DELETE FROM teas", "SELECT 1; COMMIT; DELETE FROM teas"] {
        fails(query(&runtime, sql, json!([])).await, ErrorKind::BadInput, "multiple commands");
    }
    let become_superuser = "SELECT set_config('role', 'postgres', false)";
    fails(query(&runtime, become_superuser, json!([])).await, ErrorKind::Refused, "GRANT");
    query(&runtime, "SELECT set_config('search_path', 'public', false)", json!([])).await.unwrap();
    assert_eq!(query(&runtime, "SELECT count(*) FROM teas", json!([])).await.unwrap(), json!([[3]]));

    let delete = json!({ "sql": "DELETE FROM teas WHERE id > $1", "params": [1] });
    assert_eq!(approved(&runtime, "sql.execute", delete).await.unwrap(), json!({ "changed": 2 }));
    assert_eq!(query(&runtime, "SELECT count(*) FROM teas", json!([])).await.unwrap(), json!([[1]]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_role_that_reaches_past_the_tables_is_refused() {
    let (admin, member) = shop("climber").await;
    for role in ["postgres", "pg_read_server_files", "pg_signal_backend"] {
        admin.batch_execute(&format!("ALTER ROLE climber NOINHERIT; GRANT {role} TO climber")).await.unwrap();
        fails(query(&member, "SELECT 1", json!([])).await, ErrorKind::Refused, &format!("act as `{role}`"));
        admin.batch_execute(&format!("REVOKE {role} FROM climber")).await.unwrap();
    }
    let superuser = || Sql::postgres(&superuser_url()).unwrap();
    let read_file = "SELECT pg_read_file('PG_VERSION') <> ''";
    fails(query(&runtime(superuser()), read_file, json!([])).await, ErrorKind::Refused, "`allow_privileged_role`");
    let allowed = runtime(superuser().allow_privileged_role());
    assert_eq!(query(&allowed, read_file, json!([])).await.unwrap(), json!([[true]]));
    fails(query(&allowed, "COPY (SELECT 1) TO PROGRAM 'true'", json!([])).await, ErrorKind::Refused, "only reads");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_cancel_or_a_timeout_ends_the_query_on_the_server() {
    let (admin, runtime) = shop("sleeper").await;
    let endless = json!({ "sql": "SELECT set_config('statement_timeout', '0', false), pg_sleep(600)" });
    let any = async |condition: &str| {
        let sessions = format!("SELECT FROM pg_stat_activity WHERE usename = 'sleeper' AND {condition}");
        !admin.query(&sessions, &[]).await.unwrap().is_empty()
    };

    let run = runtime.start("sql.query", endless.clone()).await.unwrap();
    eventually("the query starts", async || any("wait_event = 'PgSleep'").await).await;
    runtime.cancel(run.id()).await.unwrap();
    eventually("the session ends", async || !any("true").await).await;

    fails(runtime.run_once("sql.query", endless).timeout(Duration::from_secs(1)).await, ErrorKind::Timeout, "");
    eventually("the session ends", async || !any("true").await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_refused_password_is_in_no_error_and_a_secret_one_is_fetched_afresh() {
    let (_admin, _) = shop("rotating").await;
    let stale = || Sql::postgres(&url("rotating", "stale-password")).unwrap();
    let error = fails(query(&runtime(stale()), "SELECT 1", json!([])).await, ErrorKind::Unauthorized, "rotating");
    assert!(!format!("{error:?}").contains("stale-password"));

    let asked = AtomicBool::new(false);
    let next = move || if asked.swap(true, Relaxed) { PASSWORD } else { "expired" };
    let source = SecretSource::provider(move || std::future::ready(Ok::<_, Error>(next().into())));
    let runtime = Runtime::builder().tool(stale().password_secret("db")).secret("db", source).in_memory().unwrap();
    assert_eq!(query(&runtime, "SELECT 1", json!([])).await.unwrap(), json!([[1]]));
}

#[tokio::test]
async fn a_bad_dsn_or_an_absent_server_shows_no_password() {
    for dsn in ["postgres://a:hunter2@h:x/d", "postgres://a:p@hunter2/x@h/d", "postgres://h?hunter2=1", "hunter2=a"] {
        let error = fails(Sql::postgres(dsn), ErrorKind::Config, "percent-encoded");
        assert!(!format!("{error:?}").contains("hunter2"));
    }
    let empty = tempfile::tempdir().unwrap();
    let socket = empty.path().display().to_string().replace('/', "%2F");
    let absent = runtime(Sql::postgres(&format!("postgres://a:hunter2@{socket}/d")).unwrap());
    let error = fails(query(&absent, "SELECT 1", json!([])).await, ErrorKind::Unreachable, "connecting");
    assert!(!format!("{error:?}").contains("hunter2"));
}
