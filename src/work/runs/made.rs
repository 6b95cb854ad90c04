//! Remembers which files the checks of a working tree have created, so that a later check may write them again.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::home::Home;
use crate::{digest, files};

/// A list that has grown past this many files keeps only those of the latest check.
const FILES: usize = 200_000;

/// The list holds hashes of the paths, so it gives no name away.
pub struct Made {
    list: PathBuf,
    known: HashSet<String>,
}

fn hash(file: &Path) -> String {
    digest::of([&*file.to_string_lossy()])[..16].into()
}

impl Made {
    pub fn of(home: &Home, root: &Path) -> Self {
        let list = home.conversations().join("made").join(hash(root));
        let known = fs::read_to_string(&list).unwrap_or_default().lines().map(Into::into).collect();
        Self { list, known }
    }

    pub fn has(&self, file: &Path) -> bool {
        self.known.contains(&hash(file))
    }

    /// Stores the list with these files. Each use stores it, so that it does not age out.
    pub fn save_with(mut self, own: &[&Path]) -> Result<()> {
        if self.known.len() > FILES {
            self.known.clear();
        }
        self.known.extend(own.iter().map(|file| hash(file)));
        self.list.parent().map_or(Ok(()), files::create_private_dir)?;
        files::replace(&self.list, files::PRIVATE, Vec::from_iter(self.known).join("\n").as_bytes())
    }
}
