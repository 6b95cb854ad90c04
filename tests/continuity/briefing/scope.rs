//! Only this work: worktrees, turns that were taken back, copies and scripted runs.

use std::path::PathBuf;

use crate::agent::{
    Conversation, claude_line, codex_line, database, json_lines, prompts, repository, section,
};
use crate::support::{Reply, Run, Sandbox, Value, json};

fn resume(sandbox: &Sandbox) -> Reply {
    sandbox.cli(&["resume"]).ok()
}

/// Gives a prompt and its reply, whose ids are `NAME-asked` and `NAME`.
fn turn(sandbox: &Sandbox, name: &str, parent: Option<&str>, prompt: &str) -> Vec<Value> {
    let asked = format!("{name}-asked");
    let mut user = claude_line(sandbox, "user", json!(prompt));
    (user["uuid"], user["parentUuid"], user["promptId"]) = (json!(asked), json!(parent), json!(name));
    let mut agent = claude_line(sandbox, "assistant", json!(format!("I will {prompt}.")));
    (agent["uuid"], agent["parentUuid"]) = (json!(name), json!(asked));
    vec![user, agent]
}

fn claude(sandbox: &Sandbox, session: &str, turns: &[Vec<Value>]) {
    let mut lines = turns.concat();
    lines.iter_mut().for_each(|line| line["sessionId"] = session.into());
    sandbox.write(sandbox.home.join(format!(".claude/projects/app/{session}.jsonl")), json_lines(&lines));
    sandbox.cli(&["import", "claude-code"]).ok().is("skipped=0");
}

fn codex_turn(prompt: &str) -> Vec<Value> {
    let said = [("user_message", prompt.into()), ("agent_message", format!("I will {prompt}."))];
    said.map(|(kind, text)| codex_line("event_msg", json!({"type": kind, "message": text}))).into()
}

fn codex(sandbox: &Sandbox, mut head: Value, turns: &[Vec<Value>]) {
    head["cwd"] = json!(sandbox.project);
    let file = sandbox.home.join(format!(".codex/sessions/rollout-{}.jsonl", head["id"].as_str().unwrap()));
    sandbox.write(file, json_lines(&[vec![codex_line("session_meta", head)], turns.concat()].concat()));
    sandbox.cli(&["import", "codex"]).ok().is("skipped=0 unknown=0");
}

fn second_tree(sandbox: &Sandbox) -> PathBuf {
    let other = sandbox.home.join("other");
    sandbox.git(&["worktree", "add", "-qb", "other", other.to_str().unwrap()]);
    other
}

#[test]
fn a_rewind_takes_back_what_hooks_have_stored_until_the_branch_is_taken_again() {
    let sandbox = repository();
    let live = Conversation::new(&sandbox, "claude-code", "one");
    live.prompt("index the sales");
    live.prompt("drop the audits");
    resume(&sandbox).has("drop the audits");

    let mut turns = vec![
        turn(&sandbox, "a", None, "index the sales"),
        turn(&sandbox, "b", Some("a"), "drop the audits"),
        turn(&sandbox, "c", Some("a"), "cache the report"),
    ];
    claude(&sandbox, "one", &turns);
    resume(&sandbox).has("index the sales").has("cache the report").lacks("audits");
    turns.push(turn(&sandbox, "d", Some("b"), "vacuum it"));
    claude(&sandbox, "one", &turns);
    resume(&sandbox).has("drop the audits").has("vacuum it").lacks("cache the report");
    turns.push(turn(&sandbox, "e", None, "start afresh"));
    claude(&sandbox, "one", &turns);
    resume(&sandbox).has("Asked: start afresh").lacks("sales");
}

