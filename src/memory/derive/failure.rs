//! The errors of a run that has failed, or of a command that is no check, kept until a pass shows that its errors are gone.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::memory::model::{Run, Trace};
use crate::project::Head;
use crate::shell_line::{CheckKind, KeptLine, Line, Subject};
use crate::store::{Body, Db, Id, Kind, ProjectId, Record, Select};
use crate::texts::{Texts, Visit};
use crate::tree::ObjectId;
use crate::verdict::{self, Diagnostic, Reading};
use crate::{digest, excerpt};

/// How many failures are kept for the runs that may cover each other.
const PER_FAMILY: usize = 8;
/// A pass is also held against this many of the latest failures of other checks.
const OTHER_CHECKS: usize = 24;
/// A longer file is not searched for a test.
const TEST_FILE_BYTES: u64 = 1 << 20;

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
    /// This is the exit of its run, which may be 0.
    pub exit: Option<i32>,
    pub error: Vec<String>,
    /// Those that no narrower pass has cleared.
    #[serde(default)]
    pub diagnostics: Vec<Diagnostic>,
    pub trace: Id,
    #[serde(default)]
    pub head: Head,
    #[serde(default)]
    pub(super) tests_run: Option<u32>,
    /// A later run has failed in another way, so this is kept only for its fix.
    #[serde(default)]
    pub is_overtaken: bool,
    /// A person has taken it out of the briefing.
    #[serde(default)]
    pub is_dismissed: bool,
    /// The run is dismissed because a hint of its errors is marked wrong.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_wrong: bool,
    /// It has left this working tree, if that is known.
    #[serde(default)]
    pub left: Option<ObjectId>,
}

impl Texts for Failure {
    fn texts(&mut self, visit: Visit) {
        #[rustfmt::skip]
        let Self {
            command, parsed, error, diagnostics, directory, start, head,
            workspace: _, left: _, exit: _, trace: _, tests_run: _, is_overtaken: _, is_dismissed: _, is_wrong: _,
        } = self;
        parsed.texts_with(command, visit);
        error.texts(visit);
        diagnostics.texts(visit);
        for field in [directory as &mut dyn Texts, start, head] {
            field.names(visit);
        }
    }
}

impl Body for Failure {
    const KIND: Kind = Kind::Failure;

    fn key(&self) -> Option<String> {
        self.subjects().first().map(Subject::family)
    }

    fn is_open(&self) -> bool {
        !self.is_overtaken && self.line().checks().next().is_some()
    }
}

impl Failure {
    pub(in crate::memory) fn of(trace: Id, run: &Run) -> Self {
        let folder = run.folder().to_string_lossy().into_owned();
        Self {
            command: run.command.clone(),
            parsed: run.parsed.clone(),
            workspace: run.workspace.clone(),
            directory: Some(folder).filter(|folder| *folder != run.workspace),
            start: run.start.clone(),
            exit: run.exit,
            error: run.reading.gist.clone(),
            diagnostics: run.reading.diagnostics.clone(),
            trace,
            head: run.head.clone(),
            tests_run: run.reading.tests_run,
            is_overtaken: false,
            is_dismissed: false,
            is_wrong: false,
            left: run.tried.left().cloned(),
        }
    }

    /// Gives those that a trace has left and that no pass has ended.
    pub fn of_trace(db: &Db, trace: &Record<Trace>) -> Result<Vec<Record<Self>>> {
        let beside = Select::Range(trace.project, trace.seq, trace.seq);
        db.select_where(beside, usize::MAX, |failure: &Record<Self>| failure.body.trace == trace.id)
    }

    /// Gives its checks without the rest of their line, or else its whole command.
    pub fn name(&self) -> String {
        self.line().text_of_checks().unwrap_or_else(|| self.command.clone())
    }

    /// Says whether it is still the last word on its command.
    pub fn is_current(&self) -> bool {
        !self.is_overtaken && !self.is_dismissed
    }

    /// Says whether it still holds a receipt back. A mark on its hint only keeps it from being told.
    pub fn is_standing(&self) -> bool {
        !self.is_overtaken && (!self.is_dismissed || self.is_wrong)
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
        self.subjects().iter().all(|failed| failed.is_covered_by(others))
    }

    /// Says whether a pass has counted so few tests that something unseen, such as an exported filter, has probably left
    /// out the failing ones. Skips explain a lower count, and so do failing tests that have been deleted.
    pub fn is_missed_by(&self, pass: &Reading) -> bool {
        let (Some(then), Some(run), Some(skipped)) = (self.tests_run, pass.tests_run, pass.tests_skipped)
        else {
            return false;
        };
        let now = run.saturating_add(skipped);
        let tests = || self.diagnostics.iter().filter(|error| error.test.is_some());
        now.saturating_mul(2) < then
            && (then - now) as usize > tests().count()
            && tests().any(|test| !self.is_deleted(test))
    }

