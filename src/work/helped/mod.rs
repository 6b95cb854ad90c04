//! Notes each time that termkeep has helped, and lists those of a period. `mark` handles the hints that are wrong.

mod mark;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;
use std::{fmt, fs};

use anyhow::Result;
pub use mark::Marked;
use serde::{Deserialize, Serialize};

use super::Work;
use super::undo::{Captured, Cause, Undo};
use crate::faults::OrLog;
use crate::memory::model::{Help, HelpKind, Observation, Run, Trace};
use crate::memory::{BUSY_TIMEOUT, Hint};
use crate::period::{self, Period};
use crate::project::Project;
use crate::store::{Body, Db, Id, Record, Select, Timing};
use crate::verdict::{Reading, Verdict};
use crate::{clock, digest, excerpt, files};

const TEXT_BYTES: usize = 300;
/// The entry of a baseline that was not run again starts with these words.
const KEPT_RESULT: &str = "used the kept result of";

/// A record that waits for the database.
#[derive(Serialize, Deserialize)]
struct Noted {
    at: i64,
    /// The trace of this capture is evidence too, once it is stored.
    captured: Option<Captured>,
    help: Help,
}

/// The times that termkeep has helped in a project during a period, the oldest first.
#[derive(Serialize)]
pub struct Helped {
    pub helped: Vec<HelpEntry>,
    /// This counts the entries of each kind that are not marked wrong.
    pub totals: BTreeMap<HelpKind, usize>,
    /// This counts those that are.
    pub wrong: usize,
    #[serde(skip)]
    period: Period,
}

/// An entry lists one time that termkeep helped.
#[derive(Serialize)]
pub struct HelpEntry {
    id: Id,
    at: i64,
    #[serde(flatten)]
    pub help: Help,
    /// A returned fix has named these commands and files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commands: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<String>,
}

impl Help {
    pub fn hidden_failure(command: &str, reading: &Reading, runs: &[Run]) -> Self {
        let cause = reading.gist.first().map(|cause| format!(": {cause}")).unwrap_or_default();
        let text = format!("`{}` had failed{cause}", excerpt::line(command, 100));
        Self { kind: HelpKind::HiddenFailure, text, errors: Run::error_hashes(runs), ..Self::default() }
    }

    pub fn fix_returned(hint: &Hint) -> Self {
        let (text, fix) = (hint.fix.body.title.clone(), Some(hint.fix.id));
        Self { kind: HelpKind::FixReturned, text, fix, ..Self::default() }
    }

    pub fn rerun_spared(text: String, trace: Id) -> Self {
        Self { kind: HelpKind::RerunSpared, text, evidence: vec![trace], ..Self::default() }
    }

    /// Gives the help of using what is kept of a `check` on its base.
    pub(super) fn kept_result(check: &str, trace: Id) -> Self {
        Self::rerun_spared(format!("{KEPT_RESULT} {check}"), trace)
    }

    fn is_kept_result(&self) -> bool {
        self.kind == HelpKind::RerunSpared && self.text.starts_with(KEPT_RESULT)
    }

    fn of_undo(undo: Undo) -> Self {
        let files = excerpt::line(&undo.files.join(", "), TEXT_BYTES);
        let text = format!("put back {}: {files}", excerpt::count(undo.files.len(), "file"));
        let (agent, workspace, evidence) = (undo.agent, undo.root, Vec::from_iter(undo.undid));
        Self { kind: HelpKind::Undo, agent, workspace, text, evidence, ..Self::default() }
    }
}

/// Gives what a help has in common with its repeats, which count once: the pages of one output that is read, and the
/// same errors of one check on one tree.
fn identity(db: &Db, help: &Help) -> Result<Option<String>> {
    match (help.kind, help.evidence.first()) {
        (HelpKind::RerunSpared, Some(trace)) => Ok(Some(digest::of([&trace.to_string(), &help.text]))),
        (HelpKind::HiddenFailure, Some(trace)) => {
            let Some(trace) = db.get::<Trace>(trace.number)? else { return Ok(None) };
            let runs = Run::of_trace(db, &trace)?;
            let failed = runs.iter().map(|run| &run.body).filter(|run| run.verdict() == Verdict::Failed);
            let place = |run: &Run| Some(format!("{} {:?} {}", run.tried.tree()?, run.folder(), run.name()));
            let places = failed.map(place).collect::<Option<Vec<_>>>().filter(|places| !places.is_empty());
            Ok(places.map(|places| digest::of(places.iter().chain(&help.errors))))
        }
        _ => Ok(None),
    }
}

