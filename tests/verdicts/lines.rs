//! Whose status a line's exit code is, and what counts as a check.

use crate::support::{eventually, json};
use crate::{program, pytest, repository, run, section};

fn a_pipe_tells_each_stage(shell: &str) {
    let sandbox = repository().with_env("SHELL", shell);
    sandbox.write(sandbox.home.join(".zshrc"), "");
    program(&sandbox, "tsc", "exit $1");
    let client = sandbox.mcp(&[]);
    run(&client, "tsc 2 | cat | tail -5").is("exit=0 pipe=2,0,0 verdict=failed");
    run(&client, "echo '|'").is("exit=0").lacks("pipe=");
    run(&client, "tsc 0 | tail -5").is("exit=0 verdict=passed").lacks("pipe=");
    run(&client, "tsc 0 | grep nothing").is("exit=1 verdict=passed");
    run(&client, "yes | head -1").is("exit=0").lacks("pipe=");
}

#[test]
fn a_pipe_tells_each_stage_in_bash() {
    a_pipe_tells_each_stage("bash");
}

#[test]
#[ignore = "needs zsh and fish"]
fn a_pipe_tells_each_stage_in_zsh_and_fish() {
    a_pipe_tells_each_stage("zsh");
    a_pipe_tells_each_stage("fish");
}

