//! Lists, exports and handoffs say how commands and sessions have ended, as the player does.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::fixtures::film;
use crate::support::{Sandbox, Ui, Value, json};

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

/// Makes a project whose checks fail, with a script that drops the failure's exit code.
fn failing_project() -> Sandbox {
    let sandbox = Sandbox::new();
    let path = format!("{}:{}", sandbox.write("bin/.keep", "").parent().unwrap().display(), env!("PATH"));
    let red = "echo 'FAILED test_a.py::test_total - assert 9 == 10'; echo '1 failed, 1 passed in 0.02s'";
    for (name, body) in [
        ("bin/pytest", format!("{red}; exit 1")),
        ("bin/convert", "echo 'fatal: no input' >&2; exit 1".into()),
        ("test.sh", "pytest; exit 0".into()),
    ] {
        let script = sandbox.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    }
    sandbox.with_env("PATH", &path)
}

/// Gives the last command's ending, once the exports, the player and the page's list have agreed on it.
fn agreed_ending(sandbox: &Sandbox, ui: &Ui, name: &str) -> Value {
    let last = |all: &Value| all.as_array().unwrap().last().unwrap()["ending"].clone();
    let document: Value = sandbox.export(name, "json", &[]).parse().unwrap();
    let (ending, id) = (last(&document["commands"]), document["id"].as_str().unwrap());
    assert_eq!(last(&film(&sandbox.export(name, "html", &[]))["chapters"]), ending);
    for route in ["contents", "film"] {
        assert_eq!(last(&ui.get(&format!("{route}?id={id}"))["chapters"]), ending);
    }
    let text = ending["text"].as_str().unwrap();
    assert!(sandbox.export(name, "md", &[]).contains(&format!(": {text}, ")));
    assert_eq!(sandbox.export(name, "sh", &[]).contains("# This failed"), ending["kind"] == "failed");
    ending
}

#[test]
fn a_program_whose_output_alone_shows_its_failure_has_failed_everywhere() {
    let sandbox = failing_project();
    let ui = Ui::start(&sandbox);
    let failed = json!({"kind": "failed", "text": "exit 0 (check failed)"});
    let lines = ["pytest -q | tail -3", "pytest -q || true", "pytest 2>&1 | tail -3; echo done", "./test.sh"];
    for (index, line) in lines.into_iter().enumerate() {
        let name = format!("direct{index}");
        sandbox.cli(&["start", "--session", &name, "--", line]);
        sandbox.cli(&["wait", &name, "--exit"]);
        assert_eq!(agreed_ending(&sandbox, &ui, &name), failed, "{line}");
        assert_eq!(sandbox.json(&["list"])["sessions"][0]["ending"], failed, "{line}");
        sandbox.cli(&["handoff", "--session", &name]).ok().has("- Status: exited 0 (check failed)");
    }

    // A recording of an earlier release has no verdicts.
    let kept = || sandbox.stored_files().into_iter().filter(|path| path.ends_with("verdicts.jsonl"));
    kept().for_each(|path| fs::remove_file(path).unwrap());
    let listed = sandbox.json(&["list"]);
    assert!(listed["sessions"].as_array().unwrap().iter().all(|one| one["ending"] == failed), "{listed}");
    assert_eq!(kept().count(), lines.len());
}

#[test]
fn a_shells_line_has_failed_wherever_its_trace_has() {
    let sandbox = failing_project();
    let ui = Ui::start(&sandbox);
    let cases = [
        ("convert 2>&1 | cat", "failed", "exit 1 | 0"),
        ("command pytest; echo done", "failed", "exit 0 (check failed)"),
        ("./test.sh", "failed", "exit 0 (check failed)"),
        ("pytest; echo done", "failed", "exit 0 (check: exit 1)"),
        ("command pytest >/dev/null; echo done", "unknown", "exit 0"),
        ("grep x /dev/null | cat", "passed", "exit 0"),
        ("yes | head", "passed", "exit 0"),
    ];
    for (index, (line, kind, text)) in cases.into_iter().enumerate() {
        let name = format!("line{index}");
        sandbox.cli(&["run", "-s", &name, line]);
        assert_eq!(agreed_ending(&sandbox, &ui, &name), json!({"kind": kind, "text": text}), "{line}");
        let recordings = ui.get(&format!("recordings?query={name}"));
        assert_eq!(recordings[0]["failed"], u64::from(kind == "failed"), "{line}");
    }

    sandbox.configure("[hooks]\nobserve = false\n");
    sandbox.cli(&["run", "-s", "unobserved", "pytest; echo done"]);
    assert_eq!(agreed_ending(&sandbox, &ui, "unobserved")["text"], "exit 0 (check failed)");
}
