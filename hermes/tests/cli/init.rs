use std::fs;
use std::process::Command;

use crate::support::{Ended, Project};

#[test]
fn a_new_project_runs_as_made() {
    let project = Project::empty();
    project.run(&["init"]).expect(0);

    assert_eq!(project.run(&["run", "hello", "--input", r#"{"name": "茶"}"#]).expect(0).stdout, "Hello, 茶!\n");
    assert_eq!(project.json(&["run", "flows/hello.yaml"], 0)["output"], "Hello, world!");
}

#[test]
fn every_yaml_template_passes_check_with_no_key() {
    for template in ["hello", "research", "daily-report"] {
        let project = Project::empty();
        project.run(&["init", "new", "--template", template]).expect(0);

        assert_eq!(project.json(&["check", "--config", "new/hermes.yaml"], 0)["flows"], 1);
    }
}

#[test]
fn init_overwrites_nothing() {
    let project = Project::empty().with("flows/hello.yaml", "mine").with(".gitignore", "mine");

    project.run(&["init"]).refused(&["flows/hello.yaml"]);
    assert_eq!(fs::read_to_string(project.path("flows/hello.yaml")).unwrap(), "mine");
    assert!(!project.path("hermes.yaml").exists());

    project.run(&["init", "--template", "rust"]).expect(0);
    assert_eq!(fs::read_to_string(project.path(".gitignore")).unwrap(), "mine");
}

#[test]
#[ignore = "needs minutes, to build hermes again"]
fn the_rust_template_builds_and_mounts_the_commands() {
    let project = Project::empty();
    project.run(&["init", "--template", "rust"]).expect(0);

    let arguments = ["run", "--", "run", "report", "--input", r#"{"text": "tea for two"}"#];
    let ran = Ended::of(Command::new(env!("CARGO")).args(arguments).current_dir(project.path(".")));

    assert_eq!(ran.expect(0).stdout, "3 words\n");
    assert_eq!(project.json(&["runs", "--store", "hermes.db"], 0)[0]["output"], "3 words");
}
