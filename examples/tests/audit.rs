//! The audit, run as its user runs it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;
use std::{fs, thread};

use hermes::journal::{Change, RunFilter, Status, Store};
use hermes::store::SqliteStore;
use tempfile::TempDir;

/// A folder to audit, and beside it a folder to work in.
struct Site(TempDir);

impl Site {
    fn new(files: &[(&str, &[u8])]) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        fs::create_dir(site.path("work")).unwrap();
        fs::create_dir_all(site.path("docs/.git")).unwrap();
        files.iter().for_each(|(name, bytes)| site.write(name, bytes));
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.path("docs").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_audit"));
        command.arg(self.path("docs")).current_dir(self.path("work"));
        command
    }

    /// What is printed after the trace.
    fn findings(&self) -> Vec<String> {
        let (printed, _) = succeed(&mut self.command());
        printed.rsplit("\n\n").next().unwrap().lines().map(String::from).collect()
    }
}

fn succeed(command: &mut Command) -> (String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
    assert!(status.success(), "{stderr}");
    (stdout, stderr)
}

fn count_files(folder: &Path) -> usize {
    walkdir::WalkDir::new(folder).into_iter().count()
}

#[test]
fn each_broken_link_is_found_with_its_line() {
    let page = "# Home\r\n[a](gone.md) ![b](img/gone.png)\r\n[c](guide.md#gone) [d](#usage-2)\r\n\r\n\
                [e][ref] [f][undefined]\r\n\r\n<p>\r\n<img alt='a > b' src=logo.svg>\r\n</p>\r\n\r\n\
                [g](/sub#gone) [h](&#27;[2J)\r\n\r\n[ref]: ../nowhere.md\r\n## Usage\r\n## Usage\r\n";
    let site = Site::new(&[("a.md", page.as_bytes()), ("guide.md", b"# Guide"), ("sub/README.md", b"\xff [i](j)")]);
    let expected = [
        "a.md:2: no such file: gone.md",
        "a.md:2: no such file: img/gone.png",
        "a.md:3: no such anchor: guide.md#gone",
        "a.md:3: no such anchor: #usage-2",
        "a.md:5: no such file: ../nowhere.md",
        "a.md:5: no such reference: undefined",
        "a.md:8: no such file: logo.svg",
        "a.md:11: no such anchor: /sub#gone",
        "a.md:11: no such file: \u{fffd}[2J",
        "sub/README.md:1: no such file: j",
        "Pages: 3. Local links: 10. Findings: 10.",
    ];
    assert_eq!(site.findings(), expected);
}

#[test]
fn links_that_work_on_github_are_not_reported() {
    let guide = "\u{feff}# The `Vec<T>` & *you*!\n## Usage\n## Usage\n## Usage 1\n## 绿茶 Café\n## 🚀 Go ![badge](a.md)\n\n\
                 Under_lined\n---\n<a name=\"Old\"></a>\n\n<h2 id='new'>x</h2>\n\n# Named {#own}\n";
    let anchors =
        ["the-vect--you", "usage-1", "usage-1-1", "绿茶-café", "%E7%BB%BF%E8%8C%B6-caf%C3%A9", "-go-", "under_lined"];
    let anchors = anchors.iter().chain(&["Old", "new", "own", "USAGE", "top", ""]);
    let mut page: String = anchors.map(|anchor| format!("[x](my%20guide.md#{anchor})\n")).collect();
    page += "[x](<my guide.md>) [x](/a.md?raw=1) [x](a.md?plain=1#L3) [x](sub/../code.rs#L1) [x](sub/) [x](sub#in)\n\
             [x](https://example.invalid/a) [x](//example.invalid) <a@example.invalid> [x](mailto:a@example.invalid)\n\
             `[x](gone)` grid[x][y] [note] [x][my_crate::X] <!-- <a href=gone> -->\n\n```\n[x](gone)\n```\n\n    [x](gone)\n";
    let site = Site::new(&[
        ("a.md", page.as_bytes()),
        ("my guide.md", guide.as_bytes()),
        ("code.rs", b""),
        ("sub/README.md", b"# In\n[x](/code.rs) [x](../a.md)"),
        ("target/a.md", b"[x](gone)"),
        ("sub/node_modules/a.md", b"[x](gone)"),
        (".git/a.md", b"[x](gone)"),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", site.path("docs/sub/loop")).unwrap();
    assert_eq!(site.findings(), ["Pages: 3. Local links: 22. Findings: 0."]);
}

#[test]
fn a_finished_audit_is_followed_by_a_new_one() {
    let site = Site::new(&[("a.md", b"[x](b.md)")]);
    assert_eq!(site.findings(), ["a.md:1: no such file: b.md", "Pages: 1. Local links: 1. Findings: 1."]);
    site.write("b.md", b"");
    assert_eq!(site.findings(), ["Pages: 2. Local links: 1. Findings: 0."]);
}

#[test]
fn nothing_is_written_into_the_audited_folder() {
    let site = Site::new(&[("sub/a.md", b"")]);
    let before = count_files(&site.path("docs"));
    for current in ["work", "docs/sub"] {
        let (_, said) = succeed(site.command().current_dir(site.path(current)).env("TMPDIR", site.path("work")));
        assert!(said.contains("work/hermes-audit.db"), "{said}");
        assert_eq!(count_files(&site.path("docs")), before);
    }
}

#[test]
fn a_missing_folder_is_named() {
    let site = Site::new(&[]);
    fs::remove_dir_all(site.path("docs")).unwrap();
    let output = site.command().output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("docs` is not a folder"));
    assert_eq!(count_files(&site.path("work")), 1);
}

#[tokio::test]
async fn a_killed_audit_resumes_and_reads_no_page_twice() {
    const PAGES: usize = 1500;
    let site = Site::new(&[]);
    (0..PAGES).for_each(|number| site.write(&format!("{number:04}.md"), b"[x](gone.md)"));
    let store = SqliteStore::open(site.path("work/hermes-audit.db")).await.unwrap();
    let runs = async || store.list(&RunFilter::default()).await.unwrap();

    let mut child = site.command().stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let id = loop {
        assert!(child.try_wait().unwrap().is_none(), "the audit ended before it could be killed");
        match runs().await.pop() {
            Some(run) if !store.events(&run.request_id, 500).await.unwrap().is_empty() => break run.request_id,
            _ => thread::sleep(Duration::from_millis(1)),
        }
    };
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(runs().await[0].status, Status::Running);

    // Another folder's audit neither finishes this one nor stands in for it.
    let mut other = Command::new(env!("CARGO_BIN_EXE_audit"));
    let (_, said) = succeed(other.arg(".").current_dir(site.path("work")));
    assert!(!said.contains("Resuming"), "{said}");

    // Only the journal can still know what this page held.
    site.write("0000.md", b"");
    let (printed, said) = succeed(&mut site.command());
    assert!(said.contains(&format!("Resuming run {id}")), "{said}");
    assert!(printed.contains("\n0000.md:1: no such file: gone.md\n"));
    assert!(printed.ends_with(&format!("Pages: {PAGES}. Local links: {PAGES}. Findings: {PAGES}.\n")));
    assert!(printed.lines().count() < PAGES + 50, "the trace is abridged");

    let events = store.events(&id, 0).await.unwrap();
    let reads = events.iter().filter(|it| matches!(&it.change, Change::Called(call) if call.recipient == "read_links"));
    assert_eq!(reads.count(), PAGES);
    assert_eq!(runs().await.iter().map(|run| run.status).collect::<Vec<_>>(), [Status::Success; 2]);
}
