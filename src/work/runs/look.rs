//! The looks at the working tree before and after a line. Only checks get them, and commands that fail or have failed.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::settle::Span;
use crate::caller::Caller;
use crate::faults::OrLog;
use crate::memory::checkout_at;
use crate::memory::model::{Execution, Tried};
use crate::project::Project;
use crate::shell_line::{Line, Subject};
use crate::tree::{History, ObjectId};
use crate::verdict::{Reading, Verdict};
use crate::{clock, digest, files};

/// A command that is no check waits no longer than this for a look, which only its fix would need.
const BRIEF: Duration = Duration::from_millis(700);

/// A working tree at one moment, or why it could not be seen.
#[derive(Clone, Serialize, Deserialize)]
pub struct Look {
    pub root: PathBuf,
    pub at: i64,
    pub tree: Result<ObjectId, String>,
}

impl Look {
    pub fn take(caller: &Caller, checkout: &Project, time: Duration) -> Self {
        let at = clock::now_ms();
        let tree = History::of(&caller.home, checkout).within(time).snapshot();
        let tree = tree.map(|snapshot| snapshot.tree).map_err(|error| error.to_string());
        Self { root: checkout.root.clone(), at, tree }
    }

    /// Takes the look that a line needs before it starts in `cwd`, if it needs one. `usual` is its session's folder.
    pub fn before(caller: &Caller, line: &Line, cwd: &Path, usual: &Path, time: Duration) -> Option<Self> {
        let has_check = line.checks().next().is_some();
        if !has_check
            && (line.only_shows() || Failed::of(caller, line, cwd).is_none_or(|note| !note.exists()))
        {
            return None;
        }
        let checkout = checkout_at(line, cwd, usual).unwrap_or_else(|| Project::of(usual));
        Some(Self::take(caller, &checkout, if has_check { time } else { time.min(BRIEF) }))
    }
}

/// The note that a command which is no check has failed, so that its next run gets a look without the database.
struct Failed {
    path: PathBuf,
    key: String,
}

impl Failed {
    fn of(caller: &Caller, line: &Line, cwd: &Path) -> Option<Self> {
        let subject: Subject = line.subjects(&fs::canonicalize(cwd).ok()?).pop()?;
        let name = digest::of([subject.family()]);
        Some(Self {
            path: caller.home.conversations().join("failed").join(&name[..24]),
            key: digest::of([subject.key()]),
        })
    }

    fn exists(&self) -> bool {
        self.path.exists()
    }

    fn update(&self, outcome: Verdict) -> anyhow::Result<()> {
        if outcome == Verdict::Failed {
            self.path.parent().map_or(Ok(()), files::create_private_dir)?;
            files::replace(&self.path, files::PRIVATE, self.key.as_bytes())?;
        } else if outcome == Verdict::Passed
            && fs::read(&self.path).is_ok_and(|key| key == self.key.as_bytes())
        {
            let _ = fs::remove_file(&self.path);
        }
        Ok(())
    }
}

/// A line that has ended, with what is known of its times.
pub struct Ended<'a> {
    pub caller: &'a Caller,
    pub checkout: &'a Project,
    pub run: &'a Execution,
    pub start: Option<Look>,
    pub began: Option<i64>,
    /// It has ended at this time, if that was not just now.
    pub ended: Option<i64>,
    /// The look at its end may take this long.
    pub time: Duration,
}

impl Ended<'_> {
    /// Gives the trees of its checks, each with the index of its step. A line without a `reading` counts as a check.
    pub fn tried(mut self, reading: Option<&Reading>) -> Vec<(usize, Tried)> {
        let line = self.run.line();
        self.start.take_if(|start| start.root != self.checkout.root);
        let mut steps: Vec<usize> = line.checks().map(|(at, _)| at).collect();
        if let Some(reading) = reading.filter(|reading| steps.is_empty() && !reading.is_check) {
            return self.of_command(&line, reading).map(|tree| (0, Tried::on(tree))).into_iter().collect();
        }
        let is_whole = steps.is_empty();
        steps.extend(is_whole.then_some(0));

        let trees = match self.start.as_ref().map(|start| &start.tree) {
            Some(Err(reason)) => Err(reason.clone()),
            _ => {
                let history = History::of(&self.caller.home, self.checkout).within(self.time);
                Span::ending_now(&self, history).map_err(|error| error.to_string())
            }
        };
        let of_step = |at: usize| match &trees {
            Ok(span) => span.tried(&line, (!is_whole).then_some(at)),
            Err(reason) => {
                Tried::unknown(format!("the working tree could not be read when it ran: {reason}"))
            }
        };
        steps.into_iter().map(|at| (at, of_step(at))).collect()
    }

    /// Gives the one tree of a command that is no check: that which its failure has left, or that which it has started on.
    fn of_command(&self, line: &Line, reading: &Reading) -> Option<ObjectId> {
        if line.only_shows() || line.only_probes() {
            return None;
        }
        let note = Failed::of(self.caller, line, &self.run.start(&self.checkout.root))?;
        let is_wanted = reading.outcome == Verdict::Failed || (self.start.is_none() && note.exists());
        note.update(reading.outcome).or_log("noting a failure");
        let end = (is_wanted && self.ended.is_none())
            .then(|| Look::take(self.caller, self.checkout, self.time.min(BRIEF)));
        end.or_else(|| self.start.clone())?.tree.ok()
    }
}
