//! Looks at the working tree as a command fails or passes. Only a caller that was there can know it.
//!
//! It works on a thread of its own, and a result waits for that only briefly. File times tell what was
//! changed after the command, so a late look is still true.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::between::Pass;
use super::failure::Failure;
use super::fixes::{self, FollowUp};
use super::{between, diff};
use crate::faults::OrLog;
use crate::memory::model::{Execution, Finding, Observation};
use crate::memory::{BUSY_TIMEOUT, Memory};
use crate::project::{Project, TreeState, changed_at};
use crate::store::{Id, Record};
use crate::verdict::Reading;
use crate::{clock, files};

/// How long a result waits for the look.
const WAIT: Duration = Duration::from_millis(400);
/// In a large repository the result goes first, and the look starts after this long.
const HEAD_START: Duration = Duration::from_millis(50);
/// Of the uncommitted files, this many of the latest are kept masked until the pass, for its diff.
const KEPT_FILES: usize = 20;
const KEPT_BYTES: u64 = 256 << 10;
const KEPT_MS: i64 = 7 * 86_400_000;

type Texts = BTreeMap<String, String>;

struct Witness {
    memory: Memory,
    checkout: Project,
    /// A file that was changed after this has had no part in the command's outcome.
    until: i64,
}

impl Memory {
    /// Completes the `follow_up` of a run that has just ended, or come up.
    pub fn witness(&self, checkout: &Project, run: &Execution, follow_up: FollowUp) {
        if follow_up.failures.is_empty() && follow_up.fixes.is_empty() {
            return;
        }
        // What a passing run has written is not its fix, unless its line mends and then checks.
        let line = run.line();
        let counts_own = !follow_up.failures.is_empty() || (line.has_check() && line.may_mend());
        let until = clock::now_ms().saturating_sub_unsigned(if counts_own { 0 } else { run.duration_ms() });

        let witness = Witness {
            memory: Self::new(self.caller.clone(), BUSY_TIMEOUT),
            checkout: checkout.clone(),
            until,
        };
        let (delay, longest_wait) =
            if checkout.is_large() { (HEAD_START, Duration::ZERO) } else { (Duration::ZERO, WAIT) };
        let (done, wait) = mpsc::channel();
        std::thread::spawn(move || {
            std::thread::sleep(delay);
            done.send(witness.look(follow_up).or_log("looking at the working tree"))
        });
        let _ = wait.recv_timeout(longest_wait);
    }

    /// Ends the failures of a server that is now running, if `is_up` agrees.
    pub fn note_up(&self, checkout: &Project, run: &Execution, is_up: impl FnOnce() -> bool) -> Result<()> {
        let (project, line) = (self.project_of(checkout)?, run.line());
        let subjects = line.subjects(&run.start(&checkout.root));
        if line.has_check()
            || self.store.read(|db| Failure::near(db, project, &subjects))?.is_empty()
            || !is_up()
        {
            return Ok(());
        }

        let follow_up = self.store.write_if_free(|db| {
            let place = db.place_now(project)?;
            let began = place.at.saturating_sub_unsigned(run.duration_ms());
            let reading = &Reading { came_up: true, ..Reading::default() };
            fixes::follow_pass(
                db,
                &Pass { run, subjects: &subjects, reading, place, trace: None, began },
                &[],
            )
        })?;
        self.witness(checkout, run, follow_up);
        Ok(())
    }
}

impl Witness {
    fn look(&self, follow_up: FollowUp) -> Result<()> {
        let now = self.tree()?;
        for (fix, failure) in &follow_up.fixes {
            self.complete_fix(*fix, failure, &now)?;
        }
        // File times do not tell of a commit that was made since.
        let is_at_same_commit = |failure: &Record<Failure>| {
            failure.body.head.commit.is_none() || failure.body.head.commit == now.commit
        };
        let mut failures = follow_up.failures.into_iter().filter(is_at_same_commit);
        failures.try_for_each(|failure| self.complete_failure(&failure, now.clone()))
    }

    /// One git runs at a time, and the looks that have waited for it share the next.
    fn tree(&self) -> Result<TreeState> {
        static LATEST: Mutex<Option<(PathBuf, Instant, TreeState)>> = Mutex::new(None);
        let asked = Instant::now();
        let mut latest = LATEST.lock();
        if let Some((.., tree)) =
            latest.as_ref().filter(|(root, began, _)| *root == self.checkout.root && *began >= asked)
        {
            return Ok(tree.clone());
        }
        let (began, tree) = (Instant::now(), self.checkout.brief_tree()?);
        *latest = Some((self.checkout.root.clone(), began, tree.clone()));
        Ok(tree)
    }

