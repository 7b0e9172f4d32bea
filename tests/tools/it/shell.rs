use std::fs;
use std::path::Path;
use std::time::Duration;

use hermes::prelude::*;
use hermes::tools::Shell;

use crate::server::{Server, text};
use crate::support::{SECRET, call, cards, eventually, fails, runtime};

/// The program that can try the most.
fn bash() -> Shell {
    Shell::new().program("bash").unwrap()
}

fn script(text: &str) -> Value {
    json!({ "program": "bash", "args": ["-c", text] })
}

async fn run(runtime: &Runtime, text: &str) -> Value {
    call(runtime, "shell", script(text)).await.unwrap()
}

#[tokio::test]
async fn only_a_listed_program_runs() {
    let runtime = runtime(Shell::new().program("echo").unwrap());
    for program in ["bash", "/bin/echo", "./echo", "echo ", "echo; true", "--help", ""] {
        fails(call(&runtime, "shell", json!({ "program": program })).await, ErrorKind::Refused, "`programs`");
    }
    for program in ["no-such-program", "../bin/echo", ""] {
        fails(Shell::new().program(program), ErrorKind::Config, "neither a program");
    }
}

#[tokio::test]
async fn nothing_runs_without_a_sandbox() {
    let home = tempfile::tempdir().unwrap();
    for bubblewrap in [&home.path().join("absent"), Path::new("/bin/false")] {
        let runtime = runtime(bash().writable_folder(&home).unwrap().bubblewrap(bubblewrap));
        let touch = script(&format!("touch {}/ran", home.path().display()));
        fails(call(&runtime, "shell", touch).await, ErrorKind::Refused, "install bubblewrap");
    }
    assert!(!home.path().join("ran").exists());
}

#[test]
fn a_writable_folder_holds_no_other_and_makes_the_tool_an_effect() {
    let home = tempfile::tempdir().unwrap();
    let inner = tempfile::tempdir_in(&home).unwrap();
    fails(bash().writable_folder(&home).unwrap().folder(&inner), ErrorKind::Config, "overlap");
    fails(bash().folder(&inner).unwrap().writable_folder(&home), ErrorKind::Config, "overlap");
    assert_eq!(cards(bash().folder(&home).unwrap()), json!({ "shell": true }));
    assert_eq!(cards(bash().folder(&home).unwrap().writable_folder(&inner).unwrap()), json!({ "shell": false }));
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn arguments_and_input_are_passed_as_they_are() {
    let runtime = runtime(bash().program("echo").unwrap());
    let echo = json!({ "program": "echo", "args": ["--bind", "$HOME; `id` *"], "stdin": "x".repeat(200_000) });
    assert_eq!(call(&runtime, "shell", echo).await.unwrap()["stdout"], "--bind $HOME; `id` *\n");
    let cat = json!({ "program": "bash", "args": ["-c", "cat; echo no >&2; exit 3"], "stdin": "茶" });
    let outcome = json!({ "cut": false, "exit_code": 3, "stderr": "no\n", "stdout": "茶" });
    assert_eq!(call(&runtime, "shell", cat).await.unwrap(), outcome);
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_program_reaches_only_the_named_folders() {
    let home = tempfile::tempdir().unwrap();
    let at = |path: &str| home.path().join(path);
    fs::create_dir_all(at("project/out")).unwrap();
    fs::write(at("project/notes"), "tea").unwrap();
    fs::write(at("private"), "diary").unwrap();
    let runtime = runtime(bash().folder(at("project")).unwrap().writable_folder(at("project/out")).unwrap());

    assert_eq!(run(&runtime, "cp notes /tmp/scratch && cp /tmp/scratch out/copy").await["exit_code"], 0);
    assert_eq!(fs::read_to_string(at("project/out/copy")).unwrap(), "tea");
    for escape in [
        "cat ../private",
        "ln -s ../../private out/link; cat out/link",
        &format!("cat /proc/1/root{}", at("private").display()),
        "cat /tmp/scratch",
        "echo x > notes",
        "ln notes out/hard",
        "mount -o remount,rw,bind . && echo x > notes",
        "unshare --user true",
        "test -w /usr -o -w / -o -w /proc/sys/kernel/hostname",
        &format!("kill -0 {}", std::process::id()),
    ] {
        assert_ne!(run(&runtime, escape).await["exit_code"], 0, "{escape}");
    }
    assert_eq!(fs::read_to_string(at("project/notes")).unwrap(), "tea");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_program_has_no_network_and_none_of_the_hosts_environment() {
    let server = Server::always(text("outside")).await;
    let runtime = runtime(bash().program("env").unwrap().env("TEA", "green").unwrap());

    let dial = run(&runtime, &format!("echo > /dev/tcp/127.0.0.1/{}", server.port)).await;
    assert!(dial["stderr"].as_str().unwrap().contains("Connection refused"), "{dial}");
    assert!(server.requests().is_empty());

    let env = call(&runtime, "shell", json!({ "program": "env" })).await.unwrap();
    let mut names: Vec<_> = env["stdout"].as_str().unwrap().lines().filter_map(|line| line.split('=').next()).collect();
    names.sort();
    assert_eq!(names, ["HOME", "LANG", "PATH", "PWD", "TEA"]);
    assert_eq!(run(&runtime, "grep -sl CARGO_ /proc/*/environ").await["stdout"], "");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn output_is_bounded_and_no_cut_leaves_part_of_a_secret() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("key"), SECRET).unwrap();
    fs::write(home.path().join("keys"), SECRET.repeat(10_000)).unwrap();
    let within = |limit| runtime(bash().folder(&home).unwrap().max_bytes(limit));

    let flood = run(&within(8), "yes | head -c 5000000; cat key >&2").await;
    assert_eq!(flood, json!({ "cut": true, "exit_code": 0, "stderr": "[secret ", "stdout": "y\ny\ny\ny\n" }));
    // Redaction shortens this so much that the end of what was read falls within the limit.
    let shrunk = run(&within(100_000), "cat keys").await;
    let shown = shrunk["stdout"].as_str().unwrap();
    assert!(shown.starts_with("[secret key]") && !shown.contains("sk-"));
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn no_process_outlives_its_call() {
    let runtime = runtime(bash());
    let seconds = format!("600.{}", std::process::id());
    let tree = format!("trap '' TERM HUP; (setsid sleep {seconds} &); nohup sleep {seconds} &");
    let sleepers = || {
        let commands = fs::read_dir("/proc").unwrap().filter_map(|it| fs::read(it.ok()?.path().join("cmdline")).ok());
        commands.filter(|command| *command == format!("sleep\0{seconds}\0").as_bytes()).count()
    };

    let started = runtime.start("shell", script(&format!("{tree} wait"))).await.unwrap();
    eventually("both start", async || sleepers() == 2).await;
    runtime.cancel(started.id()).await.unwrap();
    eventually("a cancel ends them", async || sleepers() == 0).await;

    let timed = runtime.run_once("shell", script(&format!("{tree} wait"))).timeout(Duration::from_secs(1));
    fails(timed.await, ErrorKind::Timeout, "");
    eventually("a timeout ends them", async || sleepers() == 0).await;

    assert_eq!(run(&runtime, &tree).await["exit_code"], 0);
    eventually("the program's exit ends them", async || sleepers() == 0).await;
}
