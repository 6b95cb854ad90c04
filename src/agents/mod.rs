//! The coding agents: their hook payloads, their transcripts and their settings files.

mod claude;
mod codex;
pub mod hook;
pub mod opencode;
mod own_calls;
mod settings;
pub mod setup;
pub mod tool_call;
mod wire;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::memory::model::{EventType, Trace};
use crate::memory::{Capture, without_delivered};
use crate::{clock, digest, home};

/// How the messages start that agents write in the user's name.
const NOT_TYPED: [&str; 5] =
    ["<command-", "<local-command-", "<system-reminder>", "<task-notification>", "[Request interrupted"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Agent {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    Opencode,
    Cursor,
    Gemini,
}

impl Agent {
    /// Where it keeps its settings.
    pub fn folder(self) -> Result<PathBuf> {
        let (moved, usual) = match self {
            Self::ClaudeCode => (home::variable("CLAUDE_CONFIG_DIR"), ".claude"),
            Self::Codex => (home::variable("CODEX_HOME"), ".codex"),
            Self::Opencode => {
                (home::variable("XDG_CONFIG_HOME").map(|dir| dir.join("opencode")), ".config/opencode")
            }
            Self::Cursor => (None, ".cursor"),
            Self::Gemini => (None, ".gemini"),
        };
        moved.map_or_else(|| Ok(home::user_home()?.join(usual)), Ok)
    }

    pub fn has_hooks(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Opencode)
    }

    pub fn transcripts(self) -> Result<Vec<PathBuf>> {
        Ok(match self {
            Self::Codex => vec![self.folder()?.join("sessions"), self.folder()?.join("archived_sessions")],
            Self::Opencode => vec![
                home::variable("XDG_DATA_HOME")
                    .unwrap_or(home::user_home()?.join(".local/share"))
                    .join("opencode/opencode.db"),
            ],
            _ => vec![self.folder()?.join("projects")],
        })
    }
}

/// Where events come from. Hooks and transcripts both build their traces here, so they agree on what is a duplicate.
#[derive(Clone)]
pub struct Origin {
    agent: Agent,
    session: String,
    cwd: PathBuf,
    at: i64,
    /// The agent's id for a prompt and all that answers it.
    turn: Option<String>,
}

impl Origin {
    fn capture(&self, identity: String, trace: Trace) -> Capture {
        Capture {
            analysis: None,
            session: self.session.clone(),
            cwd: self.cwd.clone(),
            at: self.at,
            identity,
            trace: Trace { agent: self.agent.to_string(), ..trace },
        }
    }

    /// A prompt or a reply goes by its text, since not every source knows its turn. See [`repeated`].
    fn message(&self, event_type: EventType, text: &str) -> Option<Capture> {
        let text = Some(without_delivered(text).trim().to_owned())
            .filter(|text| !text.is_empty() && is_typed(text))?;
        let identity = digest::of([&format!("{event_type:?}"), &text]);
        let (user_prompt, final_response) =
            if event_type == EventType::UserPrompt { (Some(text), None) } else { (None, Some(text)) };
        let platform_event_id = self.turn.clone();
        Some(self.capture(
            identity,
            Trace { event_type, platform_event_id, user_prompt, final_response, ..Trace::default() },
        ))
    }

    fn milestone(&self, event_type: EventType, detail: &str) -> Capture {
        self.capture(
            format!("{event_type:?} {}", digest::of([detail])),
            Trace { event_type, ..Trace::default() },
        )
    }

    /// Nothing for a call to termkeep itself.
    fn tool(
        &self,
        id: Option<&str>,
        name: &str,
        input: Value,
        output: Value,
        exit: Option<i32>,
    ) -> Option<Capture> {
        let trace = Trace {
            platform_event_id: id.map(Into::into),
            ..tool_call::trace(name, input, output, exit, &self.cwd)
        };
        let identity = id.map_or_else(|| digest::of([self.at.to_string(), trace.text()]), Into::into);
        (!own_calls::is_termkeep(&trace)).then(|| self.capture(identity, trace))
    }

    fn set_time(&mut self, timestamp: Option<&str>) {
        self.at = timestamp.and_then(clock::parse_iso).unwrap_or(self.at);
    }
}

fn is_typed(text: &str) -> bool {
    !NOT_TYPED.iter().any(|start| text.trim_start().starts_with(start))
}

/// The turn of a prompt or a reply, if that is known.
fn turn_of(trace: &Trace) -> Option<&str> {
    let spoken = matches!(trace.event_type, EventType::UserPrompt | EventType::AssistantMessage);
    trace.platform_event_id.as_deref().filter(|_| spoken)
}

/// The identity of a message that `earlier` other turns of its session hold word for word.
fn repeated(identity: &str, earlier: usize) -> String {
    if earlier == 0 { identity.into() } else { format!("{identity} {earlier}") }
}

/// One record of a transcript.
pub enum Parsed {
    /// None, if it is of a known type that holds nothing to keep.
    Events(Vec<Capture>),
    Unknown(String),
}

/// Reads the lines of one transcript in order. A tool's call and its result are on different lines.
pub struct Transcript {
    origin: Origin,
    /// The name and input of each call that has no result yet.
    calls: HashMap<String, (String, Value)>,
    /// For each message, the last turn that held it and how many did before that.
    said: HashMap<String, (String, usize)>,
}

impl Transcript {
    pub fn new(agent: Agent, path: &Path, cwd: &Path) -> Self {
        let session = path.file_stem().unwrap_or_default().to_string_lossy().into();
        Self {
            origin: Origin { agent, session, cwd: cwd.into(), at: clock::now_ms(), turn: None },
            calls: HashMap::new(),
            said: HashMap::new(),
        }
    }

    pub fn read(&mut self, line: &[u8]) -> Result<Parsed> {
        let read = if self.origin.agent == Agent::Codex { codex::read } else { claude::read };
        let mut parsed = read(self, line)?;
        if let Parsed::Events(captures) = &mut parsed {
            captures.iter_mut().for_each(|capture| self.count_repeat(capture));
        }
        Ok(parsed)
    }

    fn count_repeat(&mut self, capture: &mut Capture) {
        let Some(turn) = turn_of(&capture.trace) else { return };
        let (last, earlier) = self.said.entry(capture.identity.clone()).or_insert((turn.into(), 0));
        if last != turn {
            (*last, *earlier) = (turn.into(), *earlier + 1);
        }
        capture.identity = repeated(&capture.identity, *earlier);
    }
}

/// The text of a message's content: a string, or blocks that each have a `text`.
fn text_of(content: &Value) -> String {
    match content {
        Value::Array(blocks) => {
            blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        other => other.as_str().unwrap_or_default().into(),
    }
}
