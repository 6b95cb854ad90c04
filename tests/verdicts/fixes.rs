//! A returning fix is for the same error, and shows the change.

use crate::support::{Client, Reply, eventually, fake_token, json};
use crate::{SEEN, program, pytest, repository, run, section};

fn await_fix(client: &Client, text: &str) {
    let found = || -> Reply {
        client.call("recall", json!({"query": "failed", "type": "observation", "budget": 5000}))
    };
    eventually(text, || found().text.contains(text));
}

#[test]
fn a_hint_shows_the_masked_lines_that_changed_and_the_commands_that_may_have_mattered() {
    let sandbox = repository();
    let token = fake_token(1);
    let broken = "int main(void) {\n    return total;\n}\n";
    sandbox.write("m.c", broken);
    let client = sandbox.mcp(&[]);
    run(&client, "cc m.c").is("verdict=failed");

    sandbox.write("m.c", format!("int main(void) {{\n    return 0; // {token}\n}}\n"));
    for command in ["cat m.c", "git diff", "mkdir -p out"] {
        run(&client, command);
    }
    run(&client, "cc m.c 2>&1 | tail").is("verdict=passed");
    await_fix(&client, "m.c:2");

    sandbox.write("m.c", format!("\n\n{broken}"));
    let again = run(&client, "cc m.c").has(SEEN).has("[diff: m.c:2 - return total;]");
    again.has("[diff: m.c:2 + return 0; // [REDACTED]]").has("ran: mkdir -p out]").lacks("git diff");
    assert!(sandbox.stored_files_with(&token).is_empty());
}

#[test]
fn an_agents_own_edit_gives_the_diff_of_a_fix_seen_through_hooks() {
    let sandbox = repository();
    let failure = "FAILED tests/test_cart.py::test_total - assert 9 == 10\n1 failed, 4 passed in 0.12s";
    let edit = json!({"file_path": "cart.py", "old_string": "a\nreturn n - 1", "new_string": "a\nreturn n"});
    let test = json!({"command": "pytest | tail"});
    for (id, (tool, input, output)) in
        [("Bash", &test, failure), ("Edit", &edit, ""), ("Bash", &test, "5 passed in 0.1s")]
            .iter()
            .enumerate()
    {
        let event = json!({
            "hook_event_name": "PostToolUse", "session_id": "s", "cwd": sandbox.project, "tool_use_id": id.to_string(),
            "tool_name": tool, "tool_input": input, "tool_response": {"stdout": output},
        });
        sandbox.cli_with_input(&["hook", "claude-code"], event.to_string()).ok();
    }
    pytest(&sandbox);
    sandbox.write("broken", "test_other test_total");
    let again = run(&sandbox.mcp(&[]), "pytest").has(SEEN).has("for test_total");
    again.has("[diff: cart.py - return n - 1]").has("[diff: cart.py + return n]");
}

#[test]
fn a_new_flag_can_be_the_fix_and_a_dropped_one_only_if_it_was_refused() {
    let sandbox = repository();
    sandbox.write("m.c", "int main(void) { int unused; return ANSWER; }\n");
    let client = sandbox.mcp(&[]);
    run(&client, "cc m.c").is("verdict=failed");
    run(&client, "cc m.c -DANSWER=0").is("verdict=passed");
    run(&client, "cc m.c").has(SEEN).has("ran: cc m.c -DANSWER=0");

    run(&client, "cc m.c -DANSWER=0 -Wall -Werror").is("verdict=failed").lacks(SEEN);
    run(&client, "cc m.c -DANSWER=0").is("verdict=passed");
    section(&sandbox, "Last failures").has("-Werror");

    run(&client, "cc m.c -DANSWER=0 -fno-such-thing").is("verdict=failed");
    run(&client, "cc m.c -DANSWER=0");
    section(&sandbox, "Last failures").lacks("no-such-thing");
    run(&client, "cc m.c -DANSWER=0 -fno-such-thing").has("ran: cc m.c -DANSWER=0]");
}

#[test]
fn a_narrower_pass_clears_only_what_it_covers() {
    let sandbox = repository();
    pytest(&sandbox);
    let client = sandbox.mcp(&[]);
    sandbox.write("broken", "test_total\ntest_tax");
    run(&client, "pytest");
    sandbox.write("broken", "test_tax");
    run(&client, "pytest -k test_other").is("verdict=passed");
    section(&sandbox, "Last failures").has("test_total").has("test_tax");
    run(&client, "pytest -k test_total").is("verdict=passed");
    section(&sandbox, "Last failures").has("test_tax").lacks("test_total");
    run(&client, "pytest -k test_tax").is("verdict=failed").lacks(SEEN);

    sandbox.write("broken", "");
    run(&client, "pytest");
    assert_eq!(section(&sandbox, "Last failures").text, "");
}

