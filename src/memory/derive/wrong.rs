//! Keeps a fix or a failure that was marked wrong from being told again, also when it is derived once more.

use std::collections::BTreeSet;

use anyhow::Result;

use super::failure::Failure;
use crate::memory::model::{Help, HelpKind, Observation, Run, Trace};
use crate::store::{Db, Id, ProjectId, Record, Select, label};
use crate::verdict::{Diagnostic, Kind, Verdict};
use crate::{digest, excerpt};

impl Observation {
    /// Says whether both give the same remedy for an error. The changed lines may have moved in their files.
    fn is_same_hint(&self, other: &Self) -> bool {
        fn set(items: &[String]) -> BTreeSet<&str> {
            items.iter().map(String::as_str).collect()
        }
        fn changes(diff: &[String]) -> BTreeSet<&str> {
            let sign = |line: &str| [" + ", " - "].into_iter().filter_map(|sign| line.find(sign)).min();
            diff.iter().filter_map(|line| Some(&line[sign(line)?..])).collect()
        }
        self.errors.iter().any(|error| other.errors.contains(error))
            && set(&self.commands) == set(&other.commands)
            && set(&self.files_modified) == set(&other.files_modified)
            && (self.diff.is_empty() || other.diff.is_empty() || changes(&self.diff) == changes(&other.diff))
    }

    /// Gives a fix that is about to be stored the mark of an earlier one with the same remedy, or else none.
    pub fn with_mark(self, db: &Db, project: ProjectId) -> Result<Self> {
        let is_same = |wrong: &Record<Self>| wrong.body.is_same_hint(&self);
        let same = db.select_where(Select::Key(project, Self::WRONG), 1, is_same)?.pop();
        Ok(Self { marked_wrong: same.and_then(|same| same.body.marked_wrong), ..self })
    }

    /// Marks a fix and all with the same remedy as wrong, or takes their mark back. It gives the ids of those that
    /// it has changed.
    pub fn mark(db: &Db, fix: &Record<Self>, is_wrong: bool) -> Result<Vec<Id>> {
        let mut same: Vec<Record<Self>> = Vec::new();
        match (is_wrong, fix.body.marked_wrong) {
            (true, None) => {
                for error in &fix.body.errors {
                    same.extend(db.labelled(fix.project, &label("error", error), usize::MAX)?);
                }
                same.retain(|other| other.body.is_same_hint(&fix.body));
                same.push(fix.clone());
                same.sort_by_key(|other| other.id);
                same.dedup_by_key(|other| other.id);
            }
            (false, mark @ Some(_)) => {
                let has_mark = |other: &Record<Self>| other.body.marked_wrong == mark;
                same = db.select_where(Select::Key(fix.project, Self::WRONG), usize::MAX, has_mark)?;
            }
            (true, Some(_)) | (false, None) => {}
        }
        for other in &mut same {
            other.body.marked_wrong = is_wrong.then_some(fix.id);
            db.update(other)?;
        }
        Ok(same.into_iter().map(|other| other.id).collect())
    }
}

/// Gives a hash for each error of a check. One that could be any program's counts only together with the check.
fn error_hashes(check: &str, errors: &[Diagnostic]) -> Vec<String> {
    let check = excerpt::line(check, 100);
    let text = |error: &Diagnostic| match error.signature() {
        Some(signature) if error.kind != Kind::Message => signature,
        _ => format!("{check} {}", error.identity()),
    };
    let texts = errors
        .iter()
        .map(|error| text(error) + &error.particulars())
        .chain(errors.is_empty().then(|| check.clone()));
    texts.map(|text| digest::of([text])[..16].into()).collect()
}

impl Run {
    /// Gives the hashes by which the errors of the failed `runs` are known another time.
    pub fn error_hashes<'a>(runs: impl IntoIterator<Item = &'a Self>) -> BTreeSet<String> {
        let failed = runs.into_iter().filter(|run| run.verdict() == Verdict::Failed);
        failed.flat_map(|run| error_hashes(&run.name(), &run.reading.diagnostics)).collect()
    }
}

impl Failure {
    /// Dismisses the failure if its line has hidden it and a hint of the same errors is marked wrong, and brings it
    /// back once that does not hold. One that a person has dismissed stays so.
    pub(super) fn follow_marks(&mut self, db: &Db, trace: &Record<Trace>) -> Result<()> {
        if self.is_dismissed && !self.is_wrong {
            return Ok(());
        }
        let is_hidden = trace.body.run.as_ref().is_some_and(|run| run.ending().exit.unwrap_or(0) == 0);
        let errors = error_hashes(&self.name(), &self.diagnostics).into_iter().collect();
        self.is_wrong =
            is_hidden && Help::marked(db, trace.project, HelpKind::HiddenFailure, &errors)?.is_some();
        self.is_dismissed = self.is_wrong;
        Ok(())
    }

    /// Holds all of a project's failures against its marks, after those have changed.
    pub fn follow_all_marks(db: &Db, project: ProjectId) -> Result<()> {
        for mut failure in db.select::<Self>(Select::All(project), usize::MAX)? {
            let Some(trace) = db.get(failure.body.trace.number)? else { continue };
            let was_wrong = failure.body.is_wrong;
            failure.body.follow_marks(db, &trace)?;
            if failure.body.is_wrong != was_wrong {
                db.update(&mut failure)?;
            }
        }
        Ok(())
    }
}
