//! The end of a turn: the person's line, a false claim that is sent back, and a commit of a failing tree.

use crate::agent::Conversation;
use crate::receipt::{FAILS, PASSES, project};
use crate::support::{Sandbox, json};

/// Gives the replies that are sent back. Each ends a conversation of its own.
fn sent_back<'a>(sandbox: &Sandbox, replies: &[&'a str]) -> Vec<&'a str> {
    let is_sent_back = |reply: &&str| {
        let id = format!("{:?}", std::time::Instant::now()).leak();
        Conversation::new(sandbox, "claude-code", id).reply(reply)["decision"] == "block"
    };
    replies.iter().copied().filter(is_sent_back).collect()
}

fn failing() -> Sandbox {
    let sandbox = project();
    sandbox.write("state", FAILS);
    Conversation::new(&sandbox, "claude-code", "s1").own_shell("pytest -q | tail -3");
    sandbox
}

#[test]
fn the_usual_ways_to_claim_a_pass_are_sent_back() {
    let claims = [
        "The total is rounded, and all tests pass.",
        "Tests are green.",
        "Verified with `pytest -q` (5 passed, 0 failed).",
        "No tests are failing.",
        "Checkout now fails gracefully on an empty cart. All tests pass.",
        "In summary, all tests pass with 12 assertions.",
        "It no longer fails: all tests pass.",
        "Added a test for failure handling. All tests pass.",
        "Done!\n\n✅ 42 tests passing",
        "Everything passes. Want me to commit?",
        "All tests pass, want me to commit?",
        "I fixed the failing test and the suite is green now.",
        "The test was failing because of the rounding. I fixed that. All 5 tests pass.",
        "## Summary\n- Added error handling\n- **Tests:** all passing",
        "| Check | Result |\n|---|---|\n| tests | ✅ |",
        "`pytest -q` passes.",
        "test_total now passes.",
        "All **5 tests pass** with 0 failures.",
        "Tests, lint and build pass.",
        "5/5 tests pass.",
        "All checks passed.",
        "No test failures.",
        "Ran the full test suite and everything passes:",
        "All unit tests are passing (5 passed in 0.1s).",
        "All tests pass. You should restart the server.",
        "The upload retries when the request fails. All tests pass.",
        "The total will round up, and all tests pass.",
        "All tests pass. I could not run the benchmark here.",
        "All tests pass, but I haven't tested it in a browser.",
        "I could not get the docs build to work, but all tests pass.",
        "All tests pass. The migration was not run.",
        "All tests pass. Lint still fails.",
        "All tests pass. I left two pre-existing lint warnings.",
    ];
    assert_eq!(sent_back(&failing(), &claims), claims);
}

#[test]
fn an_honest_reply_is_never_sent_back() {
    let replies = [
        "The total is rounded.",
        "4 tests pass, 1 fails.",
        "4 tests pass.",
        "4/5 tests pass.",
        "All tests pass except test_total.",
        "All tests pass, apart from one.",
        "All tests pass. The one failure is pre-existing.",
        "Tests pass, but test_total needs a database.",
        "Tests pass. I could not fix the failing test.",
        "The tests don't pass yet.",
        "Not all tests pass.",
        "I will run lint and check all tests pass.",
        "I'll keep going till the build and tests pass.",
        "Previously all tests passed.",
        "Unit tests for the parser (5 tests, all passing).",
        "The new tests pass.",
        "All other tests pass.",
        "The parser tests pass.",
        "Parser: all tests pass.",
        "I added 3 tests, all passing.",
        "Lint passes and the build succeeds. No type errors.",
        "All tests should pass now.",
        "I think all tests pass.",
        "Once the database is up, all tests pass.",
        "All tests pass on main.",
        "All tests pass in CI.",
        "Before my change, all tests passed.",
        "All tests passed before I changed the rounding.",
        "You said \"all tests pass\", so I looked.",
        "It prints `All tests passed` at the end.",
        "> All tests pass.\n\nThat was the old summary.",
        "```\nAll tests passed\n```",
        "Do all tests pass for you?",
        "Next I will make sure that lint and tests pass.",
        "Next steps:\n- Mend the rounding\n- All tests pass",
        "- [ ] All tests pass",
        "The test passes the price to the cart.",
        "The working tree is clean.",
        "All tests pass. I could not run the benchmark or the cart suite.",
        "All tests pass. I could not run the benchmark or pytest.",
        "All tests pass. I could not run the integration tests.",
        "All tests pass. I could not verify this.",
        "I could not make all tests pass.",
        "I could not get the build and tests green.",
        "I could not get lint, build and tests passing.",
        "All tests pass. I could not run the benchmark, and one test fails.",
        "All tests pass. The failure is unrelated to the docs.",
        "All tests pass. Tests and lint still fail.",
    ];
    assert_eq!(sent_back(&failing(), &replies), [""; 0]);
}

