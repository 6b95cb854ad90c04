//! A command in the agent's own shell: the moment before it runs, and taking what was observed once it has ended.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Payload, state, trees};
use crate::agents::event::Origin;
use crate::agents::tool_call;
use crate::caller::Caller;
use crate::faults::OrLog;
use crate::home::Home;
use crate::memory::model::Execution;
use crate::memory::{Capture, Identity};
use crate::observe;
use crate::recording::Observed;
use crate::task_files;

/// A call of an agent's shell tool, which is the same in the hooks before and after it.
#[derive(Serialize, Deserialize)]
pub struct ShellCall {
    /// The id is empty for an agent that gives none.
    pub id: String,
    pub command: String,
    /// The folder in which the line starts. It is relative to the conversation's until [`ShellCall::placed`].
    pub folder: PathBuf,
}

/// Does all that precedes a command. The agent waits for it, and nothing that happens here changes or stops the call.
pub fn before(caller: &Caller, origin: &Origin, call: &ShellCall) -> Result<()> {
    let line = task_files::line(&call.command, &call.folder, &caller.config.checks);
    trees::before(caller, origin, call, &line).or_log("noting the working tree");
    if !is_observed(caller, origin) {
        return Ok(());
    }
    observe::arm(&caller.home, &call.key(origin), &line, &call.folder, &caller.redactor, None)
}

/// Gives a command's capture what was observed of its checks. `call` is that of the hook, if it follows a command.
/// A command that is left running stays armed, until the capture of its end comes here.
pub fn after(caller: &Caller, origin: &Origin, call: Option<&ShellCall>, capture: Option<&mut Capture>) {
    if !is_observed(caller, origin) {
        return;
    }
    let is_end = capture.as_ref().is_some_and(|capture| capture.identifies == Identity::Start);
    match (call, capture.and_then(|capture| capture.trace.run.as_mut())) {
        (_, Some(run)) if is_end => end_job(&caller.home, origin, run),
        (Some(call), Some(Execution { job: Some(job), cwd, .. })) => {
            let command = caller.redactor.text(&call.command).into();
            let kept = ShellCall { id: call.id.clone(), command, folder: cwd.clone() };
            kept.save(&caller.home, origin, job).or_log("noting a command that goes on");
        }
        (Some(call), Some(run)) => run.observed = call.collect(&caller.home, origin),
        (Some(call), None) => drop(call.collect(&caller.home, origin)),
        (None, _) => {}
    }
}

fn is_observed(caller: &Caller, origin: &Origin) -> bool {
    caller.config.hooks.observe && origin.agent.can_be_observed()
}

/// The notice of a job's end names only the job, so its line comes from the note that its start has left.
fn end_job(home: &Home, origin: &Origin, run: &mut Execution) {
    let Some(note) = run.job.as_ref().map(|job| state::job(home, origin, job)) else { return };
    let call = fs::read(&note).ok().and_then(|bytes| serde_json::from_slice::<ShellCall>(&bytes).ok());
    let _ = fs::remove_file(note);
    let Some(call) = call else { return };
    run.observed = call.collect(home, origin);
    if !run.observed.is_empty() {
        (run.command, run.cwd) = (call.command, call.folder);
    }
}

impl ShellCall {
    pub fn of(payload: &Payload) -> Option<Self> {
        payload.tool_name.as_deref().filter(|name| tool_call::is_shell(name))?;
        Some(Self {
            id: payload.tool_use_id.clone().unwrap_or_default(),
            command: tool_call::command(&payload.tool_input)?,
            folder: tool_call::folder(&payload.tool_input).unwrap_or_default(),
        })
    }

    /// Gives the call of a command that only a transcript tells of.
    pub fn captured(capture: &Capture) -> Option<Self> {
        let run = capture.trace.run.as_ref()?;
        Some(Self { id: capture.identity.clone(), command: run.command.clone(), folder: run.cwd.clone() })
    }

    pub fn placed(self, origin: &Origin) -> Self {
        Self { folder: origin.cwd.join(self.folder).components().collect(), ..self }
    }

    fn key<'a>(&'a self, origin: &'a Origin) -> observe::ShellCall<'a> {
        observe::ShellCall { session: &origin.session, id: &self.id, text: &self.command }
    }

    fn save(&self, home: &Home, origin: &Origin, job: &str) -> Result<()> {
        state::write(&state::job(home, origin, job), &serde_json::to_vec(self)?)
    }

    fn collect(&self, home: &Home, origin: &Origin) -> Vec<Observed> {
        let temp_dirs = origin.agent.client().observing.as_ref().map(|observing| (observing.temp_dirs)());
        let checks = observe::collect(home, &self.key(origin), &temp_dirs.unwrap_or_default());
        if !checks.is_empty() {
            super::note_observed(home, origin.agent).or_log("noting a check");
        }
        checks
    }
}
