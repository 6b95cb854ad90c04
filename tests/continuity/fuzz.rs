//! Real payloads and transcripts with parts swapped, dropped and cut.

use crate::agent::{Conversation, claude_session, codex_session, records, repository};
use crate::support::{Random, Value, fake_token, json, rounds};

const EVENTS: [&str; 7] = [
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "PostCompact",
    "SessionEnd",
];
const TOOLS: [&str; 6] = ["Bash", "Read", "Edit", "apply_patch", "shell", "mcp__é__x_"];

fn mutate(value: &mut Value, random: &mut Random, secret: &str) {
    if random.below(14) == 0 {
        let odd = [
            Value::Null,
            json!(true),
            json!(i64::MIN),
            json!(1e300),
            json!(""),
            json!([]),
            json!([[{}], null, "-c"]),
            json!({"text": 1, "command": {}, "exit_code": u64::MAX}),
            json!("é😀\u{0}\u{1b}[31m\r".repeat(random.below(900))),
            json!("<termkeep-context> tools.(termkeep"),
            json!("Exit code 99999999999\nOutput:"),
            json!("9999-12-30T00:00:00Z"),
            json!(format!("see {secret}")),
        ];
        *value = random.pick(&odd).clone();
        return;
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| mutate(item, random, secret)),
        Value::Object(fields) => {
            fields.retain(|_, _| random.below(25) > 0);
            fields
                .iter_mut()
                .for_each(|(name, field)| mutate(field, random, if name == "cwd" { "" } else { secret }));
        }
        _ => {}
    }
}

fn damaged(mut value: Value, random: &mut Random, secret: &str) -> Vec<u8> {
    mutate(&mut value, random, secret);
    let mut bytes = value.to_string().into_bytes();
    if random.below(12) == 0 {
        bytes.truncate(1 + random.below(bytes.len()));
    }
    bytes
}

#[test]
fn no_payload_fails_a_hook_or_spoils_the_store() {
    let sandbox = repository();
    let mut random = Random(5);
    let secret = fake_token(4);
    for round in 0..rounds(150) {
        let agent = *random.pick(&["claude-code", "codex", "opencode"]);
        let fields = json!({
            "prompt": format!("Prompt {round}"), "prompt_id": "p", "last_assistant_message": "Done", "source": "startup",
            "compact_summary": "So far", "tool_name": random.pick(&TOOLS), "tool_use_id": round.to_string(),
            "tool_input": {"command": "make test", "file_path": "a.c", "workdir": "src"},
            "tool_response": {"stdout": "ok", "exit": 0}, "error": "Exit code 1\nerror: no",
        });
        let payload = Conversation::new(&sandbox, agent, "one").payload(random.pick::<&str>(&EVENTS), fields);
        let input = damaged(serde_json::from_str(&payload).unwrap(), &mut random, &secret);
        let run = sandbox.cli_with_input(&["hook", agent], &input);
        assert!(!run.stderr.contains("panicked"), "{}\n{}", run.stderr, input.escape_ascii());
        let output = run.ok().lacks("systemMessage");
        assert!(output.text.is_empty() || output.json().is_object());
    }
    assert!(records(&sandbox, "trace").len() > 20);
    sandbox.cli(&["resume"]).ok().has("## Goal");
    assert_eq!(sandbox.stored_files_with(&secret), Vec::<std::path::PathBuf>::new());
}

#[test]
fn every_line_of_a_damaged_transcript_is_accounted_for() {
    let sandbox = repository();
    let mut random = Random(6);
    let secret = fake_token(5);
    for (agent, lines) in [("claude-code", claude_session(&sandbox)), ("codex", codex_session(&sandbox))] {
        let folder = sandbox.root.join(agent);
        let files = rounds(100);
        for file in 0..files {
            let own = |line: &Value| {
                let session = format!("\"{agent}-{file}\"");
                serde_json::from_str(
                    &line.to_string().replace("\"one\"", &session).replace("\"two\"", &session),
                )
                .unwrap()
            };
            let text = lines.iter().flat_map(|line| [damaged(own(line), &mut random, &secret), b"\n".into()]);
            sandbox.write(folder.join(format!("{file}.jsonl")), text.flatten().collect::<Vec<u8>>());
        }
        let counts = sandbox.json(&["import", agent, folder.to_str().unwrap()]);
        assert_eq!(counts["read"], files * lines.len());
        assert!(
            ["imported", "skipped", "unknown"].iter().all(|count| counts[count].as_u64() > Some(0)),
            "{counts}"
        );
        assert_eq!(sandbox.json(&["import", agent, folder.to_str().unwrap()])["read"], 0);
    }
    sandbox.cli(&["resume"]).ok();
    assert_eq!(sandbox.stored_files_with(&secret), Vec::<std::path::PathBuf>::new());
}
