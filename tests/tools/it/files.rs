use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;

use hermes::prelude::*;
use hermes::tools::Files;
use tempfile::TempDir;

use crate::support::{SECRET, call, cards, fails, runtime};

/// The roots `notes` and `out`, of which `out` is writable, beside a folder `private` that both have links to.
fn house() -> (TempDir, Runtime) {
    let home = tempfile::tempdir().unwrap();
    let at = |path: &str| home.path().join(path);
    ["notes/deep", "out", "private"].iter().for_each(|folder| fs::create_dir_all(at(folder)).unwrap());
    fs::write(at("notes/tea.md"), "green tea\n绿茶\nblack tea\n").unwrap();
    fs::write(at("private/diary"), "private tea").unwrap();
    for root in ["notes", "out"] {
        symlink("../private/diary", at(root).join("relative")).unwrap();
        symlink(at("private/diary"), at(root).join("absolute")).unwrap();
        symlink("../private", at(root).join("folder")).unwrap();
        symlink("../private/new", at(root).join("dangling")).unwrap();
    }
    let files = Files::new().root("notes", at("notes")).unwrap().writable_root("out", at("out")).unwrap();
    (home, runtime(files.max_bytes(10_000)))
}

#[test]
fn writing_is_absent_until_a_root_is_writable() {
    let home = tempfile::tempdir().unwrap();
    let reading = json!({ "files.read": true, "files.list": true, "files.search": true });
    assert_eq!(cards(Files::new().root("a", &home).unwrap()), reading);
    assert_eq!(cards(Files::new().name("disk").writable_root("a", &home).unwrap())["disk.write"], false);
    fails(Files::new().root("a", home.path().join("none")), ErrorKind::Config, "cannot open");
    fails(Files::new().root("a/b", &home), ErrorKind::Config, "cannot name a root");
}

#[tokio::test]
async fn pages_join_up_to_the_whole_text() {
    let (_home, runtime) = house();
    let (mut text, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let arguments = json!({ "path": "notes/tea.md", "offset": offset, "length": 1 });
        let page = call(&runtime, "files.read", arguments).await.unwrap();
        text += page["text"].as_str().unwrap();
        offset = page["next_offset"].clone();
    }
    assert_eq!(text, "green tea\n绿茶\nblack tea\n");
    let past = json!({ "path": "notes/tea.md", "offset": u64::MAX, "length": u64::MAX });
    assert_eq!(call(&runtime, "files.read", past).await.unwrap()["text"], "");
}

#[tokio::test]
async fn no_path_or_link_leads_out_of_a_root() {
    let (home, runtime) = house();
    let absolute = home.path().join("private/diary").display().to_string();
    let escapes = ["notes/../private/diary", "../private/diary", "notes/deep/../../private/diary", &absolute];
    for path in escapes.into_iter().chain(["notes/relative", "notes/absolute", "notes/folder/diary"]) {
        fails(call(&runtime, "files.read", json!({ "path": path })).await, ErrorKind::Refused, "`roots`");
        fails(call(&runtime, "files.search", json!({ "path": path, "pattern": "" })).await, ErrorKind::Refused, "");
    }
    fails(call(&runtime, "files.list", json!({ "path": "notes/folder" })).await, ErrorKind::Refused, "`roots`");
    fails(call(&runtime, "files.read", json!({ "path": "private/diary" })).await, ErrorKind::BadInput, "`notes`");

    symlink("../tea.md", home.path().join("notes/deep/inside")).unwrap();
    assert_eq!(call(&runtime, "files.read", json!({ "path": "notes/deep/inside" })).await.unwrap()["size"], 27);
}

#[tokio::test]
async fn search_finds_lines_and_follows_no_link() {
    let (home, runtime) = house();
    symlink("..", home.path().join("notes/deep/circle")).unwrap();
    let found = call(&runtime, "files.search", json!({ "path": "notes", "pattern": "(?i)TEA$" })).await.unwrap();
    let matches = json!([
        { "path": "notes/tea.md", "line": 1, "offset": 0, "text": "green tea" },
        { "path": "notes/tea.md", "line": 3, "offset": 17, "text": "black tea" },
    ]);
    assert_eq!(found, json!({ "complete": true, "matches": matches, "skipped": 0 }));
    fails(call(&runtime, "files.search", json!({ "path": "notes", "pattern": "(" })).await, ErrorKind::BadInput, "");
}

