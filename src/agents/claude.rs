//! Claude Code's transcripts: one line for each block of a message.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::origin::is_typed;
use super::wire::text_of;
use super::{Parsed, Transcript, tool_call, wire};
use crate::memory::Capture;
use crate::memory::model::EventType;

const BOOKKEEPING: [&str; 13] = [
    "summary",
    "system",
    "attachment",
    "progress",
    "file-history-snapshot",
    "queue-operation",
    "last-prompt",
    "permission-mode",
    "custom-title",
    "ai-title",
    "agent-name",
    "pr-link",
    "tag",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireLine {
    #[serde(rename = "type", default)]
    kind: String,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    timestamp: Option<String>,
    prompt_id: Option<String>,
    is_api_error_message: Option<bool>,
    is_meta: Option<bool>,
    is_sidechain: Option<bool>,
    is_compact_summary: Option<bool>,
    #[serde(default)]
    message: Value,
}

pub fn read(transcript: &mut Transcript, line: &[u8]) -> Result<Parsed> {
    let line: WireLine = wire::parse(line)?;
    let origin = &mut transcript.origin;
    origin.set_time(line.timestamp.as_deref());
    origin.session = line.session_id.unwrap_or(origin.session.clone());
    origin.cwd = line.cwd.unwrap_or(origin.cwd.clone());
    origin.turn = line.prompt_id.or(origin.turn.take());
    let event_type = match line.kind.as_str() {
        "user" if line.is_compact_summary == Some(true) => EventType::Compaction,
        "user" => EventType::UserPrompt,
        "assistant" => EventType::AssistantMessage,
        kind if BOOKKEEPING.contains(&kind) => return Ok(Parsed::Events(Vec::new())),
        _ => return Ok(Parsed::Unknown(line.kind)),
    };
    let content = &line.message["content"];
    let text = match content.as_array() {
        Some(blocks) => text_of(
            &blocks.iter().filter(|block| block["text"].as_str().is_some_and(is_typed)).cloned().collect(),
        ),
        None => text_of(content),
    };
    // A subagent's prompt and reply are the main agent's tool call, and a notice of a usage limit is no reply.
    let spoken = ![line.is_meta, line.is_sidechain, line.is_api_error_message].contains(&Some(true));
    let mut events: Vec<Capture> =
        spoken.then(|| origin.message(event_type, &text)).flatten().into_iter().collect();
    events.extend(content.as_array().into_iter().flatten().filter_map(|block| tool_block(transcript, block)));
    Ok(Parsed::Events(events))
}

fn tool_block(transcript: &mut Transcript, block: &Value) -> Option<Capture> {
    if block["type"] == "tool_use" {
        transcript
            .calls
            .insert(block["id"].as_str()?.into(), (block["name"].as_str()?.into(), block["input"].clone()));
        return None;
    }
    let id = block["tool_use_id"].as_str()?;
    let (name, input) = transcript.calls.remove(id)?;
    let output = text_of(&block["content"]);
    let failed = block["is_error"] == true;
    if failed && tool_call::was_not_run(&output) {
        return None;
    }
    let exit = if failed { Some(1) } else { (input["run_in_background"] != true).then_some(0) };
    transcript.origin.tool(Some(id), &name, input, output.into(), exit)
}
