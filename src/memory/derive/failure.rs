//! A command that has failed, kept until a pass shows that its errors are gone.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::memory::model::{Execution, Trace};
use crate::project::{Head, TreeState};
use crate::shell_line::KeptLine;
use crate::shell_line::{CheckKind, Line, Subject};
use crate::store::{Body, Db, Id, Kind, ProjectId, Record, Select};
use crate::texts::{Texts, Visit};
use crate::verdict::{self, Diagnostic, Reading};
use crate::{digest, excerpt};

/// How many failures are kept for the runs that may cover each other.
const PER_FAMILY: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub command: String,
    #[serde(default, skip_serializing_if = "KeptLine::is_empty")]
    parsed: KeptLine,
    pub workspace: String,
    /// Where it ran, if that is not the top of the workspace.
    #[serde(default)]
    pub directory: Option<String>,
    /// Where its line began, before any `cd` of its own.
    #[serde(default)]
    start: PathBuf,
    /// The shell's, which may be 0.
    pub exit: Option<i32>,
    pub error: Vec<String>,
    /// Those that no narrower pass has cleared.
    #[serde(default)]
    pub(super) diagnostics: Vec<Diagnostic>,
    pub trace: Id,
    #[serde(default)]
    pub head: Head,
    #[serde(default)]
    pub(super) tests_run: Option<u32>,
    /// A later run has failed in another way, so this is kept only for its fix.
    #[serde(default)]
    pub is_overtaken: bool,
    pub(super) tree: Option<TreeState>,
}

impl Texts for Failure {
    fn texts(&mut self, visit: Visit) {
        #[rustfmt::skip]
        let Self {
            command, parsed, error, diagnostics, directory, start, head, tree,
            workspace: _, exit: _, trace: _, tests_run: _, is_overtaken: _,
        } = self;
        parsed.texts_with(command, visit);
        error.texts(visit);
        diagnostics.texts(visit);
        for field in [directory as &mut dyn Texts, start, head, tree] {
            field.names(visit);
        }
    }
}

impl Body for Failure {
    const KIND: Kind = Kind::Failure;

    fn key(&self) -> Option<String> {
        self.subjects().first().map(Subject::family)
    }
}

impl Failure {
    pub(in crate::memory) fn of(trace: Id, run: &Execution, reading: &Reading, workspace: &str) -> Self {
        let start = run.start(Path::new(workspace));
        let folder = run.line().folder(&start).to_string_lossy().into_owned();
        Self {
            command: run.command.clone(),
            parsed: run.parsed.clone(),
            workspace: workspace.into(),
            directory: Some(folder).filter(|folder| folder != workspace),
            start,
            exit: run.exit,
            error: reading.gist.clone(),
            diagnostics: reading.diagnostics.clone(),
            trace,
            head: run.head(),
            tests_run: reading.tests_run,
            is_overtaken: false,
            tree: None,
        }
    }

    pub fn line(&self) -> Cow<'_, Line> {
        self.parsed.of(&self.command)
    }

    pub(super) fn tried(&self) -> Vec<Subject> {
        self.line().subjects(&self.start)
    }

    /// What may have failed: the tests, if it names one, and otherwise all that it tried.
    pub fn subjects(&self) -> Vec<Subject> {
        let mut subjects = self.tried();
        subjects.iter_mut().for_each(|subject| subject.drop_refused_flags(&self.error));
        let is_test = |subject: &Subject| subject.kind == Some(CheckKind::Test);
        if self.diagnostics.iter().any(|found| found.kind == verdict::Kind::Test)
            && subjects.iter().any(is_test)
        {
            subjects.retain(is_test);
        }
        subjects
    }

    /// Whether a pass of `others` would show that this is over.
    pub fn is_covered_by(&self, others: &[Subject]) -> bool {
        self.subjects().iter().all(|failed| others.iter().any(|other| other.covers(failed)))
    }

    /// Takes out the errors that a narrower pass has cleared.
    pub(super) fn take_cleared(&mut self, passed: &[Subject]) -> Vec<Diagnostic> {
        if self.diagnostics.is_empty() {
            return Vec::new();
        }
        let [failed] = &self.subjects()[..] else { return Vec::new() };
        let is_cleared = |error: &mut Diagnostic| {
            passed.iter().any(|pass| pass.covers_error(failed, error.test.as_deref(), error.file.as_deref()))
        };
        let cleared: Vec<Diagnostic> = self.diagnostics.extract_if(.., is_cleared).collect();
        if !cleared.is_empty() {
            self.error = described(&self.diagnostics);
        }
        cleared
    }

    /// Those that a run of `subjects` may bear on, the latest first.
    pub fn near(db: &Db, project: ProjectId, subjects: &[Subject]) -> Result<Vec<Record<Self>>> {
        let mut all: Vec<Record<Self>> = Vec::new();
        for subject in subjects {
            all.extend(db.select(Select::Key(project, &subject.family()), 2 * PER_FAMILY)?);
        }
        all.sort_by_key(|failure| std::cmp::Reverse(failure.position()));
        all.dedup_by_key(|failure| failure.id);
        Ok(all)
    }

    /// Stores it in the place of the earlier ones that it repeats.
    pub(super) fn store(self, db: &Db, trace: &Record<Trace>) -> Result<Record<Self>> {
        self.overtake(db, trace)?;
        db.insert(digest::ordered_uuid(), trace.place(), self)
    }

    /// Deletes the earlier ones that it repeats, and marks those that it has tried again.
    pub(super) fn overtake(&self, db: &Db, trace: &Record<Trace>) -> Result<()> {
        let (subjects, own) = (self.subjects(), signatures(&self.diagnostics));
        let earlier = Self::near(db, trace.project, &subjects)?
            .into_iter()
            .filter(|old| (old.seq, old.body.trace) < (trace.seq, trace.id));
        for (newer, mut old) in earlier.enumerate() {
            let is_rerun = old.body.is_covered_by(&subjects) && !old.body.head.is_apart_from(&self.head);
            let repeats =
                || signatures(&old.body.diagnostics).iter().all(|signature| own.contains(signature));
            if (is_rerun && repeats()) || newer + 1 >= PER_FAMILY {
                db.delete(old.id)?;
            } else if is_rerun && !old.body.is_overtaken {
                old.body.is_overtaken = true;
                db.update(&mut old)?;
            }
        }
        Ok(())
    }
}

/// The hashes by which the first of these errors are known another time.
pub fn signatures(diagnostics: &[Diagnostic]) -> Vec<String> {
    diagnostics.iter().filter_map(signature).take(20).collect()
}

pub(super) fn signature(diagnostic: &Diagnostic) -> Option<String> {
    Some(digest::of([diagnostic.signature()?])[..16].into())
}

pub(super) fn described(diagnostics: &[Diagnostic]) -> Vec<String> {
    diagnostics.iter().take(3).map(|diagnostic| excerpt::line(&diagnostic.to_string(), 160)).collect()
}
