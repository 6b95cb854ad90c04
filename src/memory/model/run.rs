//! One check, once.

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Trace, Tried};
use crate::project::Head;
use crate::shell_line::{KeptLine, Line, Subject};
use crate::store::{Body, Db, Id, Kind, ProjectId, Record, Select};
use crate::texts::{Texts, Visit};
use crate::verdict::{Reading, Verdict};
use crate::{digest, excerpt};

/// A line with several checks has a run for each. Its trace holds the line, and says where its whole output is kept.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// The check as one would type it, without the rest of its line. A failure that cannot be laid on one of
    /// several checks is one run of their whole line.
    pub command: String,
    pub parsed: KeptLine,
    /// The folder in which `parsed` starts, before any `cd` of its own.
    pub start: PathBuf,
    /// The top of its working tree. It is empty until the run is stored.
    pub workspace: String,
    pub head: Head,
    /// The index of its step in the line of its trace.
    pub step: usize,
    /// It has no trees until it is stored.
    #[serde(skip_serializing_if = "Tried::is_empty")]
    pub tried: Tried,
    /// It has none until it is stored.
    pub trace: Option<Id>,
    /// Its own status and its whole output were seen. Otherwise its verdict is inferred from what its line has left.
    pub is_observed: bool,
    /// Its own status if it was observed, and otherwise the exit code of its line.
    pub exit: Option<i32>,
    pub reading: Reading,
    /// No later run of the same check has passed or failed. The index has this mark, so a briefing reads one
    /// run for each check, however often the checks have run.
    pub is_latest: bool,
    /// A receipt does not count it while it is stale.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_dismissed: bool,
}

impl Texts for Run {
    fn texts(&mut self, visit: Visit) {
        #[rustfmt::skip]
        let Self {
            command, parsed, reading, start, head, tried,
            workspace: _, step: _, trace: _, is_observed: _, exit: _, is_latest: _, is_dismissed: _,
        } = self;
        parsed.texts_with(command, visit);
        reading.texts(visit);
        tried.texts(visit);
        start.names(visit);
        head.names(visit);
    }
}

impl Body for Run {
    const KIND: Kind = Kind::Run;

    fn key(&self) -> Option<String> {
        self.is_decided().then(|| self.check_key())
    }

    fn is_open(&self) -> bool {
        self.is_latest
    }
}

impl Run {
    pub fn line(&self) -> Cow<'_, Line> {
        self.parsed.of(&self.command)
    }

    pub fn subjects(&self) -> Vec<Subject> {
        self.line().subjects(&self.start)
    }

    /// Gives the folder that the check has run in.
    pub fn folder(&self) -> PathBuf {
        self.line().folder(&self.start)
    }

    /// Gives the check, cut to a length that fits a remark.
    pub fn name(&self) -> String {
        excerpt::line(self.line().text_of_checks().as_ref().unwrap_or(&self.command), 100)
    }

    pub fn verdict(&self) -> Verdict {
        self.reading.outcome
    }

    /// Says whether it has passed or failed on the working tree.
    pub fn is_decided(&self) -> bool {
        self.verdict() != Verdict::Unknown && !self.reading.is_aside
    }

    /// Gives the key that all runs of the same check share.
    fn check_key(&self) -> String {
        digest::of(self.subjects().iter().map(Subject::key))
    }

    /// Stores the run as one of `trace`. Traces may arrive in any order.
    pub(in crate::memory) fn store(mut self, db: &Db, trace: &Record<Trace>) -> Result<Record<Self>> {
        self.trace = Some(trace.id);
        if let Some(key) = self.key() {
            let last: Option<Record<Self>> = db.newest(Select::Key(trace.project, &key))?;
            self.is_latest = last.as_ref().is_none_or(|last| last.seq <= trace.seq);
            if let Some(mut last) = last.filter(|last| self.is_latest && last.body.is_latest) {
                last.body.is_latest = false;
                db.update(&mut last)?;
            }
        }
        db.insert(digest::ordered_uuid(), trace.place(), self)
    }

    /// Gives the stored runs of a trace, in the order of its line.
    pub fn of_trace(db: &Db, trace: &Record<Trace>) -> Result<Vec<Record<Self>>> {
        let beside = Select::Range(trace.project, trace.seq, trace.seq);
        let mut runs =
            db.select_where(beside, usize::MAX, |run: &Record<Self>| run.body.trace == Some(trace.id))?;
        runs.reverse();
        Ok(runs)
    }

    /// Gives the latest run of this one's check that has passed or failed, and that is `wanted`.
    pub fn last_of_check(
        &self,
        db: &Db,
        project: ProjectId,
        wanted: impl Fn(&Record<Self>) -> bool,
    ) -> Result<Option<Record<Self>>> {
        Ok(db.select_where(Select::Key(project, &self.check_key()), 1, wanted)?.pop())
    }
}
