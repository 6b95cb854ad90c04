//! What preceded the pass when an error was last seen, and how an agent is told.

use anyhow::Result;

use super::failure::signature;
use super::fixes::known;
use crate::memory::Memory;
use crate::memory::model::{Finding, Observation, Trace};
use crate::store::{Db, Id, ProjectId, Record, Seq};
use crate::verdict::Diagnostic;
use crate::{clock, excerpt};

const DIFF_BYTES: usize = 750;

pub struct Hint {
    pub fix: Record<Observation>,
    /// What the error's latest pass has left, which changes with each pass.
    pub last_pass: Id,
    /// Which error, if the command has several.
    error: Option<String>,
}

impl Memory {
    /// For the errors of a stored command.
    pub fn earlier_fix(&self, id: Id) -> Result<Option<Hint>> {
        self.store.read(|db| {
            let trace: Record<Trace> = db.require(id)?;
            let Some((_, reading)) = trace.body.local_reading() else { return Ok(None) };
            best(db, trace.project, &reading.diagnostics, trace.seq)
        })
    }

    /// For errors that have just been seen.
    pub fn fix_for(&self, project: ProjectId, errors: &[Diagnostic]) -> Result<Option<Hint>> {
        self.store.read(|db| best(db, project, errors, Seq::MAX))
    }
}

/// A fix counts for more than a pass that nothing explains.
fn best(db: &Db, project: ProjectId, errors: &[Diagnostic], until: Seq) -> Result<Option<Hint>> {
    let mut hints = Vec::new();
    for error in errors.iter().take(20) {
        let Some(signature) = signature(error) else { continue };
        let passes = known(db, project, &signature)?;
        let Some(last_pass) = passes.first().map(|pass| pass.id) else { continue };
        let name = (errors.len() > 1).then(|| excerpt::line(error.label(), 60));
        for fix in passes.into_iter().filter(|fix| fix.seq <= until) {
            // A script's last words may be its reason. Those of a check are mostly times and counts.
            if !(error.is_only_last_words() && is_of_check(db, &fix.body)?) {
                hints.push(Hint { fix, last_pass, error: name.clone() });
            }
        }
    }
    Ok(hints.into_iter().min_by_key(|hint| hint.fix.body.finding != Finding::Fix))
}

fn is_of_check(db: &Db, fix: &Observation) -> Result<bool> {
    let failed = fix.traces.first().map(|id| db.get::<Trace>(id.number)).transpose()?.flatten();
    Ok(failed.is_some_and(|trace| trace.body.local_run().is_some_and(|run| run.line().has_check())))
}

impl Hint {
    /// The first can stand alone.
    pub fn lines(&self) -> Vec<String> {
        let Record { id, at, body: fix, .. } = &self.fix;
        let which = self.error.as_ref().map(|error| format!(", for {error}")).unwrap_or_default();
        let whose = fix.teammate.as_ref().map(|name| format!(", shared by {name}")).unwrap_or_default();
        let mut lines = vec![format!(
            "this error was seen before ({id}, {}{whose}{which}): {}",
            clock::age(*at),
            fix.title
        )];
        for (verb, what) in [("ran", fix.commands.join("; ")), ("changed", fix.files_modified.join(", "))] {
            if !what.is_empty() {
                lines.push(format!("before it passed, someone {verb}: {}", excerpt::line(&what, 240)));
            }
        }

        let mut room = DIFF_BYTES;
        lines.extend(fix.diff.iter().map_while(|line| {
            room = room.checked_sub(line.len() + 10)?;
            Some(format!("diff: {line}"))
        }));
        lines
    }
}
