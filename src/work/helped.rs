//! Notes each time that termkeep has helped, and lists those of a period.

use std::path::PathBuf;
use std::time::Instant;
use std::{fmt, fs};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Work;
use super::undo::{Captured, Cause, Undo};
use crate::faults::OrLog;
use crate::memory::model::{Help, HelpKind};
use crate::memory::{BUSY_TIMEOUT, Hint};
use crate::period::{self, Period};
use crate::project::Project;
use crate::store::{Body, Id, Record, Select, Timing};
use crate::verdict::Reading;
use crate::{clock, digest, excerpt, files};

const TEXT_BYTES: usize = 300;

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
    helped: Vec<Entry>,
    #[serde(skip)]
    period: Period,
}

#[derive(Serialize)]
struct Entry {
    id: Id,
    at: i64,
    #[serde(flatten)]
    help: Help,
}

impl Help {
    pub fn hidden_failure(command: &str, reading: &Reading) -> Self {
        let cause = reading.gist.first().map(|cause| format!(": {cause}")).unwrap_or_default();
        let text = format!("`{}` had failed{cause}", excerpt::line(command, 100));
        Self { kind: HelpKind::HiddenFailure, text, ..Self::default() }
    }

    pub fn fix_returned(hint: &Hint) -> Self {
        let (text, fix) = (hint.fix.body.title.clone(), Some(hint.fix.id));
        Self { kind: HelpKind::FixReturned, text, fix, ..Self::default() }
    }

    pub fn rerun_spared(text: String, trace: Id) -> Self {
        Self { kind: HelpKind::RerunSpared, text, evidence: vec![trace], ..Self::default() }
    }

    fn of_undo(undo: Undo) -> Self {
        let files = excerpt::line(&undo.files.join(", "), TEXT_BYTES);
        let text = format!("put back {}: {files}", excerpt::count(undo.files.len(), "file"));
        let (agent, workspace, evidence) = (undo.agent, undo.root, Vec::from_iter(undo.undid));
        Self { kind: HelpKind::Undo, agent, workspace, text, evidence, ..Self::default() }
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
                // Reading the same output page by page spares one run, not several.
                let global_id = match (help.kind, help.evidence.first()) {
                    (HelpKind::RerunSpared, Some(trace)) => digest::of([&trace.to_string(), &help.text]),
                    _ => digest::of([&*note.file_name().unwrap_or_default().to_string_lossy()]),
                };
                self.memory.store.write_by(until, |db| {
                    if db.by_global_id(project, &global_id)?.is_none() {
                        db.insert(global_id.clone(), db.place(project, at, Timing::Delayed)?, help.clone())?;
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
        let (told, undos) = self.memory.store.read(|db| {
            Ok((db.select::<Help>(during, usize::MAX)?, db.select_where(during, usize::MAX, is_undo)?))
        })?;
        let told = told.into_iter().map(|Record { id, at, body, .. }| Entry { id, at, help: body });
        let undos =
            undos.into_iter().map(|Record { id, at, body, .. }| Entry { id, at, help: Help::of_undo(body) });
        let mut helped: Vec<Entry> = told.chain(undos).collect();
        helped.sort_by_key(|entry| (entry.at, entry.id));
        Ok(Helped { helped, period })
    }
}

impl fmt::Display for Helped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.helped.is_empty() {
            let [since, until] = self.period.ends().map(|end| end.unwrap_or("any time".into()));
            return write!(f, "No help is recorded for this project from {since} to {until}.");
        }
        for Entry { id, at, help } in &self.helped {
            let own = (help.kind == HelpKind::Undo).then_some(id);
            let ids = own.into_iter().chain(&help.evidence).chain(&help.fix);
            let ids: Vec<String> = ids.map(Id::to_string).collect();
            let claim = help.claim.as_ref().map(|claim| format!("\"{claim}\", but ")).unwrap_or_default();
            let (time, agent) = (period::local(*at, "%Y-%m-%d %H:%M"), excerpt::line(&help.agent, 40));
            writeln!(f, "{time}  {:<19}  {agent}  {claim}{} [{}]", help.kind, help.text, ids.join(", "))?;
        }
        Ok(())
    }
}
