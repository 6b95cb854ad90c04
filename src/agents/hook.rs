//! One event from an agent's hook. It is spooled first, so it never waits for the database.
//!
//! Claude Code and Codex share this payload, and the OpenCode plugin writes it too.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::origin::{Origin, repeated, turn_of};
use super::{Agent, codex, context, wire};
use crate::caller::Caller;
use crate::home::Home;
use crate::memory::model::EventType;
use crate::memory::{Capture, Memory};
use crate::session::Sessions;
use crate::work::Work;
use crate::{clock, excerpt, files, limits};

const CATCH_UP: Duration = Duration::from_millis(150);
/// An agent that was cut off leaves its whole last turn in the spool, and the briefing needs the end of it.
const CATCH_UP_AT_START: Duration = Duration::from_millis(1200);

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum EventName {
    SessionStart,
    UserPromptSubmit,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    StopFailure,
    PreCompact,
    PostCompact,
    SessionEnd,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WireEvent {
    hook_event_name: EventName,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    pub(super) transcript_path: Option<PathBuf>,
    prompt_id: Option<String>,
    turn_id: Option<String>,
    source: Option<String>,
    prompt: Option<String>,
    last_assistant_message: Option<String>,
    compact_summary: Option<String>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    tool_input: Value,
    tool_response: Value,
    error: Value,
    is_interrupt: Option<bool>,
}

/// When an agent's hook last ran.
pub fn last_heard(home: &Home, agent: Agent) -> Option<i64> {
    std::fs::read_to_string(home.heard().join(agent.to_string())).ok()?.parse().ok()
}

fn note_heard(home: &Home, agent: Agent) -> Result<()> {
    files::create_private_dir(&home.heard())?;
    files::replace(
        &home.heard().join(agent.to_string()),
        files::PRIVATE,
        clock::now_ms().to_string().as_bytes(),
    )
}

/// Reads one event, and does not wait for the end of the input once that is whole.
pub fn read(mut input: impl Read) -> Result<WireEvent> {
    let mut payload = Vec::new();
    let mut chunk = vec![0; 1 << 16];
    loop {
        let read = input.read(&mut chunk)?;
        payload.extend_from_slice(&chunk[..read]);
        ensure!(payload.len() <= limits::MESSAGE_BYTES, "the event is over the limit of 16 MiB");
        if read == 0 || payload.trim_ascii_end().ends_with(b"}") {
            match wire::parse(&payload) {
                Err(error) if read > 0 && error.is_eof() => {}
                parsed => return parsed.context("the event is not the JSON of a hook"),
            }
        }
    }
}

/// Returns what to print for the agent. Trouble is shown to the user once, as a session starts.
pub fn handle(agent: Agent, event: WireEvent) -> Result<Option<String>> {
    let starts = event.hook_event_name == EventName::SessionStart;
    respond(agent, event).or_else(|error| {
        ensure!(starts, error);
        // Only the outermost message: the cause of a broken config quotes the file.
        let trouble = excerpt::line(&error.to_string(), 300);
        let message = format!("termkeep is not working: {trouble}. `termkeep doctor` says more.");
        Ok(Some(json!({ "systemMessage": message }).to_string()))
    })
}

/// With a broken config nothing is captured, since the user's redaction patterns are then unknown.
fn respond(agent: Agent, event: WireEvent) -> Result<Option<String>> {
    let cwd = event.cwd.clone().filter(|cwd| cwd.is_absolute()).map_or_else(std::env::current_dir, Ok)?;
    let caller = Arc::new(Caller::at(cwd.clone(), None, false)?);
    caller.identify(|| agent.to_string());
    let origin = Origin {
        agent,
        session: event.session_id.clone().unwrap_or("unknown".into()),
        cwd,
        at: clock::now_ms(),
        turn: event.prompt_id.clone().or(event.turn_id.clone()),
    };
    let name = event.hook_event_name;
    let prompt = event.prompt.clone().unwrap_or_default();
    let memory = Memory::new(caller.clone(), Duration::ZERO);
    let sessions = Sessions::for_command(caller.clone());
    // Even if the event is lost to a full disk, the agent can still be told what is known.
    let _ = capture(&origin, event).map(|capture| spool(&memory, capture));
    let _ = note_heard(&caller.home, agent);
    let work = Work { memory: &memory, sessions: &sessions };
    let context = match name {
        EventName::SessionStart => {
            work.catch_up(CATCH_UP_AT_START);
            context::at_start(work)?
        }
        EventName::UserPromptSubmit => context::for_prompt(&memory, &prompt)?,
        EventName::Stop | EventName::StopFailure | EventName::SessionEnd => {
            work.catch_up(CATCH_UP);
            return Ok(None);
        }
        _ => return Ok(None),
    };
    Ok((!context.is_empty()).then(|| {
        json!({ "hookSpecificOutput": { "hookEventName": name, "additionalContext": context } }).to_string()
    }))
}

/// A message that an earlier turn holds word for word is dropped as a duplicate, so it is spooled again as a repeat.
fn spool(memory: &Memory, capture: Capture) -> Result<()> {
    let Some(turn) = turn_of(&capture.trace).filter(|_| memory.exists()).map(String::from) else {
        return memory.spool(capture);
    };
    memory.spool(capture.clone())?;
    let project = memory.project()?;
    let mut earlier = 0;
    while let Some(stored) =
        memory.captured(project, &capture.session, &repeated(&capture.identity, earlier))?
        && turn_of(&stored.body).is_some_and(|other| other != turn)
    {
        earlier += 1;
    }
    if earlier == 0 {
        Ok(())
    } else {
        memory.spool(Capture { identity: repeated(&capture.identity, earlier), ..capture })
    }
}

pub(super) fn capture(origin: &Origin, event: WireEvent) -> Option<Capture> {
    let tool = |input, output, exit| {
        origin.tool(event.tool_use_id.as_deref(), event.tool_name.as_deref()?, input, output, exit)
    };
    match event.hook_event_name {
        EventName::SessionStart => {
            Some(origin.milestone(EventType::SessionInit, &event.source.unwrap_or_default()))
        }
        EventName::UserPromptSubmit => origin.message(EventType::UserPrompt, &event.prompt?),
        EventName::PostToolUse => {
            let finished =
                event.tool_input["run_in_background"] != true && event.tool_response["interrupted"] != true;
            let exit = match (origin.agent, &event.transcript_path, &event.tool_use_id) {
                // Only Claude Code keeps this event for successes.
                (Agent::ClaudeCode, ..) => finished.then_some(0),
                (Agent::Codex, Some(rollout), Some(call)) => codex::exit_of(rollout, call),
                _ => None,
            };
            tool(event.tool_input, event.tool_response, exit)
        }
        EventName::PostToolUseFailure => {
            tool(event.tool_input, event.error, Some(if event.is_interrupt == Some(true) { 130 } else { 1 }))
        }
        EventName::Stop => origin.message(EventType::AssistantMessage, &event.last_assistant_message?),
        EventName::PreCompact => Some(origin.milestone(EventType::Compaction, &origin.at.to_string())),
        EventName::PostCompact => origin.message(EventType::Compaction, &event.compact_summary?),
        EventName::SessionEnd => Some(origin.milestone(EventType::SessionEnd, "")),
        _ => None,
    }
}
