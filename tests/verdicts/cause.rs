//! An output that must be cut keeps why it failed.

use crate::support::json;
use crate::{repository, run, section};

const CAUSE: &str = "src/cart.c:41:9: error: unknown type name 'money'";

fn build_log(noise: usize) -> String {
    let steps =
        |verb: &str| (0..noise).map(|n| format!("{verb} {}\n", "unit".repeat(n % 7 + 1))).collect::<String>();
    format!("{}{CAUSE}\n   41 | money total;\n{}the end\n", steps("compiling"), steps("cleaning"))
}

#[test]
fn a_cause_in_the_middle_stays_in_the_result_the_trace_and_the_briefing() {
    for noise in [3000, 200_000] {
        let sandbox = repository();
        sandbox.write("log", build_log(noise));
        let client = sandbox.mcp(&[]);
        let result =
            run(&client, "cat log; false").has(CAUSE).has("money total").has("the end").has(" left out]");
        assert!(result.text.len() <= 10_000);
        client.call("recall", json!({"id": result.field("trace"), "budget": 5000})).has(CAUSE);
        section(&sandbox, "Last failures").has(CAUSE);

        let small = client.call("term_run", json!({"command": "cat log; false", "budget": 200})).has(CAUSE);
        assert!(small.text.len() <= 800, "{}", small.text);
    }
}

#[test]
fn the_numbers_of_what_is_left_out_are_those_of_the_log() {
    let sandbox = repository();
    sandbox.write("log", build_log(3000));
    let client = sandbox.mcp(&[]);
    let result = run(&client, "cat log; false");
    let lines: Vec<&str> = result.text.lines().collect();
    let cause = lines.iter().position(|line| *line == CAUSE).unwrap();
    let gap = lines[..cause].iter().rposition(|line| line.starts_with("[lines ")).unwrap();
    let last: usize = lines[gap].split(['-', ' ']).nth(2).unwrap().parse().unwrap();
    let number = last + cause - gap;
    client.call("term_read", json!({"view": "log", "from": number, "to": number})).has(CAUSE);
}

#[test]
fn what_a_watcher_has_newly_printed_keeps_its_cause() {
    let sandbox = repository();
    sandbox.write("log", build_log(3000));
    let start = json!({"command": "cat log; cat", "wait_for": "the end", "view": "new"});
    sandbox.mcp(&[]).call("term_start", start).is("state=running").has(CAUSE).has("the end");
}

#[test]
fn an_output_that_fits_is_unchanged() {
    let sandbox = repository();
    let log = format!("{}{CAUSE}\n", "the same line\n".repeat(300));
    sandbox.write("log", &log);
    assert_eq!(run(&sandbox.mcp(&[]), "cat log; false").body().trim_end(), log.trim_end());
}

#[test]
fn a_hook_keeps_the_cause_too() {
    let sandbox = repository();
    let event = json!({
        "hook_event_name": "PostToolUse", "session_id": "s", "cwd": sandbox.project, "tool_name": "Bash",
        "tool_input": {"command": "make 2>&1 | cat"}, "tool_response": {"stdout": build_log(3000), "stderr": ""},
    });
    sandbox.cli_with_input(&["hook", "claude-code"], event.to_string()).ok();
    section(&sandbox, "Last failures").has(CAUSE);
    sandbox
        .cli(&["recall", "--id", "trace:1", "--budget", "5000"])
        .ok()
        .has("verdict failed")
        .has("money total");
}
