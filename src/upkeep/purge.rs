//! Masks a text, or what today's rules find, in all that is stored. Each step is whole by itself, so a run that was cut
//! off is finished by the next.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use strum::VariantArray;

use super::places::{Places, Recorded};
use crate::files;
use crate::memory::model::{Episode, Help, Memo, Observation, Recipes, Run, Summary, Trace};
use crate::memory::{BUSY_TIMEOUT, Capture, Failure};
use crate::observe;
use crate::project::Git;
use crate::recording::{Eraser, Recording, SessionId};
use crate::redact::{Context, Fill, Phrase, Redactor};
use crate::session::Erasure;
use crate::store::{Body, Db, Id, Kind, ProjectId, Record, Store};
use crate::tree;
use crate::work::undo::Undo;
use crate::work::{Checkpoint, CheckpointEraser, Handoff, Task, Work};

const BATCH: usize = 500;

pub enum Target {
    Phrases(Vec<Phrase>),
    Rules,
}

struct Purge<'a> {
    work: Work<'a>,
    eraser: Eraser<'a>,
    /// This store gives records as they are stored.
    store: Store,
    places: Places,
    projects: HashSet<ProjectId>,
}

/// Finds the target in all projects, and with `writes` masks it there.
pub fn purge(work: Work, target: &Target, writes: bool) -> Result<Places> {
    let caller = &work.memory.caller;
    let (redactor, erasure) = match target {
        Target::Rules => (caller.redactor.clone(), Erasure::rules(&caller.config.redact)),
        Target::Phrases(phrases) => {
            let mut redactor = Redactor::off();
            phrases.iter().for_each(|phrase| redactor.purge(phrase.clone()));
            (redactor, Erasure::Texts(phrases.iter().map(|phrase| phrase.as_str().into()).collect()))
        }
    };
    let mut purge = Purge {
        work,
        eraser: Eraser { redactor: &redactor, writes },
        store: Store::new(&caller.home, Redactor::off(), BUSY_TIMEOUT),
        places: Places::default(),
        projects: HashSet::new(),
    };

    // The hosts come first, so that they write no more of it.
    for session in if writes { work.sessions.live() } else { Vec::new() } {
        if !session.purge(erasure.clone()) {
            purge.places.unreached.push(redactor.text(session.name()).into());
        }
    }
    purge.recordings()?;
    // What cannot be stored stays in the queue, and is masked there.
    work.catch_up(Duration::from_secs(600));
    purge.small_files()?;
    purge.checkpoints()?;
    if purge.store.exists() {
        purge.database()?;
    }
    purge.shared_history();
    if writes {
        purge.find_remaining(target);
    }
    Ok(purge.places)
}

