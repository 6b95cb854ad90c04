//! Brings in other programs' files, and tells how that went.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::ValueEnum;

use super::output::{self, Output};
use crate::agents::Agent;
use crate::home;
use crate::import::{self, Tally};
use crate::tools::Toolbox;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Source {
    ClaudeCode,
    Codex,
    Opencode,
    Rekord,
    Traces,
}

pub fn run(tools: &Toolbox, source: Source, path: Option<PathBuf>) -> Result<Tally> {
    let bar = output::progress("importing", 1);
    let memory = &tools.memory;
    let progress = &|done, total| bar.update(|state| (state.set_len(total), state.set_pos(done)).0);
    let tally = match source {
        Source::ClaudeCode => import::transcripts(memory, Agent::ClaudeCode, path, progress)?,
        Source::Codex => import::transcripts(memory, Agent::Codex, path, progress)?,
        Source::Opencode => import::transcripts(memory, Agent::Opencode, path, progress)?,
        Source::Traces => import::traces(memory, &path.unwrap_or_default(), progress)?,
        Source::Rekord => {
            let moved = home::variable("REKORD_MEMORY_ROOT").filter(|_| path.is_none());
            let root = path.map_or_else(|| home::user_home().map(|home| home.join(".rekord")), Ok)?;
            import::rekord(tools.work(), &moved.unwrap_or(root.join("projects")), &root.join("sessions"))?
        }
    };
    bar.set_message("deriving");
    memory.derive(Instant::now() + Duration::from_secs(86_400))?;
    Ok(tally)
}

/// Fails only if nothing at all could be read.
pub fn show_tally(out: Output, tally: &Tally) -> Result<ExitCode> {
    out.show(tally)
        .map(|shown| if tally.skipped > 0 && tally.skipped >= tally.read { ExitCode::FAILURE } else { shown })
}
