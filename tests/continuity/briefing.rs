//! What `resume` and `handoff` say, and what they leave out.

mod scope;

use crate::agent::{
    Conversation, claude_file, claude_session, database, json_lines, records, repository, section,
};
use crate::support::{Sandbox, fake_token, json};

#[test]
fn an_empty_project_says_so() {
    Sandbox::new().cli(&["resume"]).ok().is("task=none").has("Nothing is recorded");
}

#[test]
fn every_budget_holds_and_keeps_the_goal_the_next_step_and_a_blocker() {
    let sandbox = repository();
    let client = sandbox.mcp(&[]);
    let long = "很长的 description ".repeat(60);
    client.call("task", json!({"action": "create", "title": "Migrate", "objective": long}));
    client.call("remember", json!({"type": "blocker", "text": format!("No staging key. {long}")}));
    for version in 1..40 {
        let action = if version % 2 == 1 { "add_step" } else { "note" };
        client.call(
            "task",
            json!({"action": action, "version": version, "title": format!("Item {version} {long}")}),
        );
    }
    for budget in [100, 150, 400, 1000, 2500] {
        let briefing = client.call("resume", json!({"budget": budget})).has("Migrate").has("left out");
        assert!(briefing.text.len() <= budget * 4, "{} bytes for {budget} tokens", briefing.text.len());
        if budget > 100 {
            briefing.has("Item 1 ").has("No staging key");
        }
    }
    assert!(client.call("resume", json!({})).text.len() <= 10_240);
    client.call("resume", json!({"budget": 20_000})).lacks("left out").has("Item 39");
    client.refused("resume", json!({"budget": 5})).has("from 100");
}

#[test]
fn blockers_never_age_out() {
    let sandbox = repository();
    let client = sandbox.mcp(&[]);
    let blocker =
        client.call("remember", json!({"type": "blocker", "text": "Legal has not answered"})).field("id");
    client.call("task", json!({"action": "create", "title": "Old work"}));
    client.call(
        "task",
        json!({"action": "add_step", "version": 1, "title": "Get the licence", "status": "blocked"}),
    );
    database(&sandbox).execute("UPDATE records SET at = at - 900 * 86400000", []).unwrap();
    client.call("task", json!({"action": "create", "title": "New work"}));
    for number in 0..40 {
        client.call("remember", json!({"type": "decision", "text": format!("Decision number {number}")}));
    }
    section(&client.call("resume", json!({"budget": 200})), "Blockers")
        .has("Legal has not")
        .has("Get the licence [task:1");
    client.call("remember", json!({"text": "They agreed", "resolves": blocker}));
    section(&client.call("resume", json!({})), "Other active tasks").has("Old work");
    client.call("resume", json!({})).lacks("Legal has not");
}

#[test]
fn work_is_still_there_after_months_away() {
    let sandbox = repository();
    sandbox.write(claude_file(&sandbox), json_lines(&claude_session(&sandbox)));
    sandbox.cli(&["import", "claude-code"]).ok();
    sandbox.cli(&["run", "sh -c true"]).ok();
    Conversation::new(&sandbox, "codex", "two")
        .start()
        .has("Mend the parser")
        .has("unexpected end of input")
        .has("parser.c");
}

#[test]
fn a_pass_is_not_overstated_and_a_look_is_no_failure() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.bash("make test", 1, "error: one test failed");
    claude.bash("make test", 0, "fine");
    claude.bash("cargo test 2>&1 | head -1", 0, "   Compiling app v0.1.0");
    claude.bash("cat missing.txt", 1, "cat: missing.txt: No such file or directory");
    let briefing = sandbox.cli(&["resume"]).ok().has("`make test` passed");
    briefing.lacks("cargo test").lacks("Last failures").lacks("changed since");
    sandbox.write("README", "");
    let briefing = sandbox.cli(&["resume"]).ok().lacks("## Verified");
    section(&briefing, "Passed before later changes").has("changed since: README");
}

#[test]
fn a_handoff_is_stored_and_drift_is_counted_from_it() {
    let sandbox = repository();
    let client = sandbox.mcp_as("claude-code", &[]);
    client.call("task", json!({"action": "create", "title": "Split the module"}));
    sandbox.write("draft.c", "one");
    let handoff = client
        .call("handoff", json!({"to": "codex", "note": "Start with the header"}))
        .is("task=task:1 to=codex");
    client
        .call("recall", json!({"id": handoff.field("id")}))
        .has("Split the module")
        .has("Start with the header");
    section(&client.call("resume", json!({})), "Since the checkpoint")
        .has("Start with the header")
        .has("nothing has changed");

    sandbox.git(&["switch", "--quiet", "--create", "split"]);
    sandbox.write("header.h", "");
    sandbox.commit("Add the header");
    let drift = section(&client.call("resume", json!({})), "Since the checkpoint");
    drift.has("from main to split").has("Add the header").has("Changed (1): header.h");

    sandbox.cli(&["handoff", "--to", "opencode", "-o", "HANDOFF.md"]).ok();
    let markdown = sandbox.read("HANDOFF.md");
    assert!(
        markdown.starts_with("# Handoff from cli to opencode") && markdown.contains("\n\n## Goal\n"),
        "{markdown}"
    );
    assert_eq!(records(&sandbox, "handoff").len(), 2);
}

#[test]
fn a_recorded_session_is_written_up() {
    let sandbox = repository();
    let secret = fake_token(2);
    sandbox.write("README", format!("hello\n{secret}\n"));
    let client = sandbox.mcp(&[]);
    client.call("term_start", json!({"session": "build"}));
    client.call("term_run", json!({"session": "build", "command": "cat README nowhere"})).is("exit=1");
    let plain = sandbox
        .cli(&["handoff", "--session", "build"])
        .ok()
        .has("cat README nowhere")
        .has("exit 1")
        .lacks("## Git");
    section(&plain, "Errors").has("No such file");
    let full =
        sandbox.cli(&["handoff", "--session", "build", "--diff", "--tree", "--log"]).ok().lacks(&secret);
    full.has("+++ b/README").has("## Project tree").has("## Log");
}
