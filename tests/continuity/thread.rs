//! The thread of a conversation in the next agent's briefing, and in its own after a compaction.

use crate::agent::*;
use crate::support::{Reply, Sandbox, Value, json};

fn imported(sandbox: &Sandbox, lines: &[Value]) -> Reply {
    sandbox.write(claude_file(sandbox), json_lines(lines));
    sandbox.cli(&["import", "claude-code"]).ok();
    sandbox.cli(&["resume"]).ok()
}

fn narration(sandbox: &Sandbox, text: &str) -> Value {
    let mut line = claude_line(sandbox, "assistant", json!([{"type": "text", "text": text}]));
    line["message"]["stop_reason"] = "tool_use".into();
    line
}

/// Gives a turn with a choice, a rejected call and two remarks, which ends in the middle of its work.
fn unfinished_turn(sandbox: &Sandbox) -> Vec<Value> {
    let asked = json!({"questions": [{"question": "Which \"store\"?"}, {"question": "How long?"}]});
    let answers = r#"User has answered your questions: "Which "store"?"="Redis", "How long?"="an hour, at most". You can now continue."#;
    let rejection = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nkeep the old table";
    let mut lines =
        vec![claude_line(sandbox, "user", json!("Cache the prices")), narration(sandbox, "Let me ask.")];
    lines.extend(claude_call(sandbox, "call-1", "AskUserQuestion", asked, Ok(answers)));
    lines.extend(claude_call(sandbox, "b", "Bash", json!({"command": "./drop-table"}), Err(rejection)));
    lines.push(narration(sandbox, "The expiry is what remains."));
    lines
}

#[test]
fn a_short_answer_comes_with_its_question_and_the_request_stays() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    for prompt in [
        "/prime",
        "<system_instruction>Be brief.</system_instruction>\nExplain the till",
        "fix the login bug",
        "yes",
        "go ahead",
        "2",
        "ok",
        "continue",
    ] {
        claude.prompt(prompt);
        claude.reply(&format!("{} After {prompt}, shall I drop the cookie?", "Some detail. ".repeat(80)));
    }
    claude.prompt("yeah please go ahead");
    let goal = section(&sandbox.cli(&["resume"]).ok(), "Goal").has("Asked: Explain the till").lacks("/prime");
    goal.has("fix the login bug")
        .has("In answer to: …")
        .has("After continue, shall I drop the cookie? [trace:");
}

#[test]
fn choices_corrections_and_last_words_are_imported_and_can_be_forgotten() {
    let sandbox = repository();
    let briefing = imported(&sandbox, &unfinished_turn(&sandbox)).lacks("Let me ask").lacks("drop-table");
    section(&briefing, "The person's choices")
        .has("\"store\"? → Redis [")
        .has("How long? → an hour, at most [");
    for (title, words) in [
        ("The person's corrections", "keep the old table"),
        ("Last said", "The expiry is what remains."),
        ("The person's choices", "an hour, at most"),
    ] {
        let text = section(&briefing, title).has(words).text;
        let id = text.split(['[', ']']).find(|part| part.starts_with("trace:")).unwrap();
        sandbox.cli(&["memory", "forget", id]).ok();
        assert!(sandbox.stored_files_with(words).is_empty(), "{words}");
    }
}

#[test]
fn a_live_turn_that_was_cut_off_agrees_with_its_import() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.send(
        "UserPromptSubmit",
        json!({"prompt": "Cache the prices", "transcript_path": claude_file(&sandbox)}),
    );
    let asked = json!({"questions": [{"question": "How long?"}]});
    claude.tool("AskUserQuestion", asked, json!({"answers": {"How long?": "an hour, at most"}}));
    sandbox.write(claude_file(&sandbox), json_lines(&unfinished_turn(&sandbox)));
    let briefing = Conversation::new(&sandbox, "codex", "two").start();
    briefing.has("The expiry is what remains.").has("keep the old table").has("How long? → an hour, at most");
    sandbox.cli(&["import", "claude-code"]).ok().is("imported=0");
}

#[test]
fn a_compactions_summary_and_the_files_that_were_read_are_handed_on() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.prompt("Mend the parser");
    let summary =
        format!("1. Request:\n{}\n8. Current Work:\nHalf of the lexer is moved.", "Old news. ".repeat(200));
    claude.send("PostCompact", json!({"compact_summary": summary}));
    claude.tool("Read", json!({"file_path": sandbox.project.join("lexer.c")}), json!({}));
    claude.bash("sed -n 1,20p src/token.h; cat /etc/hosts | head -n 3", 0, "int x;");
    let briefing = sandbox.cli(&["resume"]).ok().lacks("Old news");
    section(&briefing, "Summary at the last compaction").has("Half of the lexer is moved. [trace:");
    section(&briefing, "Files touched").has("Read: src/token.h, lexer.c").lacks("hosts");
}

#[test]
fn a_compactions_excerpt_has_no_tags() {
    for summary in [
        "<summary>1. Request: lex\n8. Current Work: the lexer</summary>",
        "<summary>the lexer</summary>",
        "<state_snapshot>\n<task_state>\nthe lexer\n</task_state>\n</state_snapshot>",
    ] {
        let sandbox = repository();
        let claude = Conversation::new(&sandbox, "claude-code", "one");
        claude.prompt("Mend the parser");
        claude.send("PostCompact", json!({"compact_summary": summary}));
        let briefing = sandbox.cli(&["resume"]).ok();
        section(&briefing, "Summary at the last compaction").has("the lexer [trace:").lacks(">");
    }
}

#[test]
fn a_scripted_run_is_marked() {
    let sandbox = repository();
    imported(&sandbox, &[claude_line(&sandbox, "user", json!("Mend the parser"))]).lacks("script");
    let lines = [
        codex_line("session_meta", json!({"id": "two", "cwd": sandbox.project, "source": "exec"})),
        codex_line("event_msg", json!({"type": "user_message", "message": "write a commit title"})),
    ];
    sandbox.write(sandbox.home.join(".codex/sessions/rollout-two.jsonl"), json_lines(&lines));
    sandbox.cli(&["import", "codex"]).ok();
    sandbox.cli(&["resume"]).ok().has("Asked by a script").has(", a scripted run, ").lacks("Asked earlier");
}

#[test]
fn after_a_compaction_a_conversation_gets_its_own_corrections_and_its_memories_again() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    sandbox.cli(&["remember", "Refund webhooks from the acquirer are retried five times"]).ok();
    claude.start().has("five times");
    claude.prompt("why are refund webhooks retried?").lacks("five times");
    claude.reply("I will add a queue.");
    claude.prompt("No, leave the queue alone");
    let other = Conversation::new(&sandbox, "claude-code", "two");
    other.prompt("count the retried refund webhooks").has("five times");
    other.prompt("log the retried refund webhooks").lacks("five times");

    let own = claude
        .send("SessionStart", json!({"source": "compact"}))
        .has("five times")
        .lacks("count the retried");
    own.has("instructions.\n## The person's corrections\n- No, leave the queue alone");
    // A client that starts no session after a compaction is briefed with its next prompt.
    other.send("PreCompact", json!({"trigger": "auto"}));
    other.prompt("go on").has("count the retried").has("five times").lacks("leave the queue");
    other.prompt("go on with it").lacks("## Goal");
}