#[test]
fn a_rollback_takes_back_what_was_imported_until_it_is_asked_again() {
    let sandbox = repository();
    let mut turns = vec![codex_turn("index the sales"), codex_turn("drop the audits")];
    codex(&sandbox, json!({"id": "a"}), &turns);
    resume(&sandbox).has("drop the audits");
    turns.push(vec![codex_line("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1}))]);
    codex(&sandbox, json!({"id": "a"}), &turns);
    resume(&sandbox).has("I will index the sales").lacks("audits");
    turns.push(codex_turn("drop the audits"));
    codex(&sandbox, json!({"id": "a"}), &turns);
    resume(&sandbox).has("drop the audits");
}

#[test]
fn a_copy_counts_once_in_either_order() {
    for order in [[0, 1], [1, 0]] {
        let sandbox = repository();
        let by_claude =
            [turn(&sandbox, "a", None, "move the invoices"), turn(&sandbox, "b", Some("a"), "carry on")];
        let by_codex = [codex_turn("sort the orders"), codex_turn("go further")];
        let heads = [json!({"id": "x"}), json!({"id": "y", "forked_from_id": "x"})];
        Conversation::new(&sandbox, "claude-code", "one").prompt("move the invoices");
        for index in order {
            claude(&sandbox, ["one", "two"][index], &by_claude[..=index]);
            codex(&sandbox, heads[index].clone(), &by_codex[..=index]);
        }
        let mut prompts = prompts(&sandbox);
        prompts.sort();
        assert_eq!(prompts, ["carry on", "go further", "move the invoices", "sort the orders"]);
    }
}

#[test]
fn a_scripted_run_is_the_goal_only_when_there_is_no_other() {
    let sandbox = repository();
    let payload = Conversation::new(&sandbox, "claude-code", "p")
        .payload("UserPromptSubmit", json!({"prompt": "suggest a title"}));
    let mut hook = sandbox.command(&["hook", "claude-code"]);
    Run::of(hook.env("CLAUDE_CODE_ENTRYPOINT", "sdk-cli"), payload.as_bytes()).ok();
    section(&resume(&sandbox), "Goal").has("suggest a title");

    claude(&sandbox, "one", &[turn(&sandbox, "a", None, "add paging")]);
    codex(&sandbox, json!({"id": "a", "source": "exec"}), &[codex_turn("list the files")]);
    section(&resume(&sandbox), "Goal").has("Asked: add paging");
}

#[test]
fn geminis_older_chats_and_its_rewinds_are_read() {
    let sandbox = repository();
    let folder = sandbox.home.join(".gemini/tmp/app");
    sandbox.write(folder.join(".project_root"), sandbox.project.to_str().unwrap());
    let typed = |id, text| json!({"id": id, "type": "user", "content": text});
    let chat = json!({"sessionId": "g1", "messages": [typed("m1", "rename the flag")]});
    sandbox.write(folder.join("chats/session-1.json"), format!("{chat:#}"));
    let lines = [json!({"sessionId": "g2"}), typed("m2", "add paging"), typed("m3", "drop the audits")];
    let rewound = json_lines(&lines) + &json_lines(&[json!({"$rewindTo": "m3"})]);
    sandbox.write(folder.join("chats/session-2.jsonl"), rewound);
    sandbox.cli(&["import", "gemini"]).ok().is("skipped=0 unknown=0");
    resume(&sandbox).has("rename the flag").has("add paging").lacks("audits");
}

#[test]
fn another_worktrees_work_is_one_line_and_its_task_is_not_verified_here() {
    let sandbox = repository();
    let other = second_tree(&sandbox);
    let steps = json!([{"title": "Add the flag", "check": "true"}]);
    sandbox
        .mcp(&[])
        .call("task", json!({"action": "create", "title": "Strict", "steps": steps}))
        .is("version=1");
    let mine = Conversation::new(&sandbox, "claude-code", "one");
    mine.prompt("tighten the parser");
    mine.write("parser.c", "int x;");

    let briefing = Run::of(sandbox.command(&["resume"]).current_dir(&other), b"").ok();
    let line = section(&briefing, "Other worktrees").has("Strict").has("at work on it: tighten the parser");
    assert_eq!(line.text.trim().lines().count(), 1);
    briefing.lacks("## Goal").lacks("Add the flag").lacks("parser.c");

    let mut server = sandbox.command(&["mcp"]);
    server.current_dir(&other);
    let there = crate::support::Client::connect(server, "test");
    let verify = json!({"action": "verify", "task": "task:1", "step": 1});
    there.refused("task", verify.clone()).has("belongs to the worktree");
    let start =
        json!({"action": "update_step", "task": "task:1", "version": 1, "step": 1, "status": "active"});
    there.call("task", start).is("version=2");
    there.call("task", verify).has("verified");

    resume(&sandbox).lacks("Add the flag");
    drop(there);
    sandbox.git(&["worktree", "remove", "--force", other.to_str().unwrap()]);
    resume(&sandbox).has("Add the flag");
}

#[test]
fn an_agent_that_has_fallen_silent_is_not_at_work() {
    let sandbox = repository();
    Conversation::new(&sandbox, "claude-code", "one").prompt("add paging");
    resume(&sandbox).has("at work on it: add paging");
    database(&sandbox).execute("UPDATE sessions SET active_at = active_at - 3600000", []).unwrap();
    resume(&sandbox).has("not answered: add paging");
}

#[test]
fn opencodes_undo_takes_a_turn_back_and_its_redo_restores_it() {
    let sandbox = repository();
    let file = sandbox.home.join("opencode.db");
    let db = rusqlite::Connection::open(&file).unwrap();
    db.execute_batch(
        r#"CREATE TABLE session (id, directory, revert, time_updated);
        CREATE TABLE message (id, session_id, data);
        CREATE TABLE part (id, message_id, data, time_created);
        INSERT INTO message VALUES ('m1', 's', '{"role":"user"}'), ('m2', 's', '{"role":"user"}');
        INSERT INTO part VALUES ('p1', 'm1', '{"type":"text","text":"add paging"}', 1790000000000),
            ('p2', 'm2', '{"type":"text","text":"drop the audits"}', 1790000001000);"#,
    )
    .unwrap();
    db.execute("INSERT INTO session VALUES ('s', ?, NULL, 1790000002000)", [sandbox.project.to_str()])
        .unwrap();
    let with_revert = |revert: Option<&str>| {
        db.execute("UPDATE session SET revert = ?", [revert]).unwrap();
        sandbox.cli(&["import", "opencode", file.to_str().unwrap()]).ok();
        resume(&sandbox).has("add paging")
    };
    with_revert(Some(r#"{"messageID":"m2"}"#)).lacks("audits");
    with_revert(None).has("drop the audits");
}