#[test]
fn errors_are_alike_by_their_diagnostics_and_never_by_a_runners_last_line() {
    let sandbox = repository();
    program(
        &sandbox,
        "mise",
        "cat findings; test ! -s findings || { echo '[lint] ERROR task failed'; exit 1; }",
    );
    let client = sandbox.mcp(&[]);
    for (finding, is_seen) in [
        ("a.go:3:1: exported Tally needs a comment (revive)\n", false),
        ("", false),
        ("b.go:9:2: ineffectual assignment to n (ineffassign)\n", false),
        ("\n", false),
        ("a.go:7:1: exported Tally needs a comment (revive)\n", true),
    ] {
        sandbox.write("findings", finding);
        assert_eq!(run(&client, "mise run lint").text.contains(SEEN), is_seen, "{finding}");
    }
}

#[test]
fn an_error_that_the_pass_still_prints_was_not_mended() {
    let sandbox = repository();
    sandbox.write(
        "try.sh",
        "echo 'app.py:1:0: C0114: Missing module docstring (missing-docstring)'; test -f ok",
    );
    let client = sandbox.mcp(&[]);
    for (command, exit) in
        [("sh try.sh", "exit=1"), ("touch ok", "exit=0"), ("sh try.sh", "exit=0"), ("rm ok", "exit=0")]
    {
        run(&client, command).is(exit);
    }
    run(&client, "sh try.sh").is("exit=1").lacks(SEEN);
}

#[test]
fn a_server_is_mended_as_it_comes_up_and_an_ignored_file_can_be_the_change() {
    let sandbox = repository();
    sandbox.write(".gitignore", ".env");
    program(
        &sandbox,
        "serve",
        "test -f .env || { echo 'Error: DATABASE_URL is not set'; exit 1; }; echo listening; cat",
    );
    let client = sandbox.mcp(&[]);
    run(&client, "serve").is("exit=1");
    run(&client, "echo DATABASE_URL=here >.env");
    client.call("term_start", json!({"session": "web", "command": "serve", "wait_for": "listening"}));
    assert_eq!(section(&sandbox, "Last failures").text, "");
    await_fix(&client, "Changed: .env");

    run(&client, "touch later");
    client.call("term_stop", json!({"session": "web"}));
    run(&client, "rm .env");
    run(&client, "serve").has("failed, then came up").has("changed: .env").lacks("later").lacks("diff");
}

#[test]
fn a_listing_a_dry_run_or_a_look_at_the_stashed_tree_ends_no_failure() {
    let sandbox = repository();
    program(
        &sandbox,
        "make",
        r#"[ "$1" = -n ] || [ "$1" = --dry-run ] || grep -q app README || { echo 'm.c:1:1: error: unknown type name `money`'; exit 2; }"#,
    );
    sandbox.write("README", "broken");
    let client = sandbox.mcp(&[]);
    run(&client, "make").is("verdict=failed");
    for command in ["make -n", "make --dry-run", "git stash -q && make; git stash pop -q"] {
        run(&client, command).is("exit=0").lacks("fixed");
        section(&sandbox, "Last failures").has("money");
    }
    for command in ["git stash -q", "make", "git stash pop -q"] {
        run(&client, command).is("exit=0");
    }
    run(&client, "make").is("verdict=failed").lacks(SEEN);
}

#[test]
fn a_test_that_fails_in_a_session_and_in_the_agents_shell_is_listed_once() {
    let sandbox = repository();
    pytest(&sandbox);
    sandbox.write("broken", "test_total");
    run(&sandbox.mcp(&[]), "pytest").is("verdict=failed");
    let error = "FAILED tests/test_cart.py::test_total - assert 9 == 10\n1 failed in 0.12s";
    crate::tasks::ran(&sandbox, "pytest -k cart", error, 1);
    section(&sandbox, "Last failures").has("`pytest -k cart`").lacks("`pytest`");
}

#[test]
fn a_skipped_test_is_no_fix_and_another_way_to_start_the_tests_is_one() {
    let sandbox = repository();
    pytest(&sandbox);
    program(&sandbox, "uv", "echo \"$SUMMARY in 0.1s\"");
    sandbox.write("broken", "test_total");
    let client = sandbox.mcp(&[]);
    for (summary, is_fix) in [("4 passed, 1 skipped", false), ("5 passed", true)] {
        run(&client, &format!("export SUMMARY='{summary}'"));
        run(&client, "pytest").is("verdict=failed");
        run(&client, "uv run pytest").is("verdict=passed");
        assert_eq!(run(&client, "pytest").text.contains("ran: uv run pytest"), is_fix);
    }
}
