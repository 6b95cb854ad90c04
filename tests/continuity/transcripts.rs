//! Importing what agents have on disk.

use crate::agent::{
    Conversation, claude_call, claude_file, claude_line, claude_session, codex_line, codex_session,
    json_lines, prompts, records, repository, section,
};
use crate::support::{Reply, Sandbox, Value, json};

#[track_caller]
fn import(sandbox: &Sandbox, agent: &str) -> Reply {
    sandbox.cli(&["import", agent]).ok()
}

fn write_codex(sandbox: &Sandbox, lines: &[Value]) {
    sandbox.write(sandbox.home.join(".codex/sessions/2026/03/02/rollout-two.jsonl"), json_lines(lines));
}

#[test]
fn an_import_goes_on_from_where_it_stopped() {
    let sandbox = repository();
    sandbox.cli(&["import", "claude-code"]).failed().has("no claude-code transcripts");
    let lines = claude_session(&sandbox);
    // The agent is in the middle of writing a call's result.
    let whole = json_lines(&lines);
    let cut = json_lines(&lines[..3]).len() + 20;
    sandbox.write(claude_file(&sandbox), &whole[..cut]);
    import(&sandbox, "claude-code").is("read=4 imported=1 skipped=1 ignored=2");
    sandbox.write(claude_file(&sandbox), &whole);
    import(&sandbox, "claude-code").is("read=4 imported=3 duplicates=0 skipped=0");
    import(&sandbox, "claude-code").is("read=0 imported=0");
    let copy = sandbox.write(sandbox.root.join("copy.jsonl"), &whole);
    sandbox.cli(&["import", "claude-code", copy.to_str().unwrap()]).ok().is("read=7 imported=0 duplicates=4");
    assert_eq!(sandbox.read(claude_file(&sandbox)), whole);
    sandbox.cli(&["recall", "unexpected end of input"]).ok().has("make test");
    assert!(records(&sandbox, "memory").is_empty());
}

#[test]
fn what_is_not_understood_is_counted_and_named() {
    let sandbox = repository();
    let known = claude_line(&sandbox, "user", json!("Still read CUT")).to_string().replace("CUT", r"\ud83d");
    sandbox.write(
        claude_file(&sandbox),
        format!("{{\"type\":\"novel\"}}\nnot json\n\n{{\"type\":\"novel\"}}\n{known}\n"),
    );
    let counts = import(&sandbox, "claude-code").is("read=4 imported=1 skipped=1 unknown=2");
    counts.has("unknown type \"novel\": 2").has("one.jsonl line 2");
    write_codex(&sandbox, &[codex_line("event_msg", json!({"type": "novel"}))]);
    import(&sandbox, "codex").is("read=1 imported=0 unknown=1").has("event_msg/novel");
    let binary = sandbox.write("junk.jsonl", b"\x89PNG\n\x00\x01\n");
    sandbox.cli(&["import", "codex", binary.to_str().unwrap()]).exits(1).is("skipped=2");
}

#[test]
fn what_nobody_said_or_ran_is_left_out() {
    let sandbox = repository();
    let mut limit =
        claude_line(&sandbox, "assistant", json!([{"type": "text", "text": "You've hit your limit"}]));
    limit["isApiErrorMessage"] = true.into();
    let mut lines = vec![
        claude_line(&sandbox, "user", json!("<command-name>/clear</command-name>")),
        claude_line(&sandbox, "user", json!("Tidy up")),
    ];
    lines.extend(claude_call(
        &sandbox,
        "a",
        "Bash",
        json!({"command": "rm -r src"}),
        Err("The user doesn't want to proceed with this tool use."),
    ));
    lines.extend(claude_call(
        &sandbox,
        "b",
        "mcp__termkeep__term_send",
        json!({"text": "correct-horse"}),
        Ok(""),
    ));
    lines.push(limit);
    sandbox.write(claude_file(&sandbox), json_lines(&lines));
    import(&sandbox, "claude-code").is("imported=2");
    sandbox
        .cli(&["resume"])
        .ok()
        .has("Asked and not answered: Tidy up")
        .has("Cut off: You've hit your limit");
    assert!(sandbox.stored_files_with("correct-horse").is_empty());
}

#[test]
fn hooks_and_transcripts_agree_on_duplicates() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.prompt("Mend the parser");
    claude.bash("make test", 2, "error: unexpected end of input");
    claude.write("parser.c", "int x;");
    claude.reply("The parser is half mended.");
    sandbox.write(claude_file(&sandbox), json_lines(&claude_session(&sandbox)));
    assert_eq!(records(&sandbox, "trace").len(), 4);
    import(&sandbox, "claude-code").is("imported=0 duplicates=4");

    write_codex(&sandbox, &codex_session(&sandbox));
    import(&sandbox, "codex").is("imported=4");
    let codex = Conversation::new(&sandbox, "codex", "two");
    codex.send("UserPromptSubmit", json!({"prompt": "Mend the lexer", "turn_id": "t"}));
    codex.tool("Bash", json!({"command": "make test"}), json!("stray token"));
    codex.reply("The lexer is patched.");
    assert_eq!(records(&sandbox, "trace").len(), 8);
}

