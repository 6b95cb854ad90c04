//! An agent's side of things: the events of its hooks, the lines of its transcripts, and what got stored.

use std::cell::Cell;
use std::path::PathBuf;

use crate::support::{Reply, Sandbox, Value, json};

pub struct Conversation<'a> {
    pub sandbox: &'a Sandbox,
    pub agent: &'static str,
    pub id: &'static str,
    calls: Cell<u32>,
}

impl<'a> Conversation<'a> {
    pub fn new(sandbox: &'a Sandbox, agent: &'static str, id: &'static str) -> Self {
        Self { sandbox, agent, id, calls: 0.into() }
    }

    pub fn payload(&self, event: &str, mut fields: Value) -> String {
        fields["hook_event_name"] = event.into();
        fields["session_id"] = self.id.into();
        fields["cwd"] = json!(self.sandbox.project);
        fields["transcript_path"] = fields["transcript_path"].take();
        fields.to_string()
    }

    /// Gives the context that the hook adds, which may be empty.
    #[track_caller]
    pub fn send(&self, event: &str, fields: Value) -> Reply {
        let run = self.sandbox.cli_with_input(&["hook", self.agent], self.payload(event, fields));
        assert_eq!(run.stderr, "");
        let mut reply = run.ok();
        if !reply.text.is_empty() {
            let output = reply.json()["hookSpecificOutput"].take();
            assert_eq!(output["hookEventName"], event, "{}", reply.text);
            reply.text = output["additionalContext"].as_str().unwrap().into();
        }
        reply
    }

    #[track_caller]
    pub fn start(&self) -> Reply {
        self.send("SessionStart", json!({"source": "startup"}))
    }

    #[track_caller]
    pub fn prompt(&self, prompt: &str) -> Reply {
        self.send("UserPromptSubmit", json!({"prompt": prompt}))
    }

    /// Ends a turn. Gives the hook's answer, which is null if it has none.
    #[track_caller]
    pub fn reply(&self, text: &str) -> Value {
        let stop = self.payload("Stop", json!({"stop_hook_active": false, "last_assistant_message": text}));
        let run = self.sandbox.cli_with_input(&["hook", self.agent], stop);
        assert_eq!(run.stderr, "");
        let answer = run.ok();
        if answer.text.is_empty() { Value::Null } else { answer.json() }
    }

    /// The calls have the ids `call-1`, `call-2` and so on.
    pub fn coming_call(&self) -> String {
        format!("call-{}", self.calls.get() + 1)
    }

    fn next_call(&self) -> String {
        let id = self.coming_call();
        self.calls.set(self.calls.get() + 1);
        id
    }

    #[track_caller]
    pub fn tool(&self, name: &str, input: Value, response: Value) -> Reply {
        let id = self.next_call();
        self.send(
            "PostToolUse",
            json!({"tool_name": name, "tool_use_id": id, "tool_input": input, "tool_response": response}),
        )
    }

    /// A shell command, as Claude Code reports it. Gives the hook's remark.
    #[track_caller]
    pub fn bash(&self, command: &str, exit: i32, output: &str) -> Reply {
        let input = json!({"command": command});
        if exit == 0 {
            return self.tool("Bash", input, json!({"stdout": output, "stderr": "", "interrupted": false}));
        }
        let id = self.next_call();
        let error = format!("Exit code {exit}\n{output}");
        self.send(
            "PostToolUseFailure",
            json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": input, "error": error}),
        )
    }

    #[track_caller]
    pub fn write(&self, file: &str, content: &str) {
        let path = self.sandbox.write(file, content);
        self.tool("Write", json!({"file_path": path, "content": content}), json!({"type": "create"}));
    }
}

pub fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("README", "hello\n");
    sandbox.commit("Start");
    sandbox
}

pub fn database(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.data().join("termkeep.db")).unwrap()
}

/// The bodies of the records of one kind, once all that is waiting has been stored.
pub fn records(sandbox: &Sandbox, kind: &str) -> Vec<Value> {
    crate::support::eventually("the spool is empty", || {
        sandbox.cli(&["task", "list"]).ok();
        std::fs::read_dir(sandbox.data().join("spool")).into_iter().flatten().next().is_none()
    });
    let database = database(sandbox);
    let mut query = database.prepare("SELECT body FROM records WHERE kind = ? ORDER BY number").unwrap();
    let bodies = query.query_map([kind], |row| row.get::<_, String>(0)).unwrap();
    bodies.map(|body| serde_json::from_str(&body.unwrap()).unwrap()).collect()
}

