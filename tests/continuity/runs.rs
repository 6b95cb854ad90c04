//! Runs: one verdict for each check of a line, failures by test, and what a pass is worth.

use crate::agent::{Conversation, records, repository, section};
use crate::own_shell::program;
use crate::support::{Client, Reply, Sandbox, json};

const TWO_FAIL: &str = "FAILED tests/test_cart.py::test_total - assert 9 == 10\n\
    FAILED tests/test_tax.py::test_rate - KeyError: 'vat'\n2 failed, 3 passed in 0.02s";
const ONE_FAILS: &str = "FAILED tests/test_cart.py::test_total - assert 9 == 10\n1 failed, 1 passed in 0.02s";
const TYPE_ERROR: &str = "src/sum.ts(4,9): error TS2304: Cannot find name 'tally'.";

fn with_programs(programs: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = repository();
    programs.iter().for_each(|(name, script)| program(&mut sandbox, name, script));
    sandbox
}

fn run(client: &Client, command: &str) -> Reply {
    client.call("term_run", json!({"command": command}))
}

#[test]
fn each_check_of_a_line_has_its_own_verdict() {
    let sandbox = with_programs(&[
        ("tsc", &format!("echo \"{TYPE_ERROR}\"; seq 20; exit 2")),
        ("pytest", "echo '5 passed in 0.1s'"),
    ]);
    let client = sandbox.mcp(&[]);
    run(&client, "echo start; tsc --noEmit 2>&1 | tail -2; pytest -q 2>&1 | tail -1")
        .has("verdict=failed")
        .has("`tsc --noEmit` has failed with exit 2")
        .has("Cannot find name 'tally'")
        .has("term_read trace=trace:1");

    let briefing = sandbox.cli(&["resume"]).ok();
    section(&briefing, "Last failures").has("`tsc --noEmit` exit 2").lacks("pytest").lacks("echo start");
    briefing.lacks("## Verified");
    let runs = records(&sandbox, "run");
    assert_eq!(runs.iter().map(|run| run["is_observed"].as_bool()).collect::<Vec<_>>(), [Some(true); 2]);
    assert_eq!([&runs[0]["reading"]["outcome"], &runs[1]["reading"]["outcome"]], ["failed", "passed"]);
}

#[test]
fn a_cause_that_was_shown_is_not_repeated() {
    let sandbox = with_programs(&[("tsc", &format!("seq 20; echo \"{TYPE_ERROR}\"; exit 2"))]);
    let reply = run(&sandbox.mcp(&[]), "tsc 2>&1 | tail -2").has("verdict=failed");
    assert_eq!(reply.text.matches("tally").count(), 1, "{}", reply.text);
}

#[test]
fn a_check_that_never_started_has_no_run() {
    let sandbox = with_programs(&[("tsc", &format!("echo \"{TYPE_ERROR}\"; exit 2")), ("pytest", "exit 0")]);
    run(&sandbox.mcp(&[]), "tsc && pytest").has("verdict=failed");
    section(&sandbox.cli(&["resume"]).ok(), "Last failures").has("`tsc`").lacks("pytest");
}

#[test]
fn a_test_is_listed_once_and_leaves_with_any_run_that_shows_it_mended() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    let failures = || section(&sandbox.cli(&["resume"]).ok(), "Last failures");
    claude.bash("pytest tests/test_cart.py -q", 1, ONE_FAILS);
    claude.bash("pytest --strict-markers", 1, TWO_FAIL);
    assert_eq!(failures().text.lines().filter(|line| line.contains("test_total")).count(), 1);

    let other = "FAILED tests/test_tax.py::test_zero - KeyError: 'nil'\n1 failed, 2 passed in 0.02s";
    claude.bash("pytest --strict-markers tests/test_tax.py", 1, other);
    failures().has("test_total").has("test_zero").lacks("test_rate");

    claude.bash("cd tests && cd .. && pytest --strict-markers -x 2>&1 | tail -1", 0, "5 passed in 0.02s");
    sandbox.cli(&["resume"]).ok().lacks("Last failures");
}

#[test]
fn a_pass_by_skipping_says_so_once() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.bash("pytest -q", 1, ONE_FAILS);
    claude.bash("pytest | tail -1", 0, "1 passed, 1 skipped in 0.02s").has("1 newly skipped");
    section(&sandbox.cli(&["resume"]).ok(), "Verified").has("passed, with 1 newly skipped");
    assert_eq!(claude.bash("pytest", 0, "1 passed, 1 skipped in 0.02s").text, "");
}

#[test]
fn a_run_of_nothing_is_told_and_verifies_nothing() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.prompt("Mend the checkout");
    claude
        .bash("pnpm --filter chekout test", 0, "No projects matched the filters in \"/shop\"")
        .has("verdict=unknown");
    sandbox.cli(&["resume"]).ok().lacks("Verified");
}

#[test]
fn a_one_off_does_not_stay_in_the_briefing() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.bash("curl -f localhost:1/health", 7, "curl: (7) Failed to connect to localhost port 1");
    claude.bash("git push", 1, "error: failed to push some refs to 'origin'");
    claude.bash("python3 app.py", 1, "ModuleNotFoundError: No module named 'yaml'");
    section(&sandbox.cli(&["resume"]).ok(), "Last failures").has("git push").lacks("curl");

    for _ in 0..4 {
        claude.bash("ls", 0, "README");
    }
    section(&sandbox.cli(&["resume"]).ok(), "Last failures").has("yaml").lacks("git push");
}

#[test]
fn the_end_of_turbos_output_gives_the_failed_task_as_its_cause() {
    let sandbox = repository();
    let end = " Tasks:    12 successful, 14 total\nCached:    10 cached, 14 total\n  Time:    364ms\n\
        Failed:    @shop/till#test\n\n ERROR  run failed: command  exited (1)";
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.bash("bun run test 2>&1 | tail -6", 0, end).has("@shop/till#test").lacks("364ms");
}

#[test]
fn a_person_can_dismiss_a_failure() {
    let sandbox = repository();
    Conversation::new(&sandbox, "claude-code", "one").bash("pytest", 1, ONE_FAILS);
    sandbox.cli(&["dismiss", "trace:1"]).ok().has("pytest");
    sandbox.cli(&["resume"]).ok().lacks("test_total");
    sandbox.cli(&["dismiss", "trace:1"]).failed().has("no failure that is still open");
}

#[test]
fn a_forgotten_trace_takes_its_runs_along() {
    let sandbox = repository();
    Conversation::new(&sandbox, "claude-code", "one").bash("pytest", 1, ONE_FAILS);
    assert_eq!(records(&sandbox, "run").len(), 1);
    sandbox.cli(&["memory", "forget", "trace:1"]).ok();
    assert!(sandbox.stored_files_with("test_total").is_empty());
}
