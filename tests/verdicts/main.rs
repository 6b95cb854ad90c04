//! What termkeep says of a command: its verdict, its cause, its fix and its project.

#[path = "../support/mod.rs"]
mod support;

mod briefing;
mod cause;
mod covers;
mod fixes;
mod formats;
mod git;
mod hints;
mod lines;
mod tasks;
mod trees;
mod upgrade;
mod verified;
mod watchers;

use std::os::unix::fs::PermissionsExt;

use support::{Client, Reply, Sandbox, json};

const SEEN: &str = "this error was seen before";

/// A repository with one commit. Programs in its home's `bin` are found first.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    let path = format!("{}/bin:{}", sandbox.home.display(), std::env::var("PATH").unwrap());
    sandbox.write("README", "app\n");
    sandbox.commit("Start");
    sandbox.with_env("PATH", &path)
}

fn program(sandbox: &Sandbox, name: &str, script: &str) {
    let path = sandbox.write(sandbox.home.join("bin").join(name), format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

/// A pytest that has five tests, and fails those that the file `broken` names. `-k NAME` picks one.
fn pytest(sandbox: &Sandbox) {
    let script = r#"pick=; [ "$1" = -k ] && pick=$2; total=5; [ -n "$pick" ] && total=1; failed=0
for name in $(grep "$pick" broken 2>/dev/null); do
    echo "FAILED tests/test_cart.py::$name - assert 9 == 10"; failed=$((failed + 1))
done
[ $failed = 0 ] && echo "$total passed in 0.12s" && exit 0
echo "$failed failed, $((total - failed)) passed in 0.12s"; exit 1"#;
    program(sandbox, "pytest", script);
}

#[track_caller]
fn run(client: &Client, command: &str) -> Reply {
    client.call("term_run", json!({"command": command}))
}

/// Empty if the briefing has no such section.
#[track_caller]
fn section(sandbox: &Sandbox, title: &str) -> Reply {
    let mut briefing = sandbox.cli(&["resume"]).ok();
    let rest = briefing.text.split_once(&format!("## {title}\n")).map_or("", |(_, rest)| rest);
    briefing.text = rest.split("\n## ").next().unwrap().into();
    briefing
}