#[test]
fn a_check_is_found_behind_its_wrappers_and_judged_by_what_can_be_known() {
    let sandbox = repository();
    pytest(&sandbox);
    sandbox.write("broken", "test_total");
    program(&sandbox, "uv", r#"shift; exec "$@""#);
    program(&sandbox, "npx", r#"exec "$@""#);
    for name in ["pip", "eslint"] {
        program(&sandbox, name, "true");
    }
    let client = sandbox.mcp(&[]);
    for (command, verdict) in [
        ("cd . && env A=1 timeout 50 uv run pytest", Some("failed")),
        ("pytest\necho finished", Some("failed")),
        ("pytest || true", Some("failed")),
        ("pytest >log 2>&1; echo done", Some("failed")),
        ("pytest >/dev/null & wait", Some("unknown")),
        ("npx eslint .", Some("passed")),
        ("npx eslint .; true", Some("passed")),
        ("pytest --collect-only", None),
        ("npx eslint --exit-zero .", Some("unknown")),
        ("pip install pytest", None),
        ("cat log", None),
        ("git commit --allow-empty -qm 'run pytest; make test'", None),
        ("cat <<EOF\npytest\nEOF", None),
    ] {
        assert_eq!(run(&client, command).status().get("verdict").map(String::as_str), verdict, "{command}");
    }
    section(&sandbox, "Last failures").has("test_total").lacks("cat log");
}

#[test]
fn what_was_stopped_or_refused_is_no_failure() {
    let sandbox = repository();
    program(&sandbox, "jest", "trap 'exit 1' INT HUP TERM; echo watching; read line");
    let client = sandbox.mcp(&[]);
    client.call("term_start", json!({"session": "one", "command": "jest", "wait_for": "watching"}));
    client.call("term_stop", json!({"session": "one"}));
    client.call("term_start", json!({"session": "two", "command": "jest", "wait_for": "watching"}));
    client.call("term_send", json!({"session": "two", "keys": ["ctrl-c"]}));
    client.call("term_wait", json!({"session": "two", "exit": true})).is("exit=1 verdict=unknown");

    let refusal = json!({
        "hook_event_name": "PostToolUseFailure", "session_id": "s", "cwd": sandbox.project, "tool_name": "Bash",
        "tool_input": {"command": "make test"}, "error": "Permission to use Bash has been denied.",
    });
    sandbox.cli_with_input(&["hook", "claude-code"], refusal.to_string()).ok();
    assert_eq!(section(&sandbox, "Last failures").text, "");
}

#[test]
fn a_result_says_what_has_changed_since_the_same_check_last_ran() {
    let sandbox = repository();
    pytest(&sandbox);
    let client = sandbox.mcp(&[]);
    sandbox.write("broken", "test_a test_b test_c");
    run(&client, "pytest").lacks("since the last run");
    sandbox.write("broken", "test_c test_total");
    run(&client, "pytest -q 2>&1 | tail -9")
        .has("[since the last run: 2 fixed, 1 new (test_total), 1 still failing]");
    run(&client, "pytest -k test_z").lacks("since the last run");
    sandbox.write("broken", "");
    run(&client, "pytest -v").has("[since the last run: 2 fixed]");
}

#[test]
fn a_line_too_long_or_deep_to_follow_is_judged_by_its_exit_code() {
    let sandbox = repository();
    let lines = [
        "pytest | ".repeat(7000) + "cat",
        "pytest;".repeat(9000),
        "(".repeat(20_000) + "pytest" + &")".repeat(20_000),
    ];
    for (id, command) in lines.iter().enumerate() {
        let event = json!({
            "hook_event_name": "PostToolUseFailure", "session_id": "s", "cwd": sandbox.project, "tool_name": "Bash",
            "tool_use_id": id.to_string(), "tool_input": {"command": command}, "error": "Exit code 1\nerror: no such luck",
        });
        sandbox.cli_with_input(&["hook", "claude-code"], event.to_string()).ok();
        let recall = || sandbox.cli(&["recall", "--id", &format!("trace:{}", id + 1)]);
        eventually("the event is stored", || recall().code == Some(0));
        recall().ok().has("exit 1").lacks("verdict");
    }
}

#[test]
fn an_error_that_a_run_may_not_have_reached_is_not_called_fixed() {
    let sandbox = repository();
    sandbox.write("a.c", "int a;");
    sandbox.write("b.c", "money b;");
    program(&sandbox, "make", "cc -c a.c && cc -c b.c");
    let client = sandbox.mcp(&[]);
    run(&client, "make").is("verdict=failed");
    sandbox.write("a.c", "cents a;");
    run(&client, "make").has("1 fixed or not run, 1 new");
}

#[test]
fn no_character_and_no_slow_line_stops_the_parser() {
    let sandbox = repository();
    let client = sandbox.mcp(&[]);
    for text in ["{\u{f0001},b}", "{1..\u{10fffd}}", "é\u{301}{\u{1f600}"] {
        run(&client, &format!("echo {text} >/dev/null; false")).is("exit=1").has("trace=");
    }
    let slow = [
        "echo $((".to_owned() + &"(1".repeat(15_000),
        "a[".repeat(20_000),
        "cat <<E ".repeat(5000),
        "$\0{\0".into(),
    ];
    for (id, command) in slow.iter().enumerate() {
        let event = json!({
            "hook_event_name": "PostToolUseFailure", "session_id": "s", "cwd": sandbox.project, "tool_name": "Bash",
            "tool_use_id": id.to_string(), "tool_input": {"command": command}, "error": "Exit code 2\nsyntax error",
        });
        sandbox.cli_with_input(&["hook", "claude-code"], event.to_string()).ok();
        sandbox.cli(&["recall", "--id", &format!("trace:{}", id + 4)]).ok().has("exit 2");
    }
}

#[test]
fn git_only_looks_whatever_options_come_before_its_subcommand() {
    let sandbox = repository();
    let client = sandbox.mcp(&[]);
    for command in ["git -C . show none", "git -c a.b=c --no-pager log none", "git --git-dir .git stash show"]
    {
        run(&client, command).lacks("exit=0");
    }
    assert_eq!(section(&sandbox, "Last failures").text, "");
    run(&client, "git -C . branch -D none").is("exit=1");
    section(&sandbox, "Last failures").has("branch -D none");
}

#[test]
fn a_trace_keeps_its_parse_and_loses_it_with_a_purged_word() {
    let sandbox = repository();
    program(&sandbox, "pytest", "exit 1");
    sandbox.cli(&["run", "-s", "a", "pytest -k 'walrus tusk' | cat"]);
    sandbox.cli(&["stop", "a"]).ok();
    assert!(!sandbox.stored_files_with(r#""words":["pytest","-k","walrus tusk"],"then":"pipe""#).is_empty());
    sandbox.cli_with_input(&["purge", "--yes"], "-k 'walrus").ok();
    assert_eq!(sandbox.stored_files_with("walrus"), Vec::<std::path::PathBuf>::new());
}
