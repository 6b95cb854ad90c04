//! What a hook is given. Most agents follow Claude Code, and each one's decoder takes the fields that it has.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agents::event::{Event, Origin};
use crate::agents::tool_call::{Call, End};
use crate::agents::{Agent, wire};
use crate::limits;

/// When a hook fires.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Start,
    Prompt,
    /// This hook fires only for the agent's shell and for termkeep's own tools.
    BeforeTool,
    AfterTool,
    ToolFailed,
    Notice,
    Stop,
    StopFailed,
    BeforeCompaction,
    AfterCompaction,
    End,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub hook_event_name: String,
    pub session_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub transcript_path: Option<PathBuf>,
    pub timestamp: Value,
    pub agent_id: Option<String>,
    pub prompt_id: Option<String>,
    pub turn_id: Option<String>,
    pub source: Option<String>,
    pub prompt: Option<String>,
    pub last_assistant_message: Option<String>,
    pub compact_summary: Option<String>,
    pub tool_name: Option<String>,
    pub tool_use_id: Option<String>,
    pub tool_input: Value,
    pub tool_response: Value,
    pub error: Value,
    pub is_interrupt: Option<bool>,
    /// The fields that only one agent has.
    #[serde(flatten)]
    pub own: Value,
}

impl Payload {
    /// Does not wait for the end of the input once the event is whole.
    pub fn read(mut input: impl Read) -> Result<Self> {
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

    pub(in crate::agents) fn moment(&self, agent: Agent) -> Option<Moment> {
        agent
            .client()
            .events
            .iter()
            .find(|(name, _)| *name == self.hook_event_name)
            .map(|(_, moment)| *moment)
    }

    /// `cwd` is for a payload that names no folder. An agent without ids for its turns has the time of each event.
    pub(in crate::agents) fn origin(&self, agent: Agent, cwd: PathBuf) -> Origin {
        let cwd = self.cwd.clone().filter(|cwd| cwd.is_absolute()).unwrap_or(cwd);
        Origin {
            subagent: self.agent_id.clone(),
            transcript: self.transcript_path.clone(),
            turn: self.prompt_id.clone().or(self.turn_id.clone()).or(wire::string(&self.timestamp)),
            ..Origin::new(agent, self.session_id.clone().unwrap_or("unknown".into()), cwd)
        }
    }

    /// Its tool call, with this result.
    pub(in crate::agents) fn called(self, (output, end): (Value, End)) -> Option<Event> {
        Some(Event::Called(Call {
            id: self.tool_use_id,
            name: self.tool_name?,
            input: self.tool_input,
            output,
            end,
        }))
    }

    /// The event, for the moments at which all agents agree.
    pub(in crate::agents) fn usual(self, moment: Moment) -> Option<Event> {
        match moment {
            Moment::Start => Some(Event::Started(self.source.unwrap_or_default())),
            Moment::Prompt => self.prompt.map(Event::Prompt),
            Moment::Stop => self.last_assistant_message.map(Event::Reply),
            Moment::StopFailed => Some(Event::CutOff(
                self.last_assistant_message.unwrap_or_else(|| wire::error_message(&self.error)),
            )),
            Moment::BeforeCompaction => Some(Event::Compacting),
            Moment::AfterCompaction => self.compact_summary.map(Event::Compacted),
            Moment::End => Some(Event::Ended),
            Moment::BeforeTool | Moment::AfterTool | Moment::ToolFailed | Moment::Notice => None,
        }
    }
}

/// The answer that adds context, as Claude Code takes it.
pub fn usual_answer(event: &str, context: &str) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": context } })
}