#[test]
fn a_prompt_that_is_repeated_in_a_later_turn_is_kept_once_for_each() {
    for hooked in [0, 2, 3] {
        let sandbox = repository();
        let claude = Conversation::new(&sandbox, "claude-code", "one");
        let mut lines = Vec::new();
        for turn in 0..3 {
            lines.push(claude_line(&sandbox, "user", json!("continue")));
            lines[turn]["promptId"] = json!(format!("p{turn}"));
            // A hook may be registered twice.
            for _ in (0..2).filter(|_| turn >= 3 - hooked) {
                claude
                    .send("UserPromptSubmit", json!({"prompt": "continue", "prompt_id": format!("p{turn}")}));
                records(&sandbox, "trace");
            }
        }
        assert_eq!(prompts(&sandbox).len(), hooked);
        sandbox.write(claude_file(&sandbox), json_lines(&lines));
        import(&sandbox, "claude-code").is(&format!("imported={} duplicates={hooked}", 3 - hooked));
    }
}

#[test]
fn delivered_text_never_comes_back_in() {
    let sandbox = repository();
    for _ in 0..2 {
        sandbox.cli(&["remember", "The zeppelin needs helium"]).ok();
    }
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    let mut lines = Vec::new();
    for round in 0..5 {
        let context = claude.start().has("zeppelin").text;
        claude.prompt(&format!("{context}\nCarry on"));
        lines.push(json!({"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [context]}}));
        lines.push(claude_line(
            &sandbox,
            "user",
            json!([{"type": "text", "text": context}, {"type": "text", "text": "Carry on"}]),
        ));
        lines.extend(claude_call(
            &sandbox,
            &round.to_string(),
            "mcp__termkeep__resume",
            json!({}),
            Ok("zeppelin"),
        ));
        sandbox.write(claude_file(&sandbox), json_lines(&lines));
        import(&sandbox, "claude-code");
        let traces = records(&sandbox, "trace");
        assert!(traces.len() == 2 && !json!(traces).to_string().contains("zeppelin"), "{traces:?}");
    }
    assert_eq!(records(&sandbox, "memory").len(), 1);
}

#[test]
fn codex_is_read_in_its_old_new_and_compressed_forms() {
    let sandbox = repository();
    let old = json_lines(&codex_session(&sandbox));
    let packed =
        ruzstd::encoding::compress_to_vec(old.as_bytes(), ruzstd::encoding::CompressionLevel::Fastest);
    sandbox.write(sandbox.home.join(".codex/archived_sessions/rollout-two.jsonl.zst"), packed);
    import(&sandbox, "codex").is("read=9 imported=4 duplicates=1 unknown=0");
    let briefing =
        sandbox.cli(&["resume"]).ok().has("Mend the lexer").has("lexer.c").lacks("environment_context");
    section(&briefing, "Last failures").has("`make test` exit 2").has("]: stray token");

    let item = |turn, item| {
        codex_line("event_msg", json!({"type": "item_completed", "turn_id": turn, "item": item}))
    };
    let again = json!({"type": "UserMessage", "content": [{"type": "text", "text": "Try again"}]});
    write_codex(
        &sandbox,
        &[
            codex_line("session_meta", json!({"id": "three", "cwd": sandbox.project})),
            item("a", again.clone()),
            item("b", again),
            item(
                "b",
                json!({"type": "CommandExecution", "id": "c", "command": ["bash", "-lc", "make test"], "exit_code": 0}),
            ),
            item("b", json!({"type": "AgentMessage", "content": [{"type": "Text", "text": "It passes."}]})),
        ],
    );
    import(&sandbox, "codex").is("read=5 imported=4");
    sandbox.cli(&["resume"]).ok().has("`make test` passed").lacks("Last failures");
}

#[test]
fn opencode_is_read_from_either_of_its_databases() {
    let sandbox = repository();
    let path = sandbox.write(sandbox.home.join(".local/share/opencode/opencode.db"), "");
    sandbox.cli(&["import", "opencode"]).exits(1).has("not those of OpenCode");
    let database = rusqlite::Connection::open(path).unwrap();
    let project = sandbox.project.display();
    let call = |status| json!({"type": "tool", "tool": "bash", "callID": "c", "state": {"status": status, "input": {"command": "make"}, "output": "no rule", "metadata": {"exit": 2}}});
    let sql = |statements: String| database.execute_batch(&statements).unwrap();
    sql(format!(
        r#"CREATE TABLE session (id, directory);
        CREATE TABLE message (id, session_id, data);
        CREATE TABLE part (id, message_id, time_created, time_updated, data);
        INSERT INTO session VALUES ('s', '{project}');
        INSERT INTO message VALUES ('u', 's', '{{"role":"user"}}'), ('a', 's', '{{"role":"assistant"}}');
        INSERT INTO part VALUES (1, 'u', 1, 1, '{{"type":"text","text":"Build it"}}'), (2, 'a', 2, 2, '{}'),
            (3, 'a', 3, 3, '{{"type":"novel"}}'), (4, 'a', 4, 4, 'torn');"#,
        call("running")
    ));
    import(&sandbox, "opencode").is("read=4 imported=1 skipped=1 unknown=1");
    sql(format!("UPDATE part SET time_updated = 5, data = '{}' WHERE id = 2", call("completed")));
    import(&sandbox, "opencode").is("read=1 imported=1");
    sandbox.cli(&["resume"]).ok().has("Build it").has("`make` exit 2");
    sql(format!(
        r#"CREATE TABLE session_v2 (id, directory);
        CREATE TABLE session_message (session_id, type, seq, time_created, time_updated, data);
        INSERT INTO session_v2 VALUES ('t', '{project}');
        INSERT INTO session_message VALUES ('t', 'user', 1, 6, 6, '{{"text":"Once more"}}'),
            ('t', 'assistant', 2, 7, 7, '{{"content":[{{"type":"text","text":"Built."}}]}}');"#
    ));
    import(&sandbox, "opencode").is("read=2 imported=2");
    assert_eq!(prompts(&sandbox), ["Build it", "Once more"]);
}