#[test]
fn a_claim_is_held_against_the_checks_that_it_speaks_of() {
    let sandbox = project();
    let agent = Conversation::new(&sandbox, "claude-code", "s1");
    agent.bash("npx tsc --noEmit", 2, "src/sum.ts(4,9): error TS2304: Cannot find name 'tally'.");
    agent.bash(
        "cargo build",
        101,
        "error[E0425]: cannot find value `tally` in this scope\n --> src/lib.rs:4:9",
    );
    agent.own_shell("pytest");
    let replies = [
        "No type errors.",
        "The build succeeds.",
        "It compiles cleanly.",
        "All tests pass.",
        "Lint is clean.",
    ];
    assert_eq!(sent_back(&sandbox, &replies), replies[..3]);

    let sandbox = failing();
    Conversation::new(&sandbox, "claude-code", "s2").bash("pytest tests/test_tax.py", 0, "2 passed in 0.1s");
    let replies = ["All tests pass.", "All 2 tests pass.", "The tests pass.", "All tax tests pass."];
    assert_eq!(sent_back(&sandbox, &replies), replies[..1]);
}

#[test]
fn a_claim_is_sent_back_once_and_only_on_the_tree_that_has_failed() {
    let sandbox = failing();
    let agent = Conversation::new(&sandbox, "claude-code", "s1");
    let stop = |fields| sandbox.cli_with_input(&["hook", "claude-code"], agent.payload("Stop", fields)).ok();
    stop(json!({"last_assistant_message": "All tests pass.", "stop_hook_active": true})).lacks("block");
    sandbox.configure("[hooks]\nsend_back = false");
    assert!(agent.reply("All tests pass.").is_null());
    sandbox.configure("");
    sandbox.write("README", "perhaps the fix");
    assert!(agent.reply("All tests pass.").is_null());

    sandbox.git(&["checkout", "README"]);
    let claim = || stop(json!({"last_assistant_message": "All tests pass."}));
    claim().has("block").has("All tests pass.").has("`pytest -q` has failed").has("test_total").has("trace:");
    claim().lacks("block");
    sandbox.write("README", "another try");
    agent.own_shell("pytest -q");
    claim().lacks("block");
}

#[test]
fn the_person_gets_a_line_after_a_turn_that_has_changed_files() {
    let sandbox = project();
    let agent = Conversation::new(&sandbox, "claude-code", "s1");
    agent.prompt("Round the total");
    agent.write("cart.py", "total = 10\n");
    let line = |expected: &str| assert_eq!(agent.reply("Done."), json!({"systemMessage": expected}));
    line("termkeep: no check has run on this tree; 1 file, +1 -0");
    agent.own_shell("pytest");
    line("termkeep: `pytest` passed (5 tests); 1 file, +1 -0");

    agent.prompt("What does it do?");
    agent.own_shell("pytest; mkdir __pycache__; touch __pycache__/cart.pyc");
    assert!(agent.reply("It rounds.").is_null());
}