impl Work<'_> {
    /// Notes what `agent` has been told in a working tree. That needs no database, and is never worth an error.
    pub fn note_help(&self, agent: &str, checkout: &Project, help: Help, captured: Option<Captured>) {
        let (caller, at) = (&self.memory.caller, clock::now_ms());
        let mut help = Help { agent: agent.into(), workspace: checkout.root.clone(), ..help };
        help.redact(&caller.redactor);
        for text in [&mut help.text].into_iter().chain(&mut help.claim) {
            *text = excerpt::line(text, TEXT_BYTES);
        }
        let (dir, noted) = (caller.home.helped(), Noted { at, captured, help });
        let path = dir.join(format!("{at}-{}.json", digest::random(8)));
        files::create_private_dir(&dir)
            .and_then(|()| files::replace(&path, files::PRIVATE, &serde_json::to_vec(&noted)?))
            .or_log("noting what an agent was told");
    }

    /// Stores what was noted, for as long as there is time.
    pub(super) fn store_help(&self, until: Instant) -> Result<()> {
        let notes = files::entries(self.memory.caller.home.helped());
        let mut notes: Vec<PathBuf> = notes.filter(|note| !files::is_hidden(note)).collect();
        notes.sort();
        for note in notes.iter().take_while(|_| Instant::now() < until) {
            let noted = fs::read(note).ok().and_then(|json| serde_json::from_slice(&json).ok());
            if let Some(Noted { at, captured, mut help }) = noted {
                let project = self.memory.project_of(&Project::of(&help.workspace))?;
                if let Some((session, identity)) = captured {
                    match self.memory.captured(project, &session, &identity)? {
                        Some(trace) => help.evidence.push(trace.id),
                        None if self.memory.waiting().is_empty() => {}
                        None => continue,
                    }
                }
                self.memory.store.write_by(until, |db| {
                    let global_id = identity(db, &help)?.unwrap_or_else(|| {
                        digest::of([&*note.file_name().unwrap_or_default().to_string_lossy()])
                    });
                    if db.by_global_id(project, &global_id)?.is_none() {
                        db.insert(global_id, db.place(project, at, Timing::Delayed)?, help.clone())?;
                    }
                    Ok(())
                })?;
            }
            let _ = fs::remove_file(note);
        }
        Ok(())
    }

    pub fn helped(&self, period: Period) -> Result<Helped> {
        self.store_undos()?;
        self.store_help(Instant::now() + BUSY_TIMEOUT)?;
        let during = Select::during(self.memory.project()?, period);
        let is_undo = |record: &Record<Undo>| record.body.cause == Cause::Undo;
        let mut helped = Vec::new();
        self.memory.store.read(|db| {
            for Record { id, at, body: mut help, .. } in db.select::<Help>(during, usize::MAX)? {
                let fix = help.fix.map(|fix| db.get::<Observation>(fix.number)).transpose()?.flatten();
                let fix = fix.map(|fix| fix.body).unwrap_or_default();
                help.is_wrong |= fix.marked_wrong.is_some();
                help.errors.clear();
                helped.push(HelpEntry { id, at, help, commands: fix.commands, files: fix.files_modified });
            }
            for Record { id, at, body, .. } in db.select_where(during, usize::MAX, is_undo)? {
                let (commands, files) = Default::default();
                helped.push(HelpEntry { id, at, help: Help::of_undo(body), commands, files });
            }
            Ok(())
        })?;
        helped.sort_by_key(|entry| (entry.at, entry.id));

        let mut totals = BTreeMap::new();
        for entry in helped.iter().filter(|entry| !entry.help.is_wrong) {
            *totals.entry(entry.help.kind).or_default() += 1;
        }
        let wrong = helped.iter().filter(|entry| entry.help.is_wrong).count();
        Ok(Helped { helped, totals, wrong, period })
    }
}

impl fmt::Display for Helped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.helped.is_empty() {
            let [since, until] = self.period.ends().map(|end| end.unwrap_or("any time".into()));
            return write!(f, "No help is recorded for this project from {since} to {until}.");
        }
        for HelpEntry { id, at, help, .. } in &self.helped {
            let own = (help.kind == HelpKind::Undo).then_some(id);
            let ids = own.into_iter().chain(&help.evidence).chain(&help.fix);
            let ids: Vec<String> = ids.map(Id::to_string).collect();
            let claim = help.claim.as_ref().map(|claim| format!("\"{claim}\", but ")).unwrap_or_default();
            let (time, agent) = (period::local(*at, "%Y-%m-%d %H:%M"), excerpt::line(&help.agent, 40));
            write!(f, "{time}  {:<19}  {agent}  {claim}{} [{}]", help.kind, help.text, ids.join(", "))?;
            match own {
                Some(_) => writeln!(f)?,
                None => writeln!(f, " ({id}{})", if help.is_wrong { ", marked wrong" } else { "" })?,
            }
        }
        Ok(())
    }
}
