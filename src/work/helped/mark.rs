//! Marks a hint as wrong, so that it is not given again, and takes such a mark back.

use std::fmt;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::faults::OrLog;
use crate::memory::model::{Help, HelpKind, Observation};
use crate::memory::{BUSY_TIMEOUT, Failure};
use crate::project::Project;
use crate::store::{Db, Id, Kind, Record, Select};
use crate::work::Work;

/// This result says what a mark has done.
#[derive(Serialize)]
pub struct Marked {
    id: Id,
    is_wrong: bool,
    /// This sentence says what follows from it.
    effect: String,
}

impl Work<'_> {
    /// Gives the entry that was marked wrong, if `help` would only repeat it. A database that fails has no marks.
    pub fn marked_wrong(&self, checkout: &Project, help: &Help) -> Option<Id> {
        let find = || {
            let project = self.memory.project_of(checkout)?;
            self.memory.store.read(|db| Help::marked(db, project, help.kind, &help.errors))
        };
        find().or_log("looking for hints that are marked wrong")?
    }

    /// Sets or clears the mark of an entry in the list of help, or of a fix. A mark never leaves this machine.
    pub fn mark(&self, id: Id, is_wrong: bool) -> Result<Marked> {
        self.store_help(Instant::now() + BUSY_TIMEOUT)?;
        let help = (id.kind == Kind::Help).then(|| self.memory.require::<Help>(id)).transpose()?;
        let mut effect = self.memory.store.write(|db| {
            let Some(help) = &help else { return mark_fix(db, id, is_wrong) };
            match help.body.fix {
                Some(fix) if db.exists(fix)? => mark_fix(db, fix, is_wrong),
                _ => mark_entries(db, help, is_wrong),
            }
        })?;
        let help = help.map(|help| help.body).unwrap_or_default();
        if is_wrong && help.is_kept_result() {
            help.evidence.iter().try_for_each(|trace| self.forget_baselines(*trace))?;
            effect += " The next baseline runs the check again.";
        }
        Ok(Marked { id, is_wrong, effect })
    }
}

fn mark_fix(db: &Db, id: Id, is_wrong: bool) -> Result<String> {
    let fix: Record<Observation> = db.require(id)?;
    ensure!(fix.body.finding.follows_failure(), "{id} is no fix, so it is never given as a hint");
    let changed = Observation::mark(db, &fix, is_wrong)?;
    if !is_wrong {
        return Ok("This fix can be given again.".into());
    }
    let mut effect = String::from("This fix is not given again on this machine.");
    for id in changed {
        if db.share_of(id)?.is_some_and(|share| share.is_own) {
            effect +=
                &format!(" You have shared it, and `termkeep memory unshare {id}` takes it from teammates.");
        }
    }
    Ok(effect)
}

/// Marks an entry together with the others that have told the same.
fn mark_entries(db: &Db, help: &Record<Help>, is_wrong: bool) -> Result<String> {
    let Help { kind, errors, .. } = &help.body;
    let is_same = |other: &Record<Help>| {
        other.id == help.id
            || (other.body.kind == *kind && !errors.is_empty() && other.body.errors == *errors)
    };
    for mut same in db.select_where(Select::All(help.project), usize::MAX, is_same)? {
        same.body.is_wrong = is_wrong;
        db.update(&mut same)?;
    }
    if *kind == HelpKind::HiddenFailure {
        Failure::follow_all_marks(db, help.project)?;
    }
    let effect = match (kind, is_wrong) {
        (HelpKind::HiddenFailure, true) => {
            "These errors are not told again when an exit code hides them, no reply is sent back for them, and briefings leave them out. Receipts still count the check as failing."
        }
        (HelpKind::HiddenFailure, false) => "These errors are told again.",
        (HelpKind::ClaimSentBack, true) => "This sentence is not sent back again for these errors.",
        (HelpKind::ClaimSentBack, false) => "This sentence can be sent back again.",
        (_, true) => "This does not count as help.",
        (_, false) => "This counts as help again.",
    };
    Ok(effect.into())
}

impl fmt::Display for Marked {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { id, is_wrong, effect } = self;
        write!(f, "id={id} wrong={is_wrong}\n{effect}")?;
        if *is_wrong { write!(f, " The feedback `helpful` takes the mark back.") } else { Ok(()) }
    }
}