    fn time_of(&self, file: &str) -> i64 {
        changed_at(&self.checkout.root.join(file))
    }

    fn texts_path(&self, failure: &Record<Failure>) -> PathBuf {
        self.memory.caller.home.before().join(format!("{}.json", failure.id.number))
    }

    /// Masked. A file that is gone is empty.
    fn text_of(&self, file: &str) -> Option<String> {
        let path = self.checkout.root.join(file);
        let Ok(meta) = fs::symlink_metadata(&path) else { return Some(String::new()) };
        let is_fit = meta.is_file() && meta.len() <= KEPT_BYTES && diff::may_show(file);
        self.masked(is_fit.then(|| fs::read(path).ok())??)
    }

    fn masked(&self, bytes: Vec<u8>) -> Option<String> {
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))?;
        Some(self.memory.caller.redactor.text(&text).into())
    }

    fn complete_failure(&self, failure: &Record<Failure>, mut tree: TreeState) -> Result<()> {
        let mut files: Vec<(i64, String)> =
            tree.files().map(|file| (self.time_of(file), file.clone())).collect();
        files.sort_unstable_by(|a, b| b.cmp(a));
        let (later, earlier) = files.split_at(files.partition_point(|(at, _)| *at > self.until));
        later.iter().for_each(|(_, file)| tree.doubt(file));

        let kept =
            earlier.iter().take(KEPT_FILES).filter_map(|(_, file)| Some((file.clone(), self.text_of(file)?)));
        let texts: Texts = kept.collect();
        let dir = self.memory.caller.home.before();
        if !texts.is_empty() {
            files::create_private_dir(&dir)?;
            files::replace(&self.texts_path(failure), files::PRIVATE, &serde_json::to_vec(&texts)?)?;
        }

        self.memory.store.write(|db| {
            let is_wanted = |path: &Path| {
                let number = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
                let is_open =
                    number.is_some_and(|number| db.exists(Id { number, ..failure.id }).unwrap_or(true));
                is_open && self.until - changed_at(path) < KEPT_MS
            };
            for path in files::entries(&dir).filter(|path| !files::is_hidden(path) && !is_wanted(path)) {
                let _ = fs::remove_file(path);
            }
            let Some(mut stored) = db.get::<Failure>(failure.id.number)? else { return Ok(()) };
            stored.body.tree = Some(tree);
            db.update(&mut stored)
        })
    }

    fn complete_fix(&self, fix: Id, failure: &Record<Failure>, now: &TreeState) -> Result<()> {
        let is_between = |file: &String| (failure.at..=self.until).contains(&self.time_of(file));
        let then = failure.body.tree.as_ref();
        let mut changed = match then {
            Some(then) => self.checkout.changes(then, now),
            None => now.files().filter(|file| is_between(file)).cloned().collect(),
        };
        changed.retain(|file| self.time_of(file) <= self.until || !self.checkout.root.join(file).exists());
        changed.truncate(50);
        let diff = then.map(|then| self.diff(failure, then, &changed)).unwrap_or_default();
        changed.extend(self.checkout.ignored_files().into_iter().filter(is_between).take(10));

        self.memory.store.write(|db| {
            let mut fix: Record<Observation> = db.require(fix)?;
            fix.body.is_tree_unchanged =
                then.is_some() && changed.is_empty() && fix.body.finding != Finding::Fix;
            if !changed.is_empty() {
                fix.body.files_modified = changed;
            }
            if !diff.is_empty() {
                fix.body.diff = diff;
            }
            let has_vanished_before = fixes::has_vanished_before(db, &fix)?;
            between::conclude(&mut fix.body, &failure.body, has_vanished_before);
            db.update(&mut fix)
        })
    }

    /// The smallest change first, since a large one is seldom the fix.
    fn diff(&self, failure: &Record<Failure>, then: &TreeState, changed: &[String]) -> Vec<String> {
        let stored = fs::read(self.texts_path(failure)).unwrap_or_default();
        let mut texts: Texts = serde_json::from_slice(&stored).unwrap_or_default();
        let mut lines = |file: &String| {
            let new = self.text_of(file)?;
            let old = match then.files().any(|uncommitted| uncommitted == file) {
                true => texts.remove(file)?,
                false => self.masked(self.checkout.committed(then.commit.as_deref(), file).ok()?)?,
            };
            // It may be an untracked file that the failure did not name.
            (then.is_whole() || !old.is_empty()).then(|| diff::between(file, &old, &new, true))
        };
        let mut changes: Vec<Vec<String>> = changed.iter().take(KEPT_FILES).filter_map(&mut lines).collect();
        changes.sort_by_key(Vec::len);
        diff::shortened(changes.into_iter())
    }
}
