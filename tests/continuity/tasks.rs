//! Work Threads, and the only two ways in which a step becomes verified.

use crate::agent::{Conversation, claude_file, claude_session, json_lines, repository};
use crate::support::{BINARY, Client, Reply, Sandbox, fake_token, json};

/// A task at version 2 with one step.
fn with_check(check: &str) -> (Sandbox, Client) {
    let sandbox = repository();
    let client = sandbox.mcp(&[]);
    client.call("task", json!({"action": "create", "title": "Ship"})).is("task=task:1 version=1");
    client
        .call("task", json!({"action": "add_step", "version": 1, "title": "Build", "check": check}))
        .is("version=2 step=1");
    (sandbox, client)
}

#[track_caller]
fn get(client: &Client) -> Reply {
    client.call("task", json!({"action": "get", "task": "task:1"}))
}

#[track_caller]
fn verify(client: &Client) -> Reply {
    client.call("task", json!({"action": "verify", "step": 1}))
}

#[test]
fn a_task_goes_from_creation_to_its_close() {
    let (_sandbox, client) = with_check("true");
    let task = |arguments| client.call("task", arguments);
    task(json!({"action": "note", "version": 2, "note": "Use make"})).is("version=3");
    task(json!({"action": "note", "version": 3, "kind": "dead_end", "note": "Ninja is missing"}));
    task(json!({"action": "add_step", "version": 4, "title": "Publish", "status": "active"}))
        .is("step=2 status=active");
    task(
        json!({"action": "update_step", "version": 5, "step": 2, "status": "blocked", "note": "No key yet"}),
    )
    .is("version=6");
    let shown = get(&client).has("2. [blocked] Publish").has("Decision (test").has("Dead end (test");
    shown.has("Use make").has("Ninja is missing").has("No key yet");
    verify(&client).is("version=7");
    task(json!({"action": "list"})).has("verified=1/2");
    task(json!({"action": "close", "version": 7})).is("status=completed").has("1 step never verified");
    client.refused("task", json!({"action": "get"})).has("no task is active");
    client.call("resume", json!({"task": "task:1"})).has("version 8, completed");
}

#[test]
fn a_stale_change_changes_nothing_and_gets_the_current_state() {
    let (sandbox, client) = with_check("touch ran");
    let before = get(&client).text;
    for mut change in [
        json!({"action": "add_step", "title": "Late"}),
        json!({"action": "update_step", "step": 1, "status": "done"}),
        json!({"action": "note", "note": "Late"}),
        json!({"action": "close"}),
    ] {
        client.refused("task", change.clone()).has("version=2");
        change["version"] = 1.into();
        client.refused("task", change).is("version=2").has("version conflict").has("1. [pending] Build");
    }
    client.refused("task", json!({"action": "verify", "step": 1, "version": 1})).is("version=2");
    sandbox.cli(&["task", "close", "--version", "1"]).failed().has("version conflict");
    assert_eq!(get(&client).text, before);
    assert!(!sandbox.project.join("ran").exists());
}

#[test]
fn of_many_writers_that_saw_one_version_one_wins() {
    let (sandbox, client) = with_check("true");
    let writers: Vec<Client> = (0..4).map(|_| sandbox.mcp(&[])).collect();
    let step = json!({"action": "add_step", "version": 2, "title": "Mine"});
    let tickets: Vec<_> = writers.iter().map(|writer| writer.begin("task", step.clone())).collect();
    assert_eq!(
        writers.iter().zip(tickets).filter(|(writer, ticket)| !writer.finish(*ticket).is_error).count(),
        1
    );
    get(&client).is("version=3").has("2. [pending] Mine").lacks("3. [");
}

#[test]
fn a_bad_change_is_refused_whole() {
    let (sandbox, client) = with_check("true");
    let secret = fake_token(1);
    for (mut change, reason) in [
        (json!({"action": "update_step", "step": 1, "status": "verified"}), "only a passing check"),
        (json!({"action": "add_step", "title": "Free", "status": "verified"}), "only a passing check"),
        (json!({"action": "update_step", "step": 9, "status": "done", "note": "lost"}), "no step 9"),
        (json!({"action": "update_step", "step": 1, "status": "nearly"}), "one of pending"),
        (json!({"action": "add_step", "title": "  "}), "title is required"),
        (json!({"action": "add_step", "title": "x".repeat(70_000)}), "64 KiB"),
        (json!({"action": "add_step", "title": "Push", "check": format!("push {secret}")}), "holds a secret"),
        (json!({"action": "create", "title": "Other", "check": "true"}), "belongs to a step"),
        (json!({"action": "verify", "step": 1, "confirm": "yes"}), "confirm"),
        (json!({"action": "close", "task": "task:9"}), "not found"),
    ] {
        change["version"] = 2.into();
        client.refused("task", change).has(reason);
    }
    get(&client).is("version=2").has("[pending]");
    assert!(sandbox.stored_files_with(&secret).is_empty());
}

