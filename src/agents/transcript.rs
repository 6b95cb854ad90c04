//! A transcript's lines, read in order by the module of its agent.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::Value;

use super::origin::{Origin, repeated, turn_of};
use super::{Agent, claude, codex};
use crate::clock;
use crate::memory::Capture;

/// One record of a transcript.
pub enum Parsed {
    /// None, if it is of a known type that holds nothing to keep.
    Events(Vec<Capture>),
    Unknown(String),
}

/// Reads the lines of one transcript in order. A tool's call and its result are on different lines.
pub struct Transcript {
    pub(super) origin: Origin,
    /// The name and input of each call that has no result yet.
    pub(super) calls: HashMap<String, (String, Value)>,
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
        let mut parsed = match self.origin.agent {
            Agent::ClaudeCode => claude::read(self, line)?,
            Agent::Codex => codex::read(self, line)?,
            agent @ (Agent::Opencode | Agent::Cursor | Agent::Gemini) => {
                bail!("{agent} has no transcript of lines")
            }
        };
        if let Parsed::Events(captures) = &mut parsed {
            for capture in captures {
                self.count_repeat(capture);
            }
        }
        Ok(parsed)
    }

    fn count_repeat(&mut self, capture: &mut Capture) {
        let Some(turn) = turn_of(&capture.trace) else { return };
        let (last, earlier) = self.said.entry(capture.identity.clone()).or_insert((turn.into(), 0));
        if last != turn {
            *last = turn.into();
            *earlier += 1;
        }
        capture.identity = repeated(&capture.identity, *earlier);
    }
}
