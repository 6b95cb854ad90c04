//! The working tree before and after a command in the agent's own shell.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::shell::ShellCall;
use super::state;
use crate::agents::event::Origin;
use crate::caller::Caller;
use crate::memory::model::Execution;
use crate::memory::{Capture, Identity, checkout_of};
use crate::project::Project;
use crate::shell_line::{KeptLine, Line};
use crate::task_files;
use crate::work::runs::{Ended, Look};

/// A hook has three seconds for all that it does.
const TIME: Duration = Duration::from_millis(1400);

/// What the hook before a command leaves for the one that learns of its end, which may not be told its line.
#[derive(Serialize, Deserialize)]
struct Start {
    look: Look,
    command: String,
    folder: PathBuf,
}

fn note(caller: &Caller, origin: &Origin, call: &ShellCall) -> PathBuf {
    state::tree(&caller.home, origin, if call.id.is_empty() { &call.command } else { &call.id })
}

fn take(note: &Path) -> Option<Start> {
    let json = fs::read(note).ok()?;
    let _ = fs::remove_file(note);
    serde_json::from_slice(&json).ok()
}

pub fn before(caller: &Caller, origin: &Origin, call: &ShellCall, line: &Line) -> Result<()> {
    let Some(look) = Look::before(caller, line, &call.folder, &origin.cwd, TIME) else { return Ok(()) };
    let start =
        Start { look, command: caller.redactor.text(&call.command).into(), folder: call.folder.clone() };
    state::write(&note(caller, origin, call), &serde_json::to_vec(&start)?)
}

/// Gives a command's capture its trees. It `is_live` if the command has ended just now, and not read from a transcript.
pub fn after(
    caller: &Caller,
    origin: &Origin,
    call: Option<&ShellCall>,
    capture: &mut Capture,
    is_live: bool,
) {
    let Some(run) = capture.trace.run.as_ref().filter(|run| run.host.is_none()) else { return };
    let of_call = call.map(|call| note(caller, origin, call));
    let of_job = run.job.as_ref().map(|job| state::tree(&caller.home, origin, &format!("job {job}")));
    let is_end = capture.identifies == Identity::Start;
    if let (Some(of_call), Some(of_job), false) = (&of_call, &of_job, is_end) {
        let _ = fs::rename(of_call, of_job);
        return;
    }

    let start = if is_end { of_job.and_then(|note| take(&note)) } else { None };
    let start = start.or_else(|| take(&of_call?));
    let (command, cwd) = match &start {
        Some(start) if is_end => (start.command.clone(), start.folder.clone()),
        None if is_end || !is_live => return,
        _ => (run.command.clone(), run.cwd.clone()),
    };
    let line = task_files::line(&command, &cwd, &caller.config.checks);
    if line.only_shows() {
        return;
    }

    // A check's trees do not depend on its output, so only another command's is read.
    let has_check = line.checks().next().is_some();
    let reading = (!has_check).then(|| capture.trace.reading()).flatten();
    let run = Execution { parsed: KeptLine::new(&command, line), command, cwd, ..run.clone() };
    let checkout = match &start {
        Some(start) => Project::of(&start.look.root),
        None => checkout_of(&run, &capture.cwd).unwrap_or_else(|| Project::of(&capture.cwd)),
    };
    let (start, ended) = (start.map(|start| start.look), (!is_live).then_some(capture.at));
    let line = Ended { caller, checkout: &checkout, run: &run, start, began: None, ended, time: TIME };
    let tried = line.tried(reading.as_deref());
    capture.trace.run.iter_mut().for_each(|run| run.tried.clone_from(&tried));
}