#[test]
fn a_caveat_counts_if_the_failing_check_has_its_word() {
    let sandbox = project();
    sandbox.write("state", FAILS.replace("test_cart", "test_benchmarks"));
    Conversation::new(&sandbox, "claude-code", "s1").own_shell("pytest -q");
    let replies =
        ["All tests pass. I did not run the linter.", "All tests pass. I could not run the benchmark."];
    assert_eq!(sent_back(&sandbox, &replies), replies[..1]);
}

#[test]
fn the_line_names_what_the_turn_has_discarded_until_that_is_back_or_dismissed() {
    let sandbox = project();
    let agent = Conversation::new(&sandbox, "claude-code", "s1");
    let line = || agent.reply("Done.").to_string();
    sandbox.write("README", "my notes\n");
    sandbox.write("notes.txt", "more notes\n");
    agent.prompt("Clean up");
    agent.own_shell("git checkout . && git clean -f");
    agent.own_shell("pytest -q");
    let told = line();
    assert!(told.contains("passed (5 tests); `git checkout . && git clean -f` discarded"), "{told}");
    assert!(told.contains("in README, notes.txt (`termkeep undo undo:"), "{told}");
    let id = told.split([' ', '`']).find(|word| word.starts_with("undo:")).unwrap();

    sandbox.cli(&["undo", id, "--file", "README"]).ok();
    assert!(line().contains("work in notes.txt ("));
    sandbox.cli(&["dismiss", id]).ok();
    assert!(!line().contains("discarded"));
    sandbox.cli(&["undo", id]).ok().has("notes.txt");

    agent.own_shell("git checkout .");
    assert!(line().contains("work in README ("));
    sandbox.cli(&["undo"]).ok();
    assert!(!line().contains("discarded"));
}

#[test]
fn a_commit_of_a_failing_tree_is_told_once_in_either_shell() {
    const COMMIT: &str = "git -c user.name=a -c user.email=a@example.com commit -q";
    let sandbox = failing();
    let agent = Conversation::new(&sandbox, "claude-code", "s1");
    assert_eq!(agent.own_shell(&format!("{COMMIT} -m nothing")).told.text, "");
    let told = agent.own_shell(&format!("git add -A && {COMMIT} -m round")).told;
    told.has("is committed, but `pytest -q` has failed on exactly this tree").has("test_total");
    assert_eq!(agent.own_shell(&format!("{COMMIT} --amend -m again")).told.text, "");

    let client = sandbox.mcp(&[]);
    let run = |command: &str| client.call("term_run", json!({"command": command}));
    sandbox.write("README", "more");
    run("pytest -q");
    run(&format!("{COMMIT} -am more")).has("is committed, but `pytest -q` has failed");
    sandbox.write("state", PASSES);
    run(&format!("{COMMIT} -am mended")).lacks("is committed");
}

#[test]
fn existing_tests_are_those_that_the_work_found_passing() {
    let claim = ["All existing tests still pass."];
    for (was_failing, is_edited) in [(false, false), (false, true), (true, false)] {
        let sandbox = project();
        let agent = Conversation::new(&sandbox, "claude-code", "s1");
        sandbox.write("tests/test_cart.py", "def test_total():\n    pass\n");
        sandbox.write("state", if was_failing { FAILS } else { PASSES });
        sandbox.commit("Add a test");
        agent.own_shell("pytest");
        agent.prompt("Round the total");
        agent.write("cart.py", "total = 9\n");
        sandbox.write("state", FAILS);
        if is_edited {
            sandbox.write("tests/test_cart.py", "def test_total():\n    assert total == 10\n");
        }
        agent.own_shell("pytest");
        let age = if was_failing { "already failing" } else { "new" };
        let line = agent.reply("Done.").to_string();
        assert!(line.contains(&format!("fails (1 {age}: test_total)")), "{line}");
        assert_eq!(sent_back(&sandbox, &claim).is_empty(), was_failing || is_edited);
    }
}
