//! Codex's rollout files, in the forms before and after its version 0.147.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::text_of;
use super::{Agent, Parsed, Transcript, wire};
use crate::memory::Capture;
use crate::memory::model::EventType;

const BOOKKEEPING: [&str; 20] = [
    "message",
    "reasoning",
    "web_search_call",
    "ghost_snapshot",
    "token_count",
    "task_started",
    "turn_aborted",
    "agent_reasoning",
    "item_started",
    "context_compacted",
    "exec_command_begin",
    "exec_command_end",
    "patch_apply_begin",
    "patch_apply_end",
    "mcp_tool_call_begin",
    "mcp_tool_call_end",
    "Reasoning",
    "McpToolCall",
    "WebSearch",
    "Plan",
];

const TAIL_BYTES: u64 = 256 << 10;

#[derive(Deserialize)]
struct WireLine {
    timestamp: Option<String>,
    #[serde(rename = "type", default)]
    kind: String,
    #[serde(default)]
    payload: Value,
}

/// Arguments and results come as JSON inside a string.
fn unwrapped(value: &Value) -> Value {
    value
        .as_str()
        .and_then(|text| serde_json::from_str::<Value>(text).ok())
        .filter(Value::is_object)
        .unwrap_or_else(|| value.clone())
}

pub fn read(transcript: &mut Transcript, line: &[u8]) -> Result<Parsed> {
    let WireLine { timestamp, kind, payload } = wire::parse(line)?;
    let origin = &mut transcript.origin;
    origin.set_time(timestamp.as_deref());
    origin.turn = payload["turn_id"].as_str().map(Into::into).or(origin.turn.take());
    let event = match kind.as_str() {
        "session_meta" | "turn_context" => {
            origin.session = payload["id"]
                .as_str()
                .filter(|_| kind == "session_meta")
                .map_or(origin.session.clone(), Into::into);
            origin.cwd = payload["cwd"].as_str().map_or(origin.cwd.clone(), Into::into);
            None
        }
        "compacted" => origin.message(EventType::Compaction, &text_of(&payload["message"])),
        "response_item" | "event_msg" => {
            let item = if payload["type"] == "item_completed" { &payload["item"] } else { &payload };
            match item_event(transcript, item) {
                Ok(event) => event,
                Err(unknown) => return Ok(Parsed::Unknown(format!("{kind}/{unknown}"))),
            }
        }
        _ => return Ok(Parsed::Unknown(kind)),
    };
    Ok(Parsed::Events(event.into_iter().collect()))
}

/// Codex's hooks give no exit code, but the end of its rollout file may hold it already.
pub fn exit_of(rollout: &Path, call: &str) -> Option<i32> {
    let size = rollout.metadata().ok().filter(|meta| meta.is_file())?.len();
    let mut file = File::open(rollout).ok()?;
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(size.saturating_sub(TAIL_BYTES)))
        .and_then(|_| file.read_to_end(&mut tail))
        .ok()?;
    let mut transcript = Transcript::new(Agent::Codex, rollout, Path::new(""));
    let mut lines = tail
        .split(|byte| *byte == b'\n')
        .filter(|line| memchr::memmem::find(line, call.as_bytes()).is_some());
    lines.find_map(|line| match transcript.read(line).ok()? {
        Parsed::Events(captures) => {
            captures.into_iter().find(|capture| capture.identity == call)?.trace.run?.exit
        }
        Parsed::Unknown(_) => None,
    })
}

/// Fails with the item's type if that is unknown.
fn item_event<'a>(transcript: &mut Transcript, item: &'a Value) -> Result<Option<Capture>, &'a str> {
    let origin = &transcript.origin;
    let id = item["call_id"].as_str().or(item["id"].as_str());
    let text = || {
        ["message", "content", "text", "last_agent_message"]
            .into_iter()
            .map(|key| text_of(&item[key]))
            .find(|text| !text.is_empty())
            .unwrap_or_default()
    };
    Ok(match item["type"].as_str().unwrap_or_default() {
        "user_message" | "UserMessage" => origin.message(EventType::UserPrompt, &text()),
        "agent_message" | "AgentMessage" | "task_complete" => {
            origin.message(EventType::AssistantMessage, &text())
        }
        // Codex also sends its instructions and its environment in the user's name, each inside a tag or under a heading.
        "message" if item["role"] == "user" && !text().trim_start().starts_with(['<', '#']) => {
            origin.message(EventType::UserPrompt, &text())
        }
        "message" if item["role"] == "assistant" => origin.message(EventType::AssistantMessage, &text()),
        "function_call" | "custom_tool_call" | "local_shell_call" => {
            let input = ["arguments", "input", "action"]
                .into_iter()
                .map(|key| unwrapped(&item[key]))
                .find(|input| !input.is_null());
            let name = [&item["namespace"], &item["name"]]
                .into_iter()
                .filter_map(Value::as_str)
                .map(|part| part.trim_end_matches('_'))
                .collect::<Vec<_>>()
                .join("__");
            transcript.calls.extend(id.map(|id| {
                (id.into(), (if name.is_empty() { "shell".into() } else { name }, input.unwrap_or_default()))
            }));
            None
        }
        "function_call_output" | "custom_tool_call_output" => {
            let output = if item["output"].is_array() {
                text_of(&item["output"]).into()
            } else {
                unwrapped(&item["output"])
            };
            id.and_then(|id| transcript.calls.remove(id))
                .and_then(|(name, input)| origin.tool(id, &name, input, output, None))
        }
        "CommandExecution" => {
            let output = ["aggregated_output", "output", "stdout"]
                .into_iter()
                .map(|key| &item[key])
                .find(|output| output.is_string())
                .cloned();
            origin.tool(
                id,
                "shell",
                json!({ "command": item["command"] }),
                output.unwrap_or_default(),
                item["exit_code"].as_i64().and_then(|exit| exit.try_into().ok()),
            )
        }
        "FileChange" => origin.tool(id, "apply_patch", Value::Null, Value::Null, None).map(|mut capture| {
            capture.trace.files_modified =
                item["changes"].as_object().into_iter().flat_map(|changes| changes.keys().cloned()).collect();
            capture
        }),
        kind if BOOKKEEPING.contains(&kind) => None,
        unknown => return Err(unknown),
    })
}
