//! The examples that are flows, run as their user runs them, and every example crashed at every commit.

#[path = "../audit/agents.rs"]
pub mod agents;
#[path = "../audit/markdown.rs"]
pub mod markdown;
#[path = "../audit/report.rs"]
pub mod report;
#[path = "../audit/resolve.rs"]
pub mod resolve;
#[path = "../audit/tools.rs"]
pub mod tools;

#[path = "../daily_report/app.rs"]
mod daily_report;
#[path = "../refunds/app.rs"]
mod refunds;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use hermes::RuntimeBuilder;
use hermes::prelude::*;
use hermes::testing::CrashTest;

/// Gives whether the program succeeded, and what it printed.
fn run(program: &str, arguments: &[&str], folder: &Path, typed: &str) -> (bool, String) {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).env_remove("SLACK_WEBHOOK");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn a_large_refund_waits_through_a_restart_and_a_small_one_does_not_wait() {
    let folder = tempfile::tempdir().unwrap();
    let refunds = |queue, typed| run(env!("CARGO_BIN_EXE_refunds"), &[queue], folder.path(), typed);
    let ledger = || fs::read_to_string(folder.path().join("refunds.txt")).unwrap_or_default();

    assert!(refunds("billing", "").1.contains("is still WAITING"));
    assert_eq!(ledger(), "");
    assert!(refunds("billing", "y\n").1.contains("approved by terminal"));
    assert!(refunds("shipping", "").0);

    assert_eq!(ledger(), "refunded 120 for [T-101, T-102]\nrefunded 25 for [T-104]\n");
}

#[test]
fn only_an_approved_report_is_sent() {
    let folder = tempfile::tempdir().unwrap();
    let report = |typed| run(env!("CARGO_BIN_EXE_daily_report"), &[], folder.path(), typed).0;

    assert_eq!([report("n\n"), report("y\n")], [false, true]);

    let expected =
        "checkout passed 2 of 3 checks, the slowest in 3000 ms. search passed 2 of 2 checks, the slowest in 60 ms.\n";
    assert_eq!(fs::read_to_string(folder.path().join("daily_report.txt")).unwrap(), expected);
}

async fn explore(flow: &str, input: Value, app: fn(&Path) -> Result<RuntimeBuilder>) {
    let test = CrashTest::new(flow, input, move |_| {
        let folder = tempfile::tempdir().unwrap();
        move || app(&folder.path().join("out.txt")).unwrap()
    });
    let report = test.await.unwrap();
    println!("{report}");
    report.assert_ok();
}

#[tokio::test(start_paused = true)]
async fn no_crash_repeats_a_refund() {
    explore("refunds", json!({ "queue": "billing" }), refunds::app).await;
}

#[tokio::test(start_paused = true)]
async fn no_crash_repeats_a_report() {
    explore("daily_report", json!({ "source": daily_report::SAMPLE }), daily_report::app).await;
}

#[tokio::test(start_paused = true)]
async fn no_crash_changes_an_audit() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.md"), "[there](b.md) [gone](c.md)").unwrap();
    fs::write(folder.path().join("b.md"), "[back](a.md#gone)").unwrap();
    let app = || Runtime::builder().agent(agents::Auditor).agent(agents::PageChecker).tool(tools::Links::default());

    let test = CrashTest::new(agents::Auditor::PROCESS, folder.path().to_owned(), move |_| app);

    test.await.unwrap().assert_ok();
}
