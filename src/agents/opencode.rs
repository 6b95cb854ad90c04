//! OpenCode's database, in its versions 1 and 2. It is opened read-only.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::origin::Origin;
use super::wire::text_of;
use super::{Agent, Parsed, wire};
use crate::memory::Capture;
use crate::memory::model::EventType;

const BOOKKEEPING: [&str; 13] = [
    "reasoning",
    "step-start",
    "step-finish",
    "snapshot",
    "patch",
    "file",
    "agent",
    "retry",
    "subtask",
    "compaction",
    "system",
    "synthetic",
    "shell",
];

/// Each gives a session, its directory, a role, a part or a message, and when that was made and last changed.
const QUERIES: [(&str, &str); 2] = [
    (
        "part",
        "SELECT s.id, s.directory, json_extract(m.data, '$.role'), p.data, p.time_created, {changed} AS changed \
         FROM part p JOIN message m ON m.id = p.message_id JOIN session s ON s.id = m.session_id WHERE changed > ? ORDER BY p.time_created, p.id",
    ),
    (
        "session_message",
        "SELECT s.id, s.directory, p.type, p.data, p.time_created, {changed} AS changed \
         FROM session_message p JOIN session_v2 s ON s.id = p.session_id WHERE changed > ? ORDER BY p.time_created, p.seq",
    ),
];

/// Reads what has changed after the time `since`, and returns the time of the latest change.
pub fn read_database(
    path: &Path,
    since: u64,
    cwd: &Path,
    mut each: impl FnMut(Result<Parsed>) -> Result<()>,
) -> Result<u64> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut latest = since.cast_signed();
    let mut understood = false;
    for (table, query) in QUERIES {
        let changed = if database
            .column_exists(None::<&str>, table, "time_updated")
            .context("it is not an OpenCode database")?
        {
            "p.time_updated"
        } else {
            "p.time_created"
        };
        let Ok(mut statement) = database.prepare(&query.replace("{changed}", changed)) else { continue };
        understood = true;
        let mut rows = statement.query([since.cast_signed()])?;
        while let Some(row) = rows.next()? {
            let mut parse = || {
                let (session, directory, role, data, at, changed): (
                    String,
                    Option<String>,
                    Option<String>,
                    String,
                    i64,
                    i64,
                ) = row.try_into()?;
                latest = latest.max(changed);
                let origin = Origin {
                    agent: Agent::Opencode,
                    session,
                    cwd: directory.map_or_else(|| cwd.into(), Into::into),
                    at,
                    turn: None,
                };
                Ok(record(
                    &origin,
                    &role.unwrap_or_default(),
                    &wire::parse(data.as_bytes())?,
                    table == "part",
                ))
            };
            each(parse())?;
        }
    }
    ensure!(understood, "its tables are not those of OpenCode 1 or 2");
    Ok(latest.cast_unsigned())
}

pub(super) fn record(origin: &Origin, role: &str, data: &Value, is_part: bool) -> Parsed {
    let kind = if is_part { data["type"].as_str().unwrap_or_default() } else { role };
    Parsed::Events(match kind {
        "text" | "tool" => part(origin, role, data).into_iter().collect(),
        "user" => origin
            .message(EventType::UserPrompt, &text_of(data.get("text").unwrap_or(&data["content"])))
            .into_iter()
            .collect(),
        "assistant" => data["content"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|content| part(origin, role, content))
            .collect(),
        kind if BOOKKEEPING.contains(&kind) => Vec::new(),
        unknown => return Parsed::Unknown(unknown.into()),
    })
}

fn part(origin: &Origin, role: &str, part: &Value) -> Option<Capture> {
    if part["type"] == "text" && part["synthetic"] != true {
        return origin.message(
            if role == "user" { EventType::UserPrompt } else { EventType::AssistantMessage },
            part["text"].as_str()?,
        );
    }
    let state = &part["state"];
    let name = part["tool"].as_str().or(part["name"].as_str())?;
    let (output, exit) = match state["status"].as_str()? {
        "completed" => (
            state.get("output").cloned().unwrap_or_else(|| text_of(&state["content"]).into()),
            state["metadata"]["exit"].as_i64().and_then(|exit| exit.try_into().ok()),
        ),
        "error" => (state["error"].clone(), Some(1)),
        _ => return None,
    };
    origin.tool(part["callID"].as_str().or(part["id"].as_str()), name, state["input"].clone(), output, exit)
}
