//! Brings in other programs' files, and tells how that went.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;

use super::output::{self, Output};
use crate::agents::Agent;
use crate::import::Tally;
use crate::store::Backlog;
use crate::tools::{Import, Toolbox};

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
    let what = match source {
        Source::ClaudeCode => Import::Transcripts(Agent::ClaudeCode, path),
        Source::Codex => Import::Transcripts(Agent::Codex, path),
        Source::Opencode => Import::Transcripts(Agent::Opencode, path),
        Source::Gemini => Import::Transcripts(Agent::Gemini, path),
        Source::Rekord => Import::Rekord(path),
        Source::Traces => Import::Traces(path.unwrap_or_default()),
    };
    with_progress(tools, what)
}

pub fn with_progress(tools: &Toolbox, what: Import) -> Result<Tally> {
    let announced = tools.announce_import();
    let bar = output::progress("importing", 1);
    let tally = tools
        .import(what, &|done, total| bar.update(|state| (state.set_len(total), state.set_pos(done)).0))?;
    bar.set_message("deriving");
    tools.derive_all()?;
    drop((bar, announced));
    super::model::embed(tools, Backlog::All).map(|()| tally)
}

/// Fails only if nothing at all could be read.
pub fn show_tally(out: Output, tally: &Tally) -> Result<ExitCode> {
    out.show(tally)
        .map(|shown| if tally.skipped > 0 && tally.skipped >= tally.read { ExitCode::FAILURE } else { shown })
}
