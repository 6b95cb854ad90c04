//! Forms of transcripts that a headless conversation does not make: older versions, editors, and a person's typing.

use crate::agent::{claude_file, claude_line, codex_line, json_lines, prompts, repository, section};
use crate::support::{Reply, Sandbox, Value, json};

const PASSWORD: &str = "plum-tree-88";

/// Imports a rollout with that head, and gives the briefing.
fn codex(sandbox: &Sandbox, mut head: Value, lines: &[Value]) -> Reply {
    head["cwd"] = head.get("cwd").cloned().unwrap_or(json!(sandbox.project));
    let file = sandbox.home.join(format!(".codex/sessions/rollout-{}.jsonl", head["id"].as_str().unwrap()));
    sandbox.write(file, json_lines(&[&[codex_line("session_meta", head)], lines].concat()));
    sandbox.cli(&["import", "codex"]).ok().is("skipped=0 unknown=0");
    sandbox.cli(&["resume"]).ok()
}

fn typed(text: &str) -> Value {
    codex_line("event_msg", json!({"type": "user_message", "message": text}))
}

fn call(id: &str, name: &str, input: Value, output: &str) -> [Value; 2] {
    let call = match input {
        Value::String(_) => json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input}),
        _ => json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()}),
    };
    let result = json!({"type": "function_call_output", "call_id": id, "output": output});
    [call, result].map(|item| codex_line("response_item", item))
}

#[test]
fn a_codex_command_that_outlasts_its_call_gets_its_exit() {
    let sandbox = repository();
    let poll = |id, keys, output| call(id, "write_stdin", json!({"session_id": 71, "chars": keys}), output);
    let lines = [
        call(
            "a",
            "exec_command",
            json!({"cmd": "npm test"}),
            "Process running with session ID 71\nOutput:\n",
        ),
        poll("b", PASSWORD, "Process running with session ID 71\nOutput:\nError: the total is 9\n"),
        poll("c", "", "Process exited with code 1\nOutput:\n"),
    ];
    codex(&sandbox, json!({"id": "a"}), &lines.concat()).has("`npm test` exit 1").has("the total is 9");
    assert!(sandbox.stored_files_with(PASSWORD).is_empty());
}

#[test]
fn of_a_script_only_its_commands_are_kept() {
    let sandbox = repository();
    let vet = json!({"exit_code": 1, "output": "vet: main.go:4: undefined: Tally\n"}).to_string();
    let send = format!("await tools.exec_command({{cmd: 'termkeep send ssh --text {PASSWORD}'}})");
    let lines = [
        call("a", "exec", "text(await tools.exec_command({cmd: \"go vet ./...\"}));".into(), &vet),
        call("b", "exec", send.into(), ""),
    ];
    codex(&sandbox, json!({"id": "a"}), &lines.concat()).has("`go vet ./...` exit 1").lacks("tools.");
    assert!(sandbox.stored_files_with(PASSWORD).is_empty());
}

/// The archive is the data folder of release 22450c5 after an import of two scripts that type the password, one of
/// which fails, and of a failing `make test`; then a handoff.
#[test]
fn scripts_that_version_1_took_for_commands_are_deleted() {
    let sandbox = repository();
    sandbox.git(&["remote", "add", "origin", "https://example.com/team/app.git"]);
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/continuity/scripts-version-1.tar.gz");
    assert!(
        sandbox.program("tar").args(["-xzf", archive, "-C"]).arg(&sandbox.home).status().unwrap().success()
    );
    assert!(!sandbox.stored_files_with(PASSWORD).is_empty());

    sandbox.cli(&["resume"]).ok().has("Log in to the staging box").has("`make test` exit 2").lacks("tools.");
    sandbox.cli(&["recall", "--id", "handoff:1"]).ok().has("I am in.");
    assert!(sandbox.stored_files_with(PASSWORD).is_empty() && sandbox.stored_files_with("plum").is_empty());
}

#[test]
fn an_editors_preamble_and_a_subagents_prompt_are_not_the_goal() {
    let sandbox = repository();
    let preamble =
        "# Context from my IDE setup:\n\n## Open tabs:\n- a.tsx\n\n## My request for Codex:\nround prices\n";
    codex(&sandbox, json!({"id": "a"}), &[typed(preamble)]);
    let head = json!({"id": "b", "source": {"subagent": {"other": "guardian"}}, "parent_thread_id": "a"});
    let briefing = codex(&sandbox, head, &[typed("Assess the planned action")]);
    section(&briefing, "Goal").has("Asked and not answered: round prices [").lacks("Assess");
}

#[test]
fn a_removed_worktrees_session_stays_in_its_project() {
    let sandbox = repository();
    sandbox.git(&["remote", "add", "origin", "https://example.com/acme/app.git"]);
    let git = json!({"branch": "quota", "repository_url": "git@example.com:acme/app.git"});
    let head = json!({"id": "a", "cwd": sandbox.home.join(".codex/worktrees/4f1a/app"), "git": git});
    codex(&sandbox, head, &[typed("rename the quota flag")]);
    sandbox.cli(&["recall", "quota flag"]).ok().has("rename the quota flag");
}

#[test]
fn queued_prompts_and_a_slash_commands_arguments_are_kept() {
    let sandbox = repository();
    let command = "<command-message>review</command-message>\n<command-name>/review</command-name>\n\
        <command-args>the ledger</command-args>";
    let mut queued = claude_line(&sandbox, "attachment", Value::Null);
    queued["attachment"] =
        json!({"type": "queued_command", "commandMode": "prompt", "prompt": "skip the docs"});
    let lines = [
        claude_line(
            &sandbox,
            "user",
            json!("<command-name>/model</command-name><command-args>opus</command-args>"),
        ),
        claude_line(&sandbox, "user", json!(command)),
        queued,
        claude_line(&sandbox, "user", json!("<teammate-message teammate_id=\"a\">Done</teammate-message>")),
    ];
    sandbox.write(claude_file(&sandbox), json_lines(&lines));
    sandbox.cli(&["import", "claude-code"]).ok().is("unknown=0");
    assert_eq!(prompts(&sandbox), ["/review the ledger", "skip the docs"]);
}
