//! Brings in other programs' files, and tells how that went.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::ValueEnum;

use super::output::{self, Output};
use crate::agents::Agent;
use crate::home;
use crate::import::{self, Progress, Tally};
use crate::store::Backlog;
use crate::tools::Toolbox;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Source {
    ClaudeCode,
    Codex,
    Opencode,
    Gemini,
    Rekord,
    Traces,
}

pub fn run(tools: &Toolbox, source: Source, path: Option<PathBuf>) -> Result<Tally> {
    match source {
        Source::ClaudeCode => transcripts(tools, Agent::ClaudeCode, path),
        Source::Codex => transcripts(tools, Agent::Codex, path),
        Source::Opencode => transcripts(tools, Agent::Opencode, path),
        Source::Gemini => transcripts(tools, Agent::Gemini, path),
        Source::Traces => with_progress(tools, |progress| {
            import::traces(&tools.memory, &path.unwrap_or_default(), progress)
        }),
        Source::Rekord => with_progress(tools, |_| {
            let moved = home::variable("REKORD_MEMORY_ROOT").filter(|_| path.is_none());
            let root = path.map_or_else(|| home::user_home().map(|home| home.join(".rekord")), Ok)?;
            import::rekord(tools.work(), &moved.unwrap_or(root.join("projects")), &root.join("sessions"))
        }),
    }
}

pub fn transcripts(tools: &Toolbox, agent: Agent, path: Option<PathBuf>) -> Result<Tally> {
    with_progress(tools, |progress| import::transcripts(&tools.memory, agent, path, progress))
}

fn with_progress(tools: &Toolbox, import: impl FnOnce(Progress) -> Result<Tally>) -> Result<Tally> {
    let bar = output::progress("importing", 1);
    let all_day = Instant::now() + Duration::from_secs(86_400);
    // What hooks have captured comes first, so that the import finds it.
    tools.memory.drain_spool(all_day)?;
    let tally = import(&|done, total| bar.update(|state| (state.set_len(total), state.set_pos(done)).0))?;
    bar.set_message("deriving");
    tools.memory.derive(all_day)?;
    drop(bar);
    super::model::embed(tools, Backlog::All).map(|()| tally)
}

/// Fails only if nothing at all could be read.
pub fn show_tally(out: Output, tally: &Tally) -> Result<ExitCode> {
    out.show(tally)
        .map(|shown| if tally.skipped > 0 && tally.skipped >= tally.read { ExitCode::FAILURE } else { shown })
}