impl Purge<'_> {
    fn recordings(&mut self) -> Result<()> {
        let sessions = self.work.memory.caller.home.sessions();
        for id in SessionId::all_in(&sessions) {
            let dir = sessions.join(&id);
            if self.eraser.recording(&dir)? {
                let mut session = Recording::open(&dir).map_or("unreadable".into(), |open| open.meta.name);
                self.eraser.redactor.erase(&mut session, Fill::Placeholder);
                self.places.recordings.push(Recorded { session, id });
            }
        }
        Ok(())
    }

    fn small_files(&mut self) -> Result<()> {
        let home = &self.work.memory.caller.home;
        for path in files::all_under(&home.spool()) {
            self.places.files += usize::from(self.event(&path)?);
        }
        self.places.files += usize::from(self.eraser.json_lines::<Value>(&home.faults())?);
        if self.eraser.writes {
            crate::work::baseline::sweep(home, 0);
        }
        for path in files::all_under(&home.baselines().join("results")) {
            self.places.files += usize::from(self.eraser.json_lines::<Value>(&path)?);
        }
        for dir in observe::stored(home) {
            self.places.files += usize::from(self.eraser.recording(&dir)?);
        }
        // Without its copies a fix only lacks its diff, and a hook writes its notes again.
        for path in
            [home.before(), home.conversations(), home.helped()].iter().flat_map(|dir| files::all_under(dir))
        {
            if (Eraser { writes: false, ..self.eraser }).json_lines::<Value>(&path)? {
                self.places.files += 1;
                self.eraser.writes.then(|| fs::remove_file(path)).transpose()?;
            }
        }
        Ok(())
    }

    /// Masks a queued event. If that brings back one that has just been stored, storing it again adds nothing.
    fn event(&self, path: &Path) -> Result<bool> {
        let read = fs::read(path).ok().and_then(|json| serde_json::from_slice::<Capture>(&json).ok());
        let Some(mut event) = read else { return self.eraser.json_lines::<Value>(path) };
        let holds = self.eraser.redactor.erase(&mut event, Fill::Placeholder);
        if holds && self.eraser.writes {
            files::replace(path, files::PRIVATE, &serde_json::to_vec(&event)?)?;
        }
        Ok(holds)
    }

    fn checkpoints(&mut self) -> Result<()> {
        let (work, Eraser { redactor, writes }) = (self.work, self.eraser);
        let known = if self.store.exists() { work.all_checkpoints()? } else { Vec::new() };
        let mut eraser = CheckpointEraser::new(&work.memory.caller.home, redactor, writes);
        for dir in work.checkpoint_folders()? {
            let Some(found) = eraser.erase(&dir)? else { continue };
            self.places.dropped.extend(found.lost);
            match known.iter().find(|record| work.checkpoint_dir(&record.body) == dir) {
                Some(record) => self.places.checkpoints.push(record.id),
                None => self.places.strays.push(dir),
            }
        }
        self.places.checkpoints.sort();
        self.places.dropped.sort();
        self.places.dropped.dedup();
        eraser.finish()?;
        let holds =
            |bytes: &[u8]| redactor.erased(&[bytes], "", Fill::Placeholder).iter().any(Option::is_some);
        self.places.history = tree::purge(&work.memory.caller.home, holds, writes)?;
        Ok(())
    }

    fn database(&mut self) -> Result<()> {
        for kind in Kind::VARIANTS {
            match kind {
                Kind::Trace => self.records::<Trace>(|_| Vec::new()),
                Kind::Failure => self.records::<Failure>(|_| Vec::new()),
                Kind::Run => self.records::<Run>(|_| Vec::new()),
                Kind::Recipes => self.records::<Recipes>(|_| Vec::new()),
                Kind::Help => self.records::<Help>(|_| Vec::new()),
                Kind::Undo => self.records::<Undo>(|_| Vec::new()),
                Kind::Observation => self.records::<Observation>(|_| Vec::new()),
                Kind::Episode => self.records::<Episode>(|_| Vec::new()),
                Kind::Summary => self.records::<Summary>(|_| Vec::new()),
                Kind::Memory => self.records::<Memo>(|_| Vec::new()),
                Kind::Task => self
                    .records::<Task>(|task| task.steps.iter().flat_map(|step| step.check.clone()).collect()),
                Kind::Checkpoint => self.records::<Checkpoint>(|_| Vec::new()),
                Kind::Handoff => self.records::<Handoff>(|_| Vec::new()),
            }?;
        }
        self.places.projects = self.projects.len();

        let Eraser { redactor, writes } = self.eraser;
        // A terminal's commands are found by its id.
        let erase = |label: &mut String| {
            SessionId::parse(label).is_none() && redactor.erase(label, Fill::Placeholder)
        };
        if !writes {
            return self
                .store
                .read(|db| db.erase_labels(erase, false))
                .map(|count| self.places.labels = count);
        }
        self.places.labels =
            self.store.write(|db| db.recheck_shares().and_then(|()| db.erase_labels(erase, true)))?;
        self.store.scrub()
    }

    /// Masks the records of one kind. `checks` gives the commands of a record that are still to be run.
    fn records<T: Body>(&mut self, checks: fn(&T) -> Vec<String>) -> Result<()> {
        let Eraser { redactor, writes } = self.eraser;
        // A record is read again, since it may have changed meanwhile.
        let rewrite = |db: &Db, id: Id| {
            let Some(mut record) = db.get::<T>(id.number)? else { return Ok(()) };
            erase(redactor, &mut record);
            db.update(&mut record)?;
            db.take_words_from_id(&mut record)?;
            db.want_scrub()
        };
        self.store.in_batches::<T>(BATCH, |batch| {
            let mut holding = Vec::new();
            for mut record in batch {
                if redactor.erase(&mut checks(&record.body), Fill::Placeholder) {
                    self.places.checks.push(record.id);
                }
                if erase(redactor, &mut record) {
                    holding.push(record.id);
                    self.projects.insert(record.project);
                }
            }
            if writes && !holding.is_empty() {
                self.store.write(|db| holding.iter().try_for_each(|id| rewrite(db, *id)))?;
            }
            self.places.records.extend(holding);
            Ok(())
        })
    }

    /// Looks into every object of the copies of the shared ref. One that cannot be read may hold the text.
    fn shared_history(&mut self) {
        let shared = self.work.memory.caller.home.shared();
        let holds = |dir: PathBuf| {
            let objects =
                Git::at(&dir).args(["--git-dir=.", "cat-file", "--batch-all-objects", "--batch"]).run();
            objects.map_or(true, |objects| self.holds(&objects))
        };
        let is_shared = files::entries(&shared).filter(|dir| dir.is_dir()).any(holds);
        self.places.shared = is_shared.then_some(shared);
    }

    /// Reads the files once more, whatever their format, so that nothing is left without a word.
    fn find_remaining(&mut self, target: &Target) {
        // Closing a database's file drops this process's locks on it, so no connection may be open.
        self.store.close();
        self.work.memory.store.close();
        let home = &self.work.memory.caller.home;
        let mut paths: Vec<PathBuf> = files::entries(home.path()).collect();
        match target {
            // The rules find secrets in hashes and in patterns, so they read only the old copies of the database.
            Target::Rules => paths
                .retain(|path| path.extension().is_some_and(|end| end == "db") && *path != home.database()),
            Target::Phrases(_) => {
                let others = [
                    home.snapshots(),
                    home.spool(),
                    home.before(),
                    home.conversations(),
                    home.outputs(),
                    home.baselines(),
                ];
                paths.extend(
                    files::entries(home.sessions()).chain(others).flat_map(|dir| files::all_under(&dir)),
                );
            }
        }
        paths.retain(|path| self.is_in(path));
        paths.sort();
        self.places.remaining = paths;
    }

    fn holds(&self, bytes: &[u8]) -> bool {
        !self.eraser.redactor.exposed(&String::from_utf8_lossy(bytes), &mut Context::default()).is_empty()
    }

    fn is_in(&self, path: &Path) -> bool {
        const STEP: u64 = 4 << 20;
        const OVERLAP: usize = 64 << 10;
        let is_file = fs::symlink_metadata(path).is_ok_and(|meta| meta.is_file());
        let Some(file) = is_file.then(|| File::open(path).ok()).flatten() else { return false };

        let mut bytes = Vec::new();
        while (&file).take(STEP).read_to_end(&mut bytes).is_ok_and(|read| read > 0) {
            if self.holds(&bytes) {
                return true;
            }
            bytes.drain(..bytes.len().saturating_sub(OVERLAP));
        }
        false
    }
}

/// Masks a record, and says whether that has changed it or its global id holds the text.
fn erase<T: Body>(redactor: &Redactor, record: &mut Record<T>) -> bool {
    let words = record.global_id.split('_').nth(2).unwrap_or_default();
    let mut spellings = vec![words.to_owned(), words.replace('-', " ")];
    redactor.erase(&mut record.body, Fill::Placeholder) | redactor.erase(&mut spellings, Fill::Placeholder)
}
