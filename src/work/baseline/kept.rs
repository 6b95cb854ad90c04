//! What stays on disk of base runs: their results, the notes on what was asked and told, and the copies while they run.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::faults::OrLog;
use crate::home::Home;
use crate::memory::model::Run;
use crate::project::changed_at;
use crate::shell_line::Subject;
use crate::verdict::Reading;
use crate::{clock, digest, files, limits};

/// This is the result of one check on a copy of the base.
#[derive(Serialize, Deserialize)]
pub struct Kept {
    /// The check and its folder are those of the run in the checkout.
    pub command: String,
    pub start: PathBuf,
    /// The error says why the check has not run, or why its result is not that of the base.
    pub reading: Result<Reading, String>,
    /// This says why a failure that the base has too may still be the work's.
    pub doubt: Option<String>,
    /// This is a hash of the shell's variables.
    pub variables: String,
}

/// Gives the folder with a folder for each base of a working tree.
pub fn results_of(home: &Home, workspace: &str) -> PathBuf {
    home.baselines().join("results").join(&digest::of([workspace])[..24])
}

impl Kept {
    fn path(home: &Home, run: &Run, commit: &str) -> PathBuf {
        let check = digest::of(run.subjects().iter().map(Subject::key));
        results_of(home, &run.workspace).join(commit).join(&check[..24])
    }

    fn read(path: PathBuf) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub fn of(home: &Home, run: &Run, commit: &str) -> Option<Self> {
        Self::read(Self::path(home, run, commit))
    }

    pub fn all(home: &Home, workspace: &str, commit: &str) -> Vec<Self> {
        files::entries(results_of(home, workspace).join(commit)).filter_map(Self::read).collect()
    }

    pub fn save(&self, home: &Home, run: &Run, commit: &str) -> Result<()> {
        let path = Self::path(home, run, commit);
        path.parent().map_or(Ok(()), files::create_private_dir)?;
        files::replace(&path, files::PRIVATE, &serde_json::to_vec(self)?)
    }

    pub fn forget(home: &Home, run: &Run, commit: &str) {
        let _ = fs::remove_file(Self::path(home, run, commit));
    }

    /// Removes the results of a run's check on every base of its working tree.
    pub fn forget_all(home: &Home, run: &Run) {
        for base in files::entries(results_of(home, &run.workspace)) {
            Self::forget(home, run, &base.file_name().unwrap_or_default().to_string_lossy());
        }
    }
}

/// A note is an empty file that stands for a fact, so that hooks, servers and commands share it without a lock.
pub struct Note(PathBuf);

impl Note {
    pub fn of(home: &Home, fact: &[&str]) -> Self {
        Self(home.baselines().join("notes").join(&digest::of(fact)[..24]))
    }

    /// Makes the note, and says whether it is new.
    pub fn make(&self) -> bool {
        self.0.parent().is_some_and(|dir| files::create_private_dir(dir).is_ok())
            && File::create_new(&self.0).is_ok()
    }

    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    /// Removes the note, and says whether it was there.
    pub fn take(&self) -> bool {
        fs::remove_file(&self.0).is_ok()
    }
}

/// This private folder holds a copy. It is locked while it is in use, and is removed when it is dropped.
pub struct Scratch {
    pub path: PathBuf,
    _lock: File,
}

fn copies(home: &Home) -> PathBuf {
    home.baselines().join("copies")
}

impl Scratch {
    pub fn new(home: &Home) -> Result<Self> {
        files::create_private_dir(&copies(home))?;
        // No sweep may come between making the folder and locking it.
        let all = File::open(copies(home))?;
        all.lock()?;
        let path = copies(home).canonicalize()?.join(digest::random(8));
        files::create_private_dir(&path)?;
        let lock = File::open(&path)?;
        lock.lock()?;
        Ok(Self { path, _lock: lock })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

fn remove(dir: &Path) {
    if fs::remove_dir_all(dir).is_ok() {
        return;
    }
    // A check may have left folders that cannot be written.
    for entry in WalkDir::new(dir).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        let _ = fs::set_permissions(entry.path(), fs::Permissions::from_mode(0o700));
    }
    fs::remove_dir_all(dir).map_err(anyhow::Error::from).or_log("removing a copy of a commit");
}

/// Removes the copies whose runs were cut off, and the results and notes from before `oldest` or past their age.
pub fn sweep(home: &Home, oldest: i64) {
    let unused = |dir: PathBuf| Some((File::open(&dir).ok().filter(|lock| lock.try_lock().is_ok())?, dir));
    let all = File::open(copies(home)).ok().filter(|all| all.lock().is_ok());
    let left: Vec<_> = files::entries(copies(home)).filter_map(unused).collect();
    drop(all);
    left.iter().for_each(|(_, dir)| remove(dir));

    let oldest = oldest.max(clock::now_ms() - limits::BASELINE_DAYS * 86_400_000);
    for folder in ["results", "notes"] {
        for entry in WalkDir::new(home.baselines().join(folder))
            .min_depth(1)
            .contents_first(true)
            .into_iter()
            .flatten()
        {
            if entry.file_type().is_dir() {
                let _ = fs::remove_dir(entry.path());
            } else if changed_at(entry.path()) < oldest {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
