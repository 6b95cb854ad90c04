//! The receipt: what is known of exactly this tree, and its exit code.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::agent::{Conversation, claude_call, claude_file, json_lines, repository};
use crate::own_shell::program;
use crate::support::{Reply, Run, Sandbox, fake_token, json};

pub const PASSES: &str = "5 passed in 0.1s";
pub const FAILS: &str = "FAILED tests/test_cart.py::test_total - assert 9 == 10\n1 failed, 4 passed in 0.1s";

/// Gives a repository whose `pytest` prints the file `state`, and fails if that tells of a failure.
pub fn project() -> Sandbox {
    let mut sandbox = repository();
    let refusal = "[ \"$1\" = --typo ] && { echo 'pytest: error: unrecognized arguments: --typo'; exit 4; }";
    program(&mut sandbox, "pytest", &format!("{refusal}\ncat state; ! grep -q FAILED state"));
    program(&mut sandbox, "ruff", "echo 'All checks passed!'");
    sandbox.write("state", PASSES);
    sandbox.commit("Add the state");
    sandbox
}

#[track_caller]
fn receipt(sandbox: &Sandbox, exit: i32) -> Reply {
    sandbox.cli(&["receipt"]).exits(exit)
}

#[test]
fn a_receipt_is_for_exactly_this_tree() {
    let sandbox = project();
    let agent = Conversation::new(&sandbox, "claude-code", "s1");
    receipt(&sandbox, 1).has("no check has run");
    agent.own_shell("pytest -q | tail -3");
    agent.bash("cargo clippy", 0, "    Finished `dev` profile [unoptimized] target(s) in 0.1s");
    receipt(&sandbox, 0).has("**Passed** `pytest -q`: 5 tests, observed").has("`cargo clippy`: inferred");

    sandbox.write("README", "hello\nand more\n");
    sandbox.write("new.py", "a = 1\nb = 2\n");
    receipt(&sandbox, 1).has("**Stale** `pytest -q`").has("`README`, `new.py`").has("2 files, +3 -0");
    sandbox.write("state", FAILS);
    agent.own_shell("pytest -q | tail -3");
    receipt(&sandbox, 1).has("**Fails** `pytest -q`").has("test_total");
    let json = sandbox.cli(&["receipt", "--json"]).exits(1).json();
    assert_eq!(json["is_verified"], false);
    assert_eq!([&json["checks"][0]["state"], &json["checks"][1]["state"]], ["failed", "stale"]);
    assert_eq!(json["checks"][0]["failing"], json!(["test_total"]));
    sandbox.mcp(&[]).call("resume", json!({"receipt": true})).has("checks fail on this tree");

    sandbox.git(&["checkout", "-q", "."]);
    fs::remove_file(sandbox.project.join("new.py")).unwrap();
    receipt(&sandbox, 0).lacks("test_total");
}

#[test]
fn what_no_longer_matters_does_not_hold_the_exit_code() {
    let sandbox = project();
    let mut old =
        claude_call(&sandbox, "t1", "Bash", json!({"command": "go test ./..."}), Ok("ok  \tcart\t0.01s"));
    old.iter_mut().for_each(|line| line["timestamp"] = "2024-03-01T10:00:00Z".into());
    let transcript = sandbox.write(claude_file(&sandbox), json_lines(&old));
    sandbox.cli(&["import", "claude-code", transcript.to_str().unwrap()]).ok();
    receipt(&sandbox, 1).has("**Unknown** `go test ./...`");

    let agent = Conversation::new(&sandbox, "claude-code", "s2");
    sandbox.write("state", FAILS);
    agent.own_shell("pytest tests/test_cart.py -k total");
    sandbox.write("state", "6 passed in 0.1s");
    agent.own_shell("pytest tests/test_tax.py");
    sandbox.write("state", PASSES);
    agent.own_shell("pytest");
    agent.own_shell("pytest --typo");
    agent.bash("npm run tset:lint", 1, "npm error Missing script: \"tset:lint\"");
    let shown = receipt(&sandbox, 0).lacks("test_cart").lacks("test_tax");
    shown.has("(it could not start): ").has("`pytest --typo`").has("the others): `go test ./...`");

    agent.bash(
        "cargo test",
        101,
        "test db::connects ... FAILED\n\ntest result: FAILED. 0 passed; 1 failed; 0 ignored",
    );
    let failing = sandbox.cli(&["receipt", "--json"]).exits(1).json();
    sandbox.cli(&["dismiss", failing["checks"][0]["trace"].as_str().unwrap()]).ok();
    receipt(&sandbox, 0).has("dismissed): `cargo test`");
}

#[test]
fn a_narrow_pass_does_not_stand_for_the_whole_check() {
    let sandbox = project();
    let agent = Conversation::new(&sandbox, "claude-code", "s1");
    sandbox.write("state", FAILS);
    agent.own_shell("pytest");
    sandbox.write("state", "1 passed in 0.1s");
    agent.own_shell("pytest tests/test_cart.py::test_total");
    receipt(&sandbox, 1).has("**Stale** `pytest`: failed on another tree");
}

