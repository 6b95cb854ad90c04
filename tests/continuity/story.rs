//! One agent is cut off, and another goes on.

use crate::agent::{Conversation, repository, section};
use crate::support::json;

#[test]
fn codex_starts_where_claude_code_was_cut_off() {
    let sandbox = repository();
    let (claude, tools) =
        (Conversation::new(&sandbox, "claude-code", "one"), sandbox.mcp_as("claude-code", &[]));
    assert_eq!(claude.start().text, "");
    claude.prompt("Add rate limiting to the upload endpoint");
    tools.call(
        "task",
        json!({"action": "create", "title": "Rate limits", "objective": "Ten uploads a minute"}),
    );
    tools.call(
        "task",
        json!({"action": "add_step", "version": 1, "title": "Write the bucket", "check": "test -f bucket.c"}),
    );
    tools.call(
        "task",
        json!({"action": "add_step", "version": 2, "title": "Answer with 429", "check": "make test"}),
    );
    tools.call(
        "term_start",
        json!({"session": "server", "command": "echo listening; cat", "wait_for": "listening"}),
    );
    claude.write("bucket.c", "int tokens;\n");
    tools.call("task", json!({"action": "verify", "version": 3, "step": 1})).is("status=verified");
    claude.write("upload.c", "int status = 200;\n");
    claude.bash("make test", 2, "running 3 tests\nassertion failed: expected 429, got 200");
    tools.kill();

    let briefing = Conversation::new(&sandbox, "codex", "two").start();
    println!("{}", briefing.text);
    section(&briefing, "Goal")
        .has("Rate limits: Ten uploads a minute [task:1, version 4")
        .has("Asked and at work on it: Add rate limiting to the upload endpoint");
    section(&briefing, "Next step").has("2. [pending] Answer with 429");
    section(&briefing, "Passed before later changes")
        .has("1. [verified] Write the bucket")
        .has("changed since: upload.c");
    section(&briefing, "Last failures").has("`make test` exit 2").has("expected 429, got 200");
    section(&briefing, "Files touched").has("upload.c, bucket.c");
    section(&briefing, "Live terminals")
        .has("session=server: running `echo listening; cat`")
        .has("by claude-code");

    let tools = sandbox.mcp_as("codex-mcp-client", &[]);
    tools.call("term_send", json!({"session": "server", "text": "ping"})).has("listening");
    tools
        .call("task", json!({"action": "update_step", "version": 4, "step": 2, "status": "active"}))
        .is("version=5");
}

#[test]
fn traces_alone_are_enough_to_go_on() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.prompt("Port the parser to the new tokens");
    claude.reply("The lexer is done.");
    claude.prompt("Now the error messages");
    claude.write("errors.c", "");
    claude.bash("make lint", 0, "clean");
    claude.bash("make test", 1, "error: message 7 is missing");
    let limit = json!({"error": "rate_limit", "last_assistant_message": "You've hit your limit"});
    sandbox
        .cli_with_input(&["hook", "claude-code"], claude.payload("StopFailure", limit))
        .ok()
        .has("termkeep continue");

    // The new agent's own first words do not push the old work out.
    let codex = Conversation::new(&sandbox, "codex", "two");
    let at_start = codex.start();
    codex.prompt("go on");
    for briefing in [at_start, sandbox.mcp(&[]).call("resume", json!({})).is("task=none")] {
        section(&briefing, "Goal").has("Port the parser").has("and not answered: Now the error messages");
        section(&briefing, "Verified").has("`make lint` passed");
        section(&briefing, "Last failures").has("message 7 is missing");
        section(&briefing, "Files touched").has("errors.c");
        section(&briefing, "Last said").has("The lexer is done.");
    }
}
