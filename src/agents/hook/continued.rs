//! A conversation that `termkeep continue` starts has its briefing as its first prompt, so its hook gives none.
//!
//! The command leaves a note, which only one conversation can take. Those that follow it are briefed as usual.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use super::context;
use super::state::{self, HookState};
use crate::agents::Agent;
use crate::caller::Caller;
use crate::files;
use crate::home::{self, Home};
use crate::store::Id;
use crate::work::{Briefing, Focus, Work};

/// This variable holds the id of the agent's process, which is the name of its note.
pub const VARIABLE: &str = "TERMKEEP_CONTINUED";

#[derive(Serialize, Deserialize)]
struct Note {
    agent: Agent,
    worktree: PathBuf,
    process: i32,
    /// The briefing holds these memories.
    memories: Vec<Id>,
}

fn folder(home: &Home) -> PathBuf {
    home.conversations().join("continued")
}

/// Gives the briefing that the agent starts with, and before it its text in tags, which may be empty.
pub fn first_prompt(work: Work, focus: Focus) -> Result<(String, Briefing)> {
    let briefing = work.briefing_on(focus, None, None, context::BRIEFING_BYTES)?;
    Ok((context::tagged(context::BRIEFING_INTRODUCTION, &briefing.text), briefing))
}

/// Notes that this process is about to become `agent`, and gives the value for [`VARIABLE`].
pub fn announce(caller: &Caller, agent: Agent, memories: Vec<Id>) -> Result<String> {
    let process = std::process::id().cast_signed();
    let note = Note { agent, worktree: caller.project.root.clone(), process, memories };
    state::write(&folder(&caller.home).join(process.to_string()), &serde_json::to_vec(&note)?)?;
    Ok(process.to_string())
}

/// If the conversation that starts by `source` has a briefing as its first prompt, gives the memories in that.
pub(super) fn take(caller: &Caller, state: &HookState, agent: Agent, source: &str) -> Option<Vec<Id>> {
    let launch = agent.launch().ok().filter(|_| !["clear", "compact"].contains(&source))?;
    let read = |path: &PathBuf| serde_json::from_slice::<Note>(&fs::read(path).ok()?).ok();
    // A client may have termkeep's hook twice, and runs both at once.
    let taken = || read(&state.first_prompt()).filter(|_| source != "resume").map(|note| note.memories);

    let named = home::variable(VARIABLE);
    let is_ours = |note: &Note| {
        let is_running =
            || Pid::from_raw(note.process.max(0)).is_some_and(|pid| test_kill_process(pid).is_ok());
        note.agent == agent
            && (named == Some(note.process.to_string().into())
                || (!launch.hooks_inherit && note.worktree == caller.project.root && is_running()))
    };
    let own = files::entries(folder(&caller.home)).filter(|path| !files::is_hidden(path)).find_map(|path| {
        let note = read(&path).filter(is_ours)?;
        files::create_private_dir(state.first_prompt().parent()?).ok()?;
        fs::rename(path, state.first_prompt()).ok().map(|()| note.memories)
    });
    own.or_else(taken)
}