pub fn prompts(sandbox: &Sandbox) -> Vec<String> {
    records(sandbox, "trace").iter().filter_map(|trace| Some(trace["user_prompt"].as_str()?.into())).collect()
}

/// The lines under one heading of a briefing.
#[track_caller]
pub fn section(briefing: &Reply, title: &str) -> Reply {
    let (_, rest) = briefing
        .text
        .split_once(&format!("## {title}\n"))
        .unwrap_or_else(|| panic!("no {title} in:\n{}", briefing.text));
    Reply { text: rest.split("\n## ").next().unwrap().into(), ..briefing.clone() }
}

pub fn json_lines(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Where Claude Code keeps the transcript of the session `one`.
pub fn claude_file(sandbox: &Sandbox) -> PathBuf {
    sandbox.home.join(".claude/projects/-project/one.jsonl")
}

pub fn claude_line(sandbox: &Sandbox, role: &str, content: Value) -> Value {
    json!({
        "type": role, "sessionId": "one", "cwd": sandbox.project, "timestamp": "2026-03-02T10:00:00.000Z",
        "isSidechain": false, "message": {"role": role, "content": content},
    })
}

pub fn claude_call(
    sandbox: &Sandbox,
    id: &str,
    name: &str,
    input: Value,
    result: Result<&str, &str>,
) -> [Value; 2] {
    let (Ok(text) | Err(text)) = result;
    [
        claude_line(
            sandbox,
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": name, "input": input}]),
        ),
        claude_line(
            sandbox,
            "user",
            json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": result.is_err()}]),
        ),
    ]
}

/// A prompt, a failing test, an edit and a reply, in 7 lines.
pub fn claude_session(sandbox: &Sandbox) -> Vec<Value> {
    let file = json!({"file_path": sandbox.project.join("parser.c"), "content": "int x;"});
    let mut lines = vec![
        json!({"type": "file-history-snapshot"}),
        claude_line(sandbox, "user", json!("Mend the parser")),
    ];
    lines.extend(claude_call(
        sandbox,
        "call-1",
        "Bash",
        json!({"command": "make test"}),
        Err("Exit code 2\nerror: unexpected end of input"),
    ));
    lines.extend(claude_call(sandbox, "call-2", "Write", file, Ok("File created")));
    lines.push(claude_line(
        sandbox,
        "assistant",
        json!([{"type": "text", "text": "The parser is half mended."}]),
    ));
    lines
}

pub fn codex_line(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-03-02T11:00:00.000Z", "type": kind, "payload": payload})
}

/// A prompt, a failing test, a patch and a reply, in the form before Codex 0.147.
pub fn codex_session(sandbox: &Sandbox) -> Vec<Value> {
    let item = |payload| codex_line("response_item", payload);
    let message = |role, text| {
        item(json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}))
    };
    let arguments = json!({"command": ["bash", "-lc", "make test"]}).to_string();
    vec![
        codex_line("session_meta", json!({"id": "two", "cwd": sandbox.project})),
        message("user", "<environment_context>bash</environment_context>"),
        message("user", "Mend the lexer"),
        codex_line("event_msg", json!({"type": "user_message", "message": "Mend the lexer"})),
        item(json!({"type": "function_call", "name": "shell", "call_id": "call-1", "arguments": arguments})),
        item(
            json!({"type": "function_call_output", "call_id": "call-1", "output": "Exit code: 2\nWall time: 1 seconds\nOutput:\nstray token"}),
        ),
        item(
            json!({"type": "custom_tool_call", "name": "apply_patch", "call_id": "call-2", "input": "*** Begin Patch\n*** Update File: lexer.c\n*** End Patch"}),
        ),
        item(json!({"type": "custom_tool_call_output", "call_id": "call-2", "output": "Success."})),
        codex_line("event_msg", json!({"type": "agent_message", "message": "The lexer is patched."})),
    ]
}