    /// Says whether the file of a failing test is gone from its folder, or has lost the test's name.
    fn is_deleted(&self, error: &Diagnostic) -> bool {
        let (Some(file), Some(test)) = (&error.file, &error.test) else { return false };
        let path = Path::new(self.directory.as_ref().unwrap_or(&self.workspace)).join(file);
        let name = test.split('[').next().and_then(|test| test.rsplit([':', '.', '#', '>']).next());
        match fs::metadata(&path) {
            Ok(meta) if meta.is_file() && meta.len() <= TEST_FILE_BYTES => {
                fs::read_to_string(&path).is_ok_and(|text| !text.contains(name.unwrap_or(test).trim()))
            }
            Ok(_) => false,
            // A bare name may be that of a file in any package.
            Err(_) => file.contains('/') && path.parent().is_some_and(Path::is_dir),
        }
    }

    /// Takes out the errors that a narrower run has `tried` again, apart from those that it `still` has.
    pub(super) fn take_cleared(&mut self, tried: &[Subject], still: &[Diagnostic]) -> Vec<Diagnostic> {
        if self.diagnostics.is_empty() {
            return Vec::new();
        }
        let [failed] = &self.subjects()[..] else { return Vec::new() };
        let is_cleared = |error: &mut Diagnostic| {
            let is_tried = |check: &Subject| {
                tried.iter().any(|run| run.covers_error(check, error.test.as_deref(), error.file.as_deref()))
            };
            let code = error.message.strip_prefix("TS").filter(|rest| rest.starts_with(char::is_numeric));
            let line = self.error.iter().find(|line| {
                error.file.as_ref().is_some_and(|file| line.contains(file)) && line.contains(&error.message)
            });
            let source = line.and_then(|line| line.split(' ').next());
            let owners = code.map(|_| failed.type_checks(source)).unwrap_or_default();
            (is_tried(failed) || !owners.is_empty() && owners.into_iter().all(is_tried))
                && still.iter().all(|other| other.label() != error.label())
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
        if subjects.iter().any(|subject| subject.kind.is_some()) {
            all.extend(db.select(Select::Open(project), OTHER_CHECKS)?);
        }
        all.sort_by_key(|failure| std::cmp::Reverse(failure.position()));
        all.dedup_by_key(|failure| failure.id);
        Ok(all)
    }

    /// Stores the failure of a run in the place of the earlier ones that it repeats.
    pub(super) fn store(db: &Db, trace: &Record<Trace>, run: &Run) -> Result<Record<Self>> {
        let mut failure = Self::overtake(db, trace, run)?;
        failure.follow_marks(db, trace)?;
        db.insert(digest::ordered_uuid(), trace.place(), failure)
    }

    /// Gives the failure of a run. Of the earlier ones it deletes those that it repeats, marks those that it has tried
    /// again, and takes from the others the tests that it has run with success.
    pub(super) fn overtake(db: &Db, trace: &Record<Trace>, run: &Run) -> Result<Self> {
        let failure = Self::of(trace.id, run);
        let (subjects, own) = (failure.subjects(), signatures(&failure.diagnostics));
        let are_tests = |errors: &[Diagnostic]| {
            !errors.is_empty() && errors.iter().all(|error| error.kind == verdict::Kind::Test)
        };
        let names_all_tests = run.reading.is_complete && are_tests(&failure.diagnostics);
        let (family, mut related) = (failure.key(), 0);

        for mut old in Self::near(db, trace.project, &subjects)? {
            if (old.seq, old.body.trace) >= (trace.seq, trace.id) {
                continue;
            }
            let is_related = old.body.key() == family;
            related += usize::from(is_related);
            let is_beside = !old.body.head.is_apart_from(&failure.head);
            // A task that has failed may have stopped before it came to another tool.
            let is_rerun = is_beside
                && (is_related || names_all_tests && are_tests(&old.body.diagnostics))
                && old.body.is_covered_by(&subjects);
            let repeats =
                || signatures(&old.body.diagnostics).iter().all(|signature| own.contains(signature));

            if (is_rerun && repeats()) || (is_related && related >= PER_FAMILY) {
                db.delete(old.id)?;
            } else if is_rerun && !old.body.is_overtaken {
                old.body.is_overtaken = true;
                db.update(&mut old)?;
            } else if !is_rerun
                && is_beside
                && names_all_tests
                && are_tests(&old.body.diagnostics)
                && !old.body.take_cleared(&subjects, &failure.diagnostics).is_empty()
            {
                old.body.is_overtaken |= old.body.diagnostics.is_empty();
                db.update(&mut old)?;
            }
        }
        Ok(failure)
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
