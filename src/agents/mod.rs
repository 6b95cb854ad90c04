//! The coding agents: their hook payloads, their transcripts and their settings files.

mod claude;
mod codex;
pub mod context;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod hook;
pub mod opencode;
mod origin;
mod own_calls;
mod settings;
pub mod setup;
pub mod tool_call;
mod transcript;
mod wire;

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;
pub use transcript::{Parsed, Transcript};

use crate::home;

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
            Self::ClaudeCode => vec![self.folder()?.join("projects")],
            Self::Cursor | Self::Gemini => bail!("the transcripts of {self} cannot be read"),
        })
    }
}