#[test]
fn only_exit_zero_verifies() {
    let (sandbox, client) = with_check("bash check.sh");
    for (script, result) in [
        ("echo 'all tests passed, exit=0'; exit 3", "status=failed exit=3"),
        ("echo fine", "status=verified exit=0"),
        ("kill -KILL $$", "status=failed"),
        ("no-such-program", "status=failed exit=127"),
    ] {
        sandbox.write("check.sh", script);
        let trace = verify(&client).is(result).field("trace");
        get(&client).has(&trace);
        client.call("recall", json!({"id": trace})).has("bash check.sh");
    }
    sandbox.cli(&["task", "verify", "--step", "1"]).exits(127);
    sandbox.cli(&["task", "update-step", "--step", "1", "--check", "no-such-program"]).ok();
    verify(&client).is("status=failed exit=127");
}

#[test]
fn a_person_can_vouch_but_not_from_a_terminal_that_agents_type_in() {
    let (sandbox, client) = with_check("false");
    let command = format!("'{BINARY}' task verify --step 1 --confirm");
    client.call("term_run", json!({"command": command})).is("exit=1").has("a person's word");
    get(&client).has("[pending]");
    sandbox.cli(&["task", "verify", "--step", "1", "--confirm"]).ok().is("status=verified");
    get(&client).has("confirmed by a person");
}

#[test]
fn a_verified_step_says_what_has_changed_since() {
    let (sandbox, client) = with_check("touch artifact");
    sandbox.write("README", "edited\n");
    verify(&client);
    get(&client).lacks("changed since");
    sandbox.commit("The same contents");
    get(&client).lacks("changed since");
    sandbox.write("README", "edited again\n");
    get(&client).has("[verified]").has("changed since: README");
    sandbox.commit("Other contents");
    client.call("resume", json!({})).has("changed since: README");
    verify(&client);
    get(&client).lacks("changed since");
    sandbox.cli(&["task", "update-step", "--step", "1", "--check", "false"]).ok().is("status=pending");
}

#[test]
fn a_long_check_is_collected_by_a_later_verify() {
    let (sandbox, client) = with_check("echo ready; read answer");
    let started =
        client.call("task", json!({"action": "verify", "timeout_ms": 1})).is("status=pending state=running");
    get(&client).has("verify gets its result");
    sandbox.write("README", "edited while it ran\n");
    client.call("term_send", json!({"session": started.field("session"), "keys": ["Enter"]}));
    client.call("term_wait", json!({"session": started.field("session"), "exit": true}));
    verify(&client).is("status=verified exit=0");
    get(&client).has("changed since: README");
}

#[test]
fn a_check_that_was_stopped_runs_again() {
    let (sandbox, client) = with_check("test -f go || exec cat");
    let session = client.call("task", json!({"action": "verify", "timeout_ms": 1})).field("session");
    client.call("term_stop", json!({"session": session}));
    sandbox.write("go", "");
    verify(&client).is("status=verified");
}

#[test]
fn nothing_but_verify_runs_a_check() {
    let (sandbox, client) = with_check("touch ran");
    for tool in ["resume", "checkpoint", "handoff"] {
        client.call(tool, json!({}));
    }
    client.call("termyte.resume", json!({"taskId": "task:1", "workspaceRoot": sandbox.project}));
    get(&client);
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.start().has("check `touch ran`");
    claude.prompt("verify step 1");
    claude.reply("done");
    sandbox.write(claude_file(&sandbox), json_lines(&claude_session(&sandbox)));
    sandbox.cli(&["import", "claude-code"]).ok();
    sandbox.mcp(&["--disable", "terminal"]).refused("task", json!({"action": "verify"})).has("disabled");
    let mut elsewhere = sandbox.command(&["mcp"]);
    elsewhere.current_dir(&sandbox.home);
    Client::connect(elsewhere, "test").refused("task", json!({"action": "verify", "task": "task:1"}));
    assert!(!sandbox.project.join("ran").exists() && !sandbox.home.join("ran").exists());
    verify(&client);
    assert!(sandbox.project.join("ran").exists());
}
