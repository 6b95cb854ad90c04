//! Lists, exports and handoffs say how commands and sessions have ended, as the player does.

use crate::fixtures::film;
use crate::support::{Sandbox, Value, json};

/// Makes a shell whose second command hides a failure behind a pipe, and whose fourth is running when it is stopped.
fn stopped_shell() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.cli(&["start", "--session", "work", "--script"]).ok();
    for line in ["pytest() { echo no luck; return 1; }", "pytest | tail -1", "grep -c x /dev/null | cat"] {
        sandbox.cli(&["run", "-s", "work", line]);
    }
    sandbox.cli(&["run", "-s", "work", "--timeout-ms", "200", "cat"]);
    sandbox.cli(&["stop", "work"]).ok();
    sandbox
}

#[test]
fn every_export_tells_of_a_failure_behind_a_pipe_and_of_a_stop() {
    let sandbox = stopped_shell();
    let ending = |kind: &str, text: &str| json!({"kind": kind, "text": text});
    let (passed, stopped) = (ending("passed", "exit 0"), ending("stopped", "stopped"));
    let expected = [passed.clone(), ending("failed", "exit 1 | 0"), passed, stopped.clone()];
    let endings = |all: &Value| -> Vec<Value> {
        all.as_array().unwrap().iter().map(|one| one["ending"].clone()).collect()
    };

    let document: Value = sandbox.export("work", "json", &[]).parse().unwrap();
    assert_eq!(endings(&document["commands"]), expected);
    assert_eq!(document["ending"], stopped);
    assert_eq!([&document["commands"][1]["exit"], &document["exit"]], [0, 129]);
    assert_eq!(endings(&film(&sandbox.export("work", "html", &[]))["chapters"]), expected);

    for (format, parts) in [
        ("md", ["## Command 2: exit 1 | 0,", "## Command 4: stopped,"]),
        ("sh", ["# This failed (exit 1 | 0):\npytest | tail", "# This was stopped:\ncat"]),
        ("tape", ["Expect Exit 0 # exit 1 | 0\n", "# The session was stopped here."]),
    ] {
        let text = sandbox.export("work", format, &[]);
        let has_code = ["exit 129", "Exit 129"].iter().any(|code| text.contains(code));
        assert!(parts.iter().all(|part| text.contains(part)) && !has_code, "{text}");
    }
    sandbox.cli(&["play", "out.tape"]).ok();
}

#[test]
fn lists_and_handoffs_tell_of_them_too() {
    let sandbox = stopped_shell();
    sandbox.cli(&["list"]).ok().has("stopped, 1 failed");
    sandbox.mcp(&[]).call("term_list", json!({})).has("ending=stopped failed=1");
    let commands = sandbox.cli(&["read", "work", "--view", "commands"]).ok();
    commands
        .has(r#"command=2 exit=0 ending="exit 1 | 0""#)
        .has("command=3 exit=0 lines")
        .has("ending=stopped");
    let handoff = sandbox.cli(&["handoff", "--session", "work"]).ok();
    handoff.has("- Status: stopped").has("2. exit 1 | 0").has("4. stopped").has("## Errors");

    // A program may exit with the status of a hang-up by itself, as git does for a wrong flag.
    sandbox.cli(&["start", "--session", "usage", "exit 129"]);
    sandbox.cli(&["wait", "usage", "--exit"]);
    sandbox.cli(&["list"]).ok().has("exited 129");
}
