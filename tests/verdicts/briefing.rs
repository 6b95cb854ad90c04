//! A briefing is true at any budget.

use crate::support::{eventually, json};
use crate::{program, pytest, repository, run, section};

#[test]
fn the_note_and_the_failure_are_the_last_to_go() {
    let sandbox = repository();
    pytest(&sandbox);
    sandbox.write("broken", "test_total");
    for n in 0..60 {
        sandbox.write(format!("src/a-long-name-for-file-{n}.py"), "");
    }
    let client = sandbox.mcp(&[]);
    client.call("task", json!({"action": "create", "title": "Ship the cart", "steps": ["Totals", "Taxes"]}));
    run(&client, "pytest -q");
    client.call("handoff", json!({"note": "Totals come out one short"}));
    client.call("checkpoint", json!({}));
    for budget in [100, 150, 400, 2500] {
        let briefing =
            client.call("resume", json!({"budget": budget})).has("one short").has("`pytest -q` exit 1");
        assert!(
            briefing.body().starts_with("## Handoff note") && briefing.text.len() <= 4 * budget,
            "{}",
            briefing.text
        );
        assert!(briefing.text.matches("a-long-name").count() <= 16);
    }
    client.call("resume", json!({"budget": 150})).has("test_total").has("Ship the cart");
}

#[test]
fn a_step_is_verified_only_by_a_pass_and_is_failing_once_its_check_fails() {
    let sandbox = repository();
    pytest(&sandbox);
    program(&sandbox, "probe", "exit 3");
    let client = sandbox.mcp(&[]);
    let checks = ["pytest | tail -1", "grep -q app README", "probe | tail -1"];
    let steps = checks.map(|check| json!({"title": "It works", "check": check}));
    client.call("task", json!({"action": "create", "title": "Ship", "steps": steps})).is("version=1");
    let verify = |step: usize| client.call("task", json!({"action": "verify", "step": step}));
    verify(1).is("status=verified verdict=passed");
    verify(2).is("status=verified");
    verify(3).is("status=pending exit=0 verdict=unknown").has("not verified");
    section(&sandbox, "Verified").has("1. [verified]").has("2. [verified]");

    sandbox.write("broken", "test_total");
    sandbox.write("README", "other");
    run(&client, "pytest -k test_total");
    run(&client, "grep -q app README");
    assert_eq!(section(&sandbox, "Verified").text, "");
    section(&sandbox, "Next step").has("1. [failing since trace:4]").has("2. [failing since trace:5]");
    sandbox.cli(&["task", "verify", "--step", "1"]).exits(1).is("status=failed exit=0 verdict=failed");
}

#[test]
fn a_task_with_a_bad_step_is_not_created() {
    let sandbox = repository();
    sandbox
        .cli(&["task", "create", "--title", "Ship", "--steps", "Build :: make", "--steps", " "])
        .failed()
        .has("title is required");
    sandbox.cli(&["task", "list"]).ok().is("tasks=0");
    sandbox.cli(&["task", "create", "--title", "Ship", "--steps", "Build :: make"]).ok();
    sandbox.cli(&["task", "get"]).ok().has("1. [pending] Build; check `make`");
}

#[test]
fn it_names_the_branch_with_its_own_commits_and_a_switch_makes_a_pass_stale() {
    let sandbox = repository();
    pytest(&sandbox);
    sandbox.git(&["switch", "-qc", "taxes"]);
    sandbox.write("README", "with taxes");
    sandbox.commit("Add taxes");
    run(&sandbox.mcp(&[]), "pytest").is("verdict=passed");
    section(&sandbox, "Branch").has("On taxes").has("Add taxes").lacks("Start");
    section(&sandbox, "Verified").has("`pytest` passed");

    sandbox.git(&["switch", "-q", "-"]);
    assert_eq!(section(&sandbox, "Verified").text, "");
    section(&sandbox, "Passed before later changes").has("changed since: README");
}

#[test]
fn a_git_that_hangs_costs_neither_a_result_nor_the_briefing() {
    let sandbox = repository();
    pytest(&sandbox);
    sandbox.cli(&["remember", "Never deploy on Fridays", "--type", "decision"]).ok();
    sandbox.cli(&["checkpoint"]).ok();
    let client = sandbox.mcp(&[]);
    run(&client, "pytest");

    // It ends with its caller, or when it is told to go on.
    let hang = r#"case "$*" in *status*|*diff-files*) while kill -0 $PPID && [ ! -e "$HOME/go" ]; do sleep 0.1; done;; esac; PATH=${PATH#*:} exec git "$@""#;
    program(&sandbox, "git", hang);
    run(&client, "echo 'error: no such luck'; false").is("exit=1 trace=trace:2");
    let briefing = client.call("resume", json!({})).has("Fridays").has("no such luck");
    briefing.has("unknown: git did not answer in time").lacks("## Verified");

    client.call("task", json!({"action": "create", "title": "Ship", "steps": ["It works :: pytest"]}));
    client.call("task", json!({"action": "verify"})).is("status=verified");
    sandbox.write(sandbox.home.join("go"), "");
    client
        .call("task", json!({"action": "get"}))
        .has("unknown: the working tree could not be read when it ran");
    eventually("the tree is known", || {
        client.call("task", json!({"action": "verify", "step": 1})).is("status=verified");
        !client.call("task", json!({"action": "get"})).text.contains("changed since")
    });
    sandbox.write("README", "edited");
    client.call("task", json!({"action": "get"})).has("changed since: README");
}

#[test]
fn what_ran_on_another_branch_or_in_another_worktree_says_nothing_of_this_one() {
    let sandbox = repository();
    pytest(&sandbox);
    sandbox.git(&["switch", "-qc", "taxes"]);
    sandbox.write("broken", "test_tax");
    sandbox.commit("Add taxes");
    let client = sandbox.mcp(&[]);
    run(&client, "pytest").is("verdict=failed");
    sandbox.git(&["switch", "-q", "-"]);
    run(&client, "pytest").is("verdict=passed").lacks("fixed");
    section(&sandbox, "Last failures").has(", on taxes]");

    sandbox.git(&["switch", "-q", "taxes"]);
    sandbox.git(&["worktree", "add", "-q", "../other", "HEAD~"]);
    run(&client, "cd ../other");
    run(&client, "pytest").is("verdict=passed");
    section(&sandbox, "Last failures").has("test_tax").lacks("on taxes");
    assert_eq!(section(&sandbox, "Verified").text, "");
}

#[test]
fn a_pass_is_stale_once_the_edit_that_it_ran_on_is_undone() {
    let sandbox = repository();
    pytest(&sandbox);
    sandbox.write("README", "mended");
    run(&sandbox.mcp(&[]), "pytest").is("verdict=passed");
    section(&sandbox, "Verified").has("`pytest` passed");
    sandbox.git(&["restore", "README"]);
    section(&sandbox, "Passed before later changes").has("changed since: README");
}

#[test]
fn a_server_that_runs_has_not_failed_unless_that_was_a_second_one() {
    let sandbox = repository();
    program(&sandbox, "serve", "rm ok || exit 1; echo listening; cat");
    let client = sandbox.mcp(&[]);
    run(&client, "serve").is("exit=1");
    sandbox.write("ok", "");
    run(&client, "serve").is("reason=input");
    assert_eq!(section(&sandbox, "Last failures").text, "");
    client.call("term_run", json!({"command": "serve", "session": "second"})).is("exit=1");
    section(&sandbox, "Last failures").has("`serve` exit 1");
}