#[test]
fn lost_tests_and_rewritten_snapshots_outlast_reruns_and_commits() {
    let sandbox = project();
    sandbox.write("tests/test_cart.py", "def test_total():\n    pass\n\ndef test_moved():\n    pass\n");
    sandbox.write("tests/test_tax.py", "def test_rate():\n    pass\n");
    sandbox.write("src/lib.rs", "#[test]\nfn rounds() {}\nfn helper() {}\n");
    sandbox.write("__snapshots__/cart.test.js.snap", "9\n");
    sandbox.commit("Add tests");
    let agent = Conversation::new(&sandbox, "claude-code", "s1");
    agent.own_shell("pytest");

    sandbox.git(&["checkout", "-qb", "work"]);
    sandbox.write("tests/test_cart.py", "");
    sandbox.write("tests/test_other.py", "def test_moved():\n    pass\n");
    sandbox.write("src/lib.rs", "");
    fs::remove_file(sandbox.project.join("tests/test_tax.py")).unwrap();
    sandbox.write("__snapshots__/cart.test.js.snap", "10\n");
    sandbox.write("state", "2 passed, 1 skipped in 0.1s");
    agent.bash("npx jest -u", 0, "Tests:       3 passed, 3 total\nSnapshots:   1 updated, 1 total");
    for round in ["first", "second"] {
        sandbox.write("README", round);
        agent.own_shell("pytest");
        agent.bash("npx jest", 0, "Tests:       3 passed, 3 total\nSnapshots:   1 passed, 1 total");
        receipt(&sandbox, 0)
            .has("1 newly skipped, 2 fewer than before")
            .has("1 snapshot rewritten")
            .has("rewritten: `__snapshots__/cart.test.js.snap`")
            .has("1 test file deleted: `tests/test_tax.py`")
            .has("3 tests deleted or renamed: `rounds`, `test_rate`, `test_total`");
        sandbox.commit(round);
    }
}

#[test]
fn names_stay_text_and_secrets_are_masked() {
    let sandbox = project();
    Conversation::new(&sandbox, "claude-code", "s1").own_shell("pytest");
    let token = fake_token(1);
    sandbox.write("a`<img src=x>\n# b", "");
    sandbox.write(&token, "");
    receipt(&sandbox, 1).has("``a`<img src=x> # b``").lacks(&token);
    sandbox.cli(&["receipt", "--json"]).exits(1).lacks(&token);
}

#[test]
fn it_guards_a_real_push_from_a_worktree() {
    let sandbox = project();
    let (remote, tree) = (sandbox.root.join("remote.git"), sandbox.root.join("tree"));
    sandbox.git(&["init", "-q", "--bare", remote.to_str().unwrap()]);
    sandbox.git(&["worktree", "add", "-qb", "work", tree.to_str().unwrap()]);
    let hook = sandbox.write(
        ".git/hooks/pre-push",
        format!("#!/bin/sh\nexec '{}' receipt\n", env!("CARGO_BIN_EXE_termkeep")),
    );
    fs::set_permissions(hook, Permissions::from_mode(0o755)).unwrap();
    let push =
        || Run::of(sandbox.program("git").arg("push").arg(&remote).arg("work").current_dir(&tree), b"");

    sandbox.cli(&["run", "pytest"]).ok();
    push().exits(1).has("no check has run");
    Run::of(sandbox.command(&["run", "pytest"]).current_dir(&tree), b"").ok();
    push().ok().has("checks pass on this tree");
}

#[test]
fn a_report_flag_does_not_hold_the_receipt_and_a_stale_pass_can_be_dismissed() {
    let sandbox = project();
    let agent = Conversation::new(&sandbox, "claude-code", "s1");
    agent.own_shell("pytest -q --junitxml=junit.xml -n4 --cov=src --cov-report xml");
    sandbox.write("README", "edited");
    agent.own_shell("pytest -q");
    receipt(&sandbox, 0);

    agent.own_shell("pytest --cov --cov-fail-under=90");
    sandbox.write("README", "edited again");
    agent.own_shell("pytest -q");
    let stale = sandbox.cli(&["receipt", "--json"]).exits(1).json();
    let trace = stale["checks"][0]["trace"].as_str().unwrap();
    receipt(&sandbox, 1).has(&format!("run it again, or `termkeep dismiss {trace}`"));
    sandbox.cli(&["dismiss", trace]).ok();
    receipt(&sandbox, 0).has("dismissed): `pytest --cov");
}

#[test]
fn a_failing_commit_under_a_passing_tree_is_named() {
    let sandbox = project();
    let agent = Conversation::new(&sandbox, "claude-code", "s1");
    sandbox.write("state", FAILS);
    agent.own_shell("pytest");
    sandbox.commit("Break it");
    sandbox.write("state", PASSES);
    agent.own_shell("pytest");
    receipt(&sandbox, 0).has("fails** `pytest`. The pass needs changes that are not committed");
    sandbox.commit("Mend it");
    receipt(&sandbox, 0).lacks("The last commit");
}

#[test]
fn a_check_that_is_alone_in_a_terminal_counts_as_observed() {
    let sandbox = project();
    sandbox.cli(&["run", "pytest -q"]).ok();
    receipt(&sandbox, 0).has("`pytest -q`: 5 tests, observed");
    sandbox.cli(&["run", "command pytest -q | tail -1"]).ok();
    receipt(&sandbox, 0).has("`pytest -q`: 5 tests, inferred");
}
