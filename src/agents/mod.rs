//! The coding agents: their hook payloads, their transcripts and their settings files.
//!
//! Each is a [`Client`] in a file of `clients/`, which turns both its hooks and its transcripts into [`event::Event`]s.

mod clients;
mod event;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod hook;
mod observing;
mod own_calls;
mod plan;
mod prompt;
pub mod setup;
mod steering;
pub mod tool_call;
mod transcript;
mod turns;
mod wire;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
pub use clients::gemini_chat;
use event::{Event, Origin};
use hook::{Moment, Payload};
use observing::Observing;
pub use observing::{Obstacle, try_observing};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use setup::{Install, Setting};
use transcript::Reader;
pub use transcript::{Parsed, Transcript};

use crate::{executable, home};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Agent {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    Opencode,
    Cursor,
    Gemini,
    Copilot,
}

/// Reads what has changed in a database after a time, and gives the time of the latest change. Sessions
/// without a folder get the second path.
pub type ReadDatabase = fn(&Path, u64, &Path, &mut dyn FnMut(Result<Parsed>) -> Result<()>) -> Result<u64>;

type OpenTranscript = fn(&Path, &mut Origin) -> Box<dyn Reader>;
type FindHistory = fn(&Path) -> Result<Vec<PathBuf>>;

/// All that differs between agents.
struct Client {
    /// Its name on the `PATH`.
    program: &'static str,
    /// This says how `termkeep continue` starts it, if it can.
    launch: Option<hook::launch::Launch>,
    /// Where it keeps its settings, below the user's home.
    folder: &'static str,
    /// The variable that moves that folder, and the way from its value to the folder.
    moved_by: Option<(&'static str, &'static str)>,
    settings: fn(&Install) -> Result<Vec<Setting>>,
    /// What the user must still do after setup.
    next_step: &'static str,
    /// It calls a server's tools only once its user has approved them.
    asks_first: bool,
    /// Its names for the hooks that termkeep takes.
    events: &'static [(&'static str, Moment)],
    /// The pattern for the tools that its hook before a call is for, if its settings take one.
    before_tools: &'static str,
    /// How the checks in its own shell are observed, if it has a way.
    observing: Option<Observing>,
    decode: fn(Moment, Payload, &mut Origin) -> Option<Event>,
    /// The answer to a hook of that name that adds this context.
    answer: fn(&str, &str) -> Value,
    /// The hook that ends a turn knows the reply, and can show a line to the person or send the agent back.
    answers_stop: bool,
    /// Its conversation moves from folder to folder, and a hook names the one that a command has ended in.
    roams: bool,
    /// For the transcript at that path.
    reader: Option<OpenTranscript>,
    /// What its hooks leave out, and is taken from its transcript as a turn ends.
    left_out: Option<fn(&Event) -> bool>,
    /// Where its past conversations are, given its folder.
    history: Option<FindHistory>,
    /// Set if those are in a database.
    database: Option<ReadDatabase>,
}

impl Agent {
    fn client(self) -> &'static Client {
        match self {
            Self::ClaudeCode => &clients::claude::CLIENT,
            Self::Codex => &clients::codex::CLIENT,
            Self::Opencode => &clients::opencode::CLIENT,
            Self::Cursor => &clients::cursor::CLIENT,
            Self::Gemini => &clients::gemini::CLIENT,
            Self::Copilot => &clients::copilot::CLIENT,
        }
    }

    /// All their names, for a message.
    pub fn names() -> String {
        Self::value_variants().iter().map(Self::to_string).collect::<Vec<_>>().join(", ")
    }

    /// By the name that it gives an MCP server, such as `gemini-cli-mcp-client`.
    pub fn of_client(name: &str) -> Option<Self> {
        Self::value_variants().iter().copied().find(|agent| name.starts_with(&agent.to_string()))
    }

    /// Where it keeps its settings.
    fn folder(self) -> Result<PathBuf> {
        let Client { folder, moved_by, .. } = self.client();
        let moved = moved_by.and_then(|(variable, rest)| Some(home::variable(variable)?.join(rest)));
        moved.map_or_else(|| Ok(home::user_home()?.join(folder)), Ok)
    }

    /// Whether it seems to be on this machine.
    pub fn is_present(self) -> bool {
        executable::is_installed(self.client().program) || self.folder().is_ok_and(|folder| folder.exists())
    }

    pub fn asks_first(self) -> bool {
        self.client().asks_first
    }

    pub fn next_step(self) -> &'static str {
        self.client().next_step
    }

    pub fn transcripts(self) -> Result<Vec<PathBuf>> {
        self.client().history.with_context(|| format!("the transcripts of {self} cannot be read"))?(
            &self.folder()?,
        )
    }

    pub fn database(self) -> Option<ReadDatabase> {
        self.client().database
    }
}
