//! What earlier releases have stored of a working tree, with their steps and checkpoints. It is only read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Project;
use super::paths::{changed_at, fingerprint, inner_repository, stamp};
use crate::texts::{Texts, Visit};

/// A state has named no more files than this.
const MAX_FILES: usize = 5000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TreeState {
    commit: Option<String>,
    /// These are the fingerprints of the files that differed from the commit, or outside git the stamps of all files.
    files: BTreeMap<String, String>,
    /// This stands for the files that were too many to name, or that git was too slow to tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rest: Option<Rest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Rest {
    /// This hash of their names and times is empty if those were not known.
    digest: String,
    /// None of them had been written after this time.
    latest: i64,
}

impl Texts for TreeState {
    fn texts(&mut self, visit: Visit) {
        let Self { files, commit: _, rest: _ } = self;
        let renamed = |(mut file, fingerprint): (String, String)| {
            file.names(visit);
            (file, fingerprint)
        };
        *files = std::mem::take(files).into_iter().map(renamed).collect();
    }
}

/// Lists the files that differ from the last commit, also in the repositories inside.
fn uncommitted(checkout: &Project) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for change in checkout.status()? {
        if let Some(inner) = inner_repository(&checkout.root.join(&change.path)) {
            let inside = uncommitted(&Project {
                haste: checkout.haste.as_ref().map(|haste| haste.for_another()),
                ..inner
            })?;
            files.extend(inside.iter().map(|file| change.path.join(file).to_string_lossy().into_owned()));
        }
        files.push(change.name());
    }
    Ok(files)
}

impl TreeState {
    /// Lists the files of a working tree whose contents are not those of this state. Committing a file does not change it.
    pub fn changes_in(&self, checkout: &Project) -> Result<Vec<String>> {
        let mut paths: BTreeSet<String> = self.files.keys().cloned().chain(uncommitted(checkout)?).collect();
        if !checkout.is_git() {
            paths.extend(
                checkout.walk(usize::MAX, MAX_FILES).iter().map(|path| path.to_string_lossy().into_owned()),
            );
        }
        let commit = checkout.commit();
        if self.commit != commit {
            let between = || {
                let (old, new) = (checkout.base(self.commit.as_deref())?, checkout.base(commit.as_deref())?);
                checkout.git_text(["diff-tree", "-r", "--name-only", "-z", "--no-renames", &old, &new])
            };
            let names = between()
                .unwrap_or_else(|_| "(the commit of that time is gone, or git did not answer)".into());
            paths.extend(names.split_terminator('\0').map(String::from));
        }

        let has_changed = |path: &String| {
            let full = checkout.root.join(path);
            match self.files.get(path) {
                Some(old) if checkout.is_git() => *old != fingerprint(&full),
                Some(old) => !full.symlink_metadata().is_ok_and(|meta| *old == stamp(&meta)),
                None => self.rest.as_ref().is_none_or(|rest| changed_at(&full) > rest.latest),
            }
        };
        let mut changed: Vec<String> = paths.into_iter().filter(has_changed).collect();
        if changed.is_empty() && self.rest.as_ref().is_some_and(|rest| !rest.digest.is_empty()) {
            changed.push("(perhaps some of the many uncommitted files)".into());
        }
        Ok(changed)
    }
}