#[tokio::test]
async fn what_is_not_a_small_text_file_is_turned_down_at_once() {
    let (home, runtime) = house();
    let notes = home.path().join("notes");
    assert!(std::process::Command::new("mkfifo").arg(notes.join("pipe")).status().unwrap().success());
    let _socket = UnixListener::bind(notes.join("socket")).unwrap();
    fs::write(notes.join("binary"), b"tea\0").unwrap();
    fs::write(notes.join("large"), "tea\n".repeat(2501)).unwrap();

    let read = async |name: &str| call(&runtime, "files.read", json!({ "path": format!("notes/{name}") })).await;
    fails(read("pipe").await, ErrorKind::Permanent, "not an ordinary file");
    fails(read("socket").await, ErrorKind::Permanent, "not an ordinary file");
    fails(read("deep").await, ErrorKind::Permanent, "a folder");
    fails(read("binary").await, ErrorKind::Permanent, "not a text file");
    fails(read("large").await, ErrorKind::Limit, "`max_bytes`");
    fails(call(&runtime, "files.list", json!({ "path": "notes/pipe" })).await, ErrorKind::Permanent, "notes/pipe");
    let found = call(&runtime, "files.search", json!({ "path": "notes", "pattern": "tea" })).await.unwrap();
    assert_eq!((found["matches"].as_array().unwrap().len(), &found["skipped"]), (2, &json!(2)));
}

#[tokio::test]
async fn listings_and_matches_are_bounded() {
    let (home, runtime) = house();
    (0..501).for_each(|n| fs::write(home.path().join(format!("notes/deep/{n:03}")), "x".repeat(400)).unwrap());

    let first = call(&runtime, "files.list", json!({ "path": "notes/deep" })).await.unwrap();
    assert_eq!(first["entries"].as_array().unwrap().len(), 500);
    let rest = call(&runtime, "files.list", json!({ "path": "notes/deep", "after": first["continue_after"] })).await;
    let entries = json!([{ "name": "500", "kind": "file", "size": 400 }]);
    assert_eq!(rest.unwrap(), json!({ "continue_after": null, "entries": entries }));

    let found = call(&runtime, "files.search", json!({ "path": "notes", "pattern": "x" })).await.unwrap();
    assert_eq!((found["matches"].as_array().unwrap().len(), &found["complete"]), (100, &json!(false)));
    assert_eq!(found["matches"][0]["text"], "x".repeat(300));
}

#[tokio::test]
async fn no_page_or_pattern_picks_out_part_of_a_secret() {
    let (home, runtime) = house();
    fs::write(home.path().join("notes/env"), format!("KEY={SECRET}")).unwrap();
    let page = call(&runtime, "files.read", json!({ "path": "notes/env", "offset": 5, "length": 10 })).await;
    assert_eq!(page.unwrap()["text"], "secret key");
    let found = call(&runtime, "files.search", json!({ "path": "notes", "pattern": "KEY=sk-p" })).await;
    assert_eq!(found.unwrap()["matches"], json!([]));
}

#[tokio::test]
async fn a_write_replaces_the_file_whole_and_keeps_its_mode_but_not_setuid() {
    let (home, runtime) = house();
    let file = home.path().join("out/a/b.txt");
    call(&runtime, "files.write", json!({ "path": "out/a/b.txt", "text": "old" })).await.unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o4700)).unwrap();
    let reader = fs::File::open(&file).unwrap();

    call(&runtime, "files.write", json!({ "path": "out/a/b.txt", "text": "new" })).await.unwrap();

    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert_eq!(fs::read_to_string(&file).unwrap(), "new");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o7777, 0o700);
    assert_eq!(fs::read_dir(home.path().join("out/a")).unwrap().count(), 1);
}

#[tokio::test]
async fn a_write_reaches_nothing_outside_a_writable_root() {
    let (home, runtime) = house();
    let write = async |path: &str| call(&runtime, "files.write", json!({ "path": path, "text": "x" })).await;
    fails(write("notes/new").await, ErrorKind::Refused, "`writable_roots`");
    for path in ["out/../private/diary", "out/folder/diary", "out/folder/sub/new"] {
        fails(write(path).await, ErrorKind::Refused, "`roots`");
    }
    for path in ["out/relative", "out/absolute", "out/dangling"] {
        fails(write(path).await, ErrorKind::Permanent, "a link");
    }
    fails(write("out").await, ErrorKind::Permanent, "a folder");
    fs::hard_link(home.path().join("private/diary"), home.path().join("out/hard")).unwrap();
    write("out/hard").await.unwrap();

    assert_eq!(fs::read_to_string(home.path().join("private/diary")).unwrap(), "private tea");
    assert_eq!(fs::read_dir(home.path().join("private")).unwrap().count(), 1);
}

#[tokio::test]
async fn the_store_and_dot_env_are_out_of_reach_inside_a_root() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join(".env"), "KEY=needle").unwrap();
    let builder = Runtime::builder().tool(Files::new().writable_root("here", &home).unwrap());
    let runtime = builder.open(home.path().join("runs.db").to_str().unwrap()).await.unwrap();

    for (name, why) in [(".env", "`.env`"), ("runs.db", "store"), ("runs.db-wal", "store"), ("runs.db-shm", "store")] {
        let path = format!("here/{name}");
        fails(call(&runtime, "files.read", json!({ "path": path })).await, ErrorKind::Permanent, why);
        fails(call(&runtime, "files.write", json!({ "path": path, "text": "" })).await, ErrorKind::Permanent, why);
    }
    let found = call(&runtime, "files.search", json!({ "path": "here", "pattern": "needle" })).await.unwrap();
    assert_eq!(found["matches"], json!([]));
}
