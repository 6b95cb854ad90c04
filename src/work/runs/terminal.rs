//! The trees of the commands in termkeep's own terminals. A client takes them, since a host must never wait for git.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::look::{Ended, Look};
use crate::faults::OrLog;
use crate::memory::model::{Execution, Tried};
use crate::project::Project;
use crate::recording::Command;
use crate::session::Session;
use crate::verdict::{Reading, Verdict};
use crate::work::Work;
use crate::{clock, files, task_files};

/// A call waits this long for each look.
pub const LOOK_TIME: Duration = Duration::from_secs(3);
/// A command that has ended less than this long ago has most likely left the tree as it is.
const FRESH_MS: i64 = 2000;
/// A command's times are known to about this.
const SLACK_MS: i64 = 250;

/// Gives the file in which a session keeps the looks before its commands, one to a line.
fn path(session: &Session) -> PathBuf {
    session.recording.dir.join("trees.jsonl")
}

impl Look {
    /// Keeps the look for the command that the session is about to run.
    pub fn keep_for(&self, session: &Session) {
        let write = || {
            let line = serde_json::to_string(self)? + "\n";
            anyhow::Ok(files::append_private(&path(session))?.write_all(line.as_bytes())?)
        };
        write().or_log("noting the working tree");
    }

    /// Gives the last look that was taken for the session by the time `at`.
    fn last_in(session: &Session, at: i64) -> Option<Self> {
        let text = std::fs::read_to_string(path(session)).ok()?;
        text.lines()
            .rev()
            .filter_map(|line| serde_json::from_str::<Self>(line).ok())
            .find(|look| look.at <= at)
    }

    /// Gives the look that was taken for the command that `began` then, and none of an earlier command.
    pub fn just_before(session: &Session, began: i64) -> Option<Self> {
        Self::last_in(session, began + SLACK_MS)
            .filter(|look| began - look.at <= LOOK_TIME.as_millis() as i64 + SLACK_MS)
    }
}

impl Work<'_> {
    /// Takes the look that a line needs before it starts in `cwd`. `usual` is the project of its session.
    pub fn look_before(&self, text: &str, cwd: &Path, usual: &Path) -> Option<Look> {
        let caller = &self.memory.caller;
        Look::before(caller, &task_files::line(text, cwd, &caller.config.checks), cwd, usual, LOOK_TIME)
    }

    /// Gives the trees of a finished command, as [`Ended::tried`] does, within `time`.
    pub(in crate::work) fn tried_by(
        &self,
        (session, command): (&Session, &Command),
        (checkout, run): (&Project, &Execution),
        reading: Option<&Reading>,
        time: Duration,
    ) -> Vec<(usize, Tried)> {
        let Some(ended) = command.ended_at.filter(|_| command.host.is_none()) else { return Vec::new() };
        let began = ended.saturating_sub_unsigned(run.duration_ms());
        let is_check = run.line().checks().next().is_some() || reading.is_none_or(|reading| reading.is_check);
        // An older look serves a check too, since the files' times tell what has changed between.
        let older = || Look::last_in(session, ended).filter(|look| is_check && look.tree.is_ok());
        let start = Look::just_before(session, began.min(ended - SLACK_MS)).or_else(older);
        let is_last = || session.recording.commands().last().is_none_or(|last| last.number == command.number);
        let has_failed = reading.is_some_and(|reading| reading.outcome == Verdict::Failed);
        let is_fresh = !is_check && has_failed && clock::now_ms() - ended < FRESH_MS && is_last();
        let ended = (!is_fresh).then_some(ended);
        Ended { caller: &self.memory.caller, checkout, run, start, began: Some(began), ended, time }
            .tried(reading)
    }
}
