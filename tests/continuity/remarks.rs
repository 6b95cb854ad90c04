//! What a hook says after a command in the agent's own shell, and when it says nothing.

use crate::agent::{Conversation, database, repository};
use crate::support::{Sandbox, json};

const SEEN: &str = "this error was seen before (observation:";
const MISSING: &str = "ModuleNotFoundError: No module named 'yaml'";
const FAILING: &str = "FAILED tests/test_cart.py::test_total - assert 9 == 10\n1 failed, 3 passed in 0.02s";

fn with_a_fix() -> Sandbox {
    let sandbox = repository();
    let first = Conversation::new(&sandbox, "claude-code", "first");
    assert_eq!(first.bash("python3 app.py", 1, MISSING).text, "");
    first.bash("pip install pyyaml", 0, "Successfully installed pyyaml");
    first.bash("python3 app.py", 0, "done");
    sandbox
}

#[test]
fn only_a_failure_that_the_exit_code_hides_is_told() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    for line in ["pytest | tail", "pytest; echo done", "pytest || true"] {
        claude.bash(line, 0, FAILING).has("verdict=failed").has("test_total");
    }
    let quiet = [
        ("pytest", 1, FAILING),
        ("pytest | tail", 0, "4 passed in 0.02s"),
        ("cat ci.log", 0, FAILING),
        ("grep -r FAILED logs | head", 0, FAILING),
        ("ls", 0, "README"),
    ];
    for (line, exit, output) in quiet {
        assert_eq!(claude.bash(line, exit, output).text, "", "{line}");
    }
}

#[test]
fn a_fix_is_told_once_in_a_conversation_and_again_after_a_pass() {
    let sandbox = with_a_fix();
    let [second, third] = ["second", "third"].map(|id| Conversation::new(&sandbox, "claude-code", id));
    second.bash("python3 app.py", 1, MISSING).has(SEEN).has("ran: pip install pyyaml");
    second.bash("python3 app.py", 1, MISSING).lacks(SEEN);
    second.bash("python3 app.py", 1, "ModuleNotFoundError: No module named 'toml'").lacks(SEEN);
    third.bash("python3 app.py", 1, MISSING).has(SEEN);

    second.bash("pip install pyyaml", 0, "Successfully installed pyyaml");
    second.bash("python3 app.py", 0, "done");
    second.bash("python3 app.py", 1, MISSING).has(SEEN);
    assert_eq!(sandbox.cli(&["history", "--helped"]).ok().text.matches("fix returned").count(), 3);
}

#[test]
fn a_fix_is_told_while_the_database_is_locked() {
    let sandbox = with_a_fix();
    sandbox.cli(&["resume"]).ok();
    let database = database(&sandbox);
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    Conversation::new(&sandbox, "claude-code", "second").bash("python3 app.py", 1, MISSING).has(SEEN);
}

#[test]
fn a_run_beside_a_locked_database_is_stored_later_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["remember", "Before"]).ok();
    let database = database(&sandbox);
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    let client = sandbox.mcp(&[]);
    client
        .call("term_run", json!({"command": "echo gearbox"}))
        .has("a later call stores it")
        .lacks("try again");
    drop(database);
    sandbox.cli(&["recall", "gearbox"]).ok().has("echo gearbox");
}

#[test]
fn cursor_is_answered_in_its_own_form_also_through_claude_codes_hooks() {
    let sandbox = with_a_fix();
    let send = |hooks_of: &str, conversation: &str| {
        let output = json!({"exitCode": 1, "stdout": MISSING}).to_string();
        let event = json!({
            "hook_event_name": "postToolUse", "conversation_id": conversation, "workspace_roots": [sandbox.project], "cwd": "",
            "tool_name": "Shell", "tool_use_id": "a", "tool_input": {"command": "python3 app.py"}, "tool_output": output,
        });
        let mut hook = sandbox.command(&["hook", hooks_of]);
        crate::support::Run::of(hook.current_dir(&sandbox.home), event.to_string().as_bytes()).ok()
    };
    assert!(send("claude-code", "one").json()["additional_context"].as_str().unwrap().contains(SEEN));
    sandbox.cli(&["doctor"]).ok().has("not installed; hooks last heard from");

    sandbox.cli(&["setup", "cursor", "--yes"]).ok();
    assert_eq!(send("claude-code", "two").text, "");
    send("cursor", "two").has(SEEN);
}

#[test]
fn make_is_taken_at_its_word() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    let aborted = "m: m.c:2: main: Assertion `1==2' failed.\nmake: *** [Makefile:3: test] Aborted";
    claude.bash("make test 2>&1 | tail", 0, aborted).has("verdict=failed").has("Assertion");
    let expected = "! gcc -c bad.c\nbad.c:1:9: error: 'y' undeclared\nrejected as expected";
    claude.bash("make test 2>&1 | tail", 0, expected).lacks("verdict");
    claude.bash("make test; cat old.log", 0, aborted).lacks("verdict");
    claude.bash("make test >new.log 2>&1; cat new.log", 0, aborted).has("verdict=failed");
}

#[test]
fn a_check_that_a_flag_sends_elsewhere_is_another_check() {
    for other in ["make -C ok test", "make --directory=ok test", "make -f other.mk test"] {
        let sandbox = repository();
        let claude = Conversation::new(&sandbox, "claude-code", "one");
        claude.bash("make test", 2, FAILING);
        claude.bash(other, 0, "4 passed in 0.02s");
        sandbox.cli(&["resume"]).ok().has("`make test` exit 2");
        claude.bash("make test", 2, FAILING).lacks(SEEN);
    }

    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.bash("make -C c test", 2, FAILING);
    claude.bash("(cd ok && make lint) && (cd c && make lint)", 2, "m.c:1:1: error: no");
    sandbox.cli(&["resume"]).ok().has(", in c]").lacks(", in ok]");
    claude.bash("cd c && make test", 0, "4 passed in 0.02s");
    sandbox.cli(&["resume"]).ok().lacks("test_total");
}

#[test]
fn a_pass_says_what_its_line_did_afterwards() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.bash("pytest && sed -i s/a/b/ README", 0, "4 passed in 0.02s");
    sandbox.cli(&["resume"]).ok().lacks("## Verified");
    claude.bash("pytest && git commit -m x", 1, "4 passed in 0.02s\nnothing to commit");
    sandbox.cli(&["resume"]).ok().has("`pytest` passed").lacks("git commit");
    sandbox.cli(&["recall", "git commit"]).ok().has("exit 1, verdict passed");
}

#[test]
fn the_end_of_a_long_output_is_read_from_where_claude_code_keeps_it() {
    let sandbox = repository();
    let whole = sandbox.write(sandbox.home.join("tool-results/a.txt"), "noise\n".repeat(9000) + FAILING);
    let result = json!({"stdout": "noise\nnoi", "persistedOutputPath": whole});
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.tool("Bash", json!({"command": "pytest | cat"}), result).has("verdict=failed").has("test_total");
}
