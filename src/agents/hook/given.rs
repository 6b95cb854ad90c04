//! What a conversation's context already holds from termkeep. A compaction empties it.

use std::fs;

use serde::{Deserialize, Serialize};

use super::state::{self, HookState};
use crate::faults::OrLog;
use crate::store::Id;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Given {
    pub memories: Vec<Id>,
    /// The conversation was compacted and has had no briefing since.
    pub awaits_briefing: bool,
}

impl Given {
    pub fn load(state: &HookState) -> Self {
        fs::read(state.given()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn compacted() -> Self {
        Self { memories: Vec::new(), awaits_briefing: true }
    }

    /// Gives what a conversation holds as it starts in the way that `source` names.
    pub fn at_start(source: &str, state: &HookState) -> Self {
        match source {
            "compact" => Self::compacted(),
            "resume" => Self::load(state),
            _ => Self::default(),
        }
    }

    pub fn save(&self, state: &HookState) {
        if self.memories.is_empty() && !self.awaits_briefing {
            let _ = fs::remove_file(state.given());
            return;
        }
        let write = || state::write(&state.given(), &serde_json::to_vec(self)?);
        write().or_log("noting what a conversation was given");
    }
}
