use std::fs;

use hermes::config::Config;
use hermes::prelude::*;
use tempfile::TempDir;

use crate::server::{Server, text};
use crate::support::{SECRET, approved, call, fails};

fn load(yaml: &str) -> (TempDir, Result<Config>) {
    let home = tempfile::tempdir().unwrap();
    let at = |path: &str| home.path().join(path);
    fs::create_dir(at("notes")).unwrap();
    fs::write(at("notes/keys"), format!("{SECRET} from-a-file")).unwrap();
    fs::write(at(".env"), format!("PLANTED_KEY={SECRET}")).unwrap();
    fs::write(at("token"), "from-a-file\n").unwrap();
    rusqlite::Connection::open(at("shop.db")).unwrap().execute_batch("CREATE TABLE teas (name)").unwrap();
    fs::write(at("hermes.yaml"), format!("persistence: {{ backend: memory }}\n{yaml}")).unwrap();
    let config = Config::load(at("hermes.yaml"), Runtime::builder());
    (home, config)
}

#[tokio::test]
async fn a_file_sets_up_each_tool_with_its_secrets() {
    let server = Server::always(text("tea")).await;
    let (host, url) = (&server.host, server.url());
    let (_home, config) = load(&format!(
        "
secrets:
  key: {{ env: PLANTED_KEY }}
  token: {{ file: token }}
tools:
  files: {{ roots: {{ notes: notes }} }}
  fetch:
    hosts: ['{host}']
    addresses: [127.0.0.1]
    secret_headers: [{{ origin: '{url}', header: authorization, prefix: 'Bearer ', secret: key }}]
  sql:
    shop: {{ dsn: 'sqlite://shop.db', writable: true }}
  shell: {{ programs: [cat], folders: [notes] }}
policies:
  shell: {{ timeout: 5s }}
"
    ));
    let runtime = config.unwrap().open().await.unwrap();

    let keys = call(&runtime, "files.read", json!({ "path": "notes/keys" })).await.unwrap();
    assert_eq!(keys["text"], "[secret key] [secret token]");
    fails(call(&runtime, "files.write", json!({})).await, ErrorKind::UnknownRecipient, "");
    assert_eq!(call(&runtime, "fetch", json!({ "url": url })).await.unwrap()["text"], "tea");
    assert!(server.requests()[0].contains(&format!("authorization: Bearer {SECRET}")));
    let insert = json!({ "sql": "INSERT INTO teas VALUES ('green')" });
    assert_eq!(approved(&runtime, "shop.execute", insert).await.unwrap()["changed"], 1);
    fails(call(&runtime, "shell", json!({ "program": "ls" })).await, ErrorKind::Refused, "`programs`");
}

#[tokio::test]
async fn no_tool_exists_until_it_is_configured() {
    let (_home, config) = load("tools:");
    let runtime = config.unwrap().open().await.unwrap();
    for tool in ["files.read", "fetch", "sql.query", "shell"] {
        fails(call(&runtime, tool, json!({})).await, ErrorKind::UnknownRecipient, "");
    }
}

#[test]
fn a_mistake_is_reported_without_its_secret() {
    for (yaml, problem) in [
        ("tools: { fetsh: {} }", "`fetch`"),
        ("tools: { files: { roots: { a: absent } } }", "cannot open"),
        ("tools: { fetch: { proxy: 'ftp://me:hunter2@a' } }", "the proxy"),
        ("tools: { sql: { a: { dsn: 'host=h password=hunter2' } } }", "a DSN starts with"),
        ("tools: { sql: { a: { dsn: 'postgres://me:hunter2@h:x/d' } } }", "percent-encoded"),
        ("secrets: { a: hunter2 }", "a mapping"),
        ("secrets: { a: { env: A, file: b } }", "one source"),
        ("secrets: { a: { env: HERMES_NEVER_SET } }", "`HERMES_NEVER_SET` is not set"),
    ] {
        assert!(!fails(load(yaml).1, ErrorKind::Config, problem).message().contains("hunter2"), "{yaml}");
    }
}
