//! Other programs' files, read tolerantly and never changed. Importing twice adds nothing.

mod own;
mod rekord;
mod storing;
mod traces;
mod transcripts;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
pub use own::{Reach, own_transcripts};
pub use rekord::rekord;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use traces::traces;
pub use transcripts::{history, transcripts};

use crate::memory::{Memory, Portable};
use crate::text_file;
use crate::text_file::LineEnd;

/// How many skipped lines are named.
const LISTED: usize = 50;

/// Told how much of the work is done, and how much there is.
pub type Progress<'a> = &'a dyn Fn(u64, u64);

#[derive(Default, Serialize)]
pub struct Tally {
    pub read: usize,
    imported: usize,
    duplicates: usize,
    /// Could not be read.
    pub skipped: usize,
    /// Of a known type that holds nothing to keep.
    ignored: usize,
    unknown: usize,
    unknown_types: BTreeMap<String, usize>,
    problems: Vec<String>,
}

impl Tally {
    fn skip(&mut self, path: &Path, line: Option<usize>, reason: impl fmt::Display) {
        self.skipped += 1;
        let place = line.map(|line| format!(" line {line}")).unwrap_or_default();
        let reason = reason.to_string();
        // JSON's own position would always say line 1, and its quotations may hold anything.
        let reason = crate::excerpt::line(
            &crate::redact::Redactor::default().text(reason.split(" at line 1 ").next().unwrap_or_default()),
            160,
        );
        self.problems
            .extend((self.problems.len() < LISTED).then(|| format!("{}{place}: {reason}", path.display())));
    }

    fn stored(&mut self, offered: usize, new: usize) {
        self.imported += new;
        self.duplicates = self.duplicates + offered - new;
    }

    /// Hands each line of a JSON lines file to `each`, and counts the ones that it cannot read.
    fn json_lines<T: DeserializeOwned>(
        &mut self,
        path: &Path,
        mut each: impl FnMut(&mut Self, usize, usize, T) -> Result<()>,
    ) -> Result<()> {
        let mut reader = text_file::open(path)
            .and_then(|mut reader| reader.fill_buf().map(drop).map(|()| reader))
            .with_context(|| format!("cannot read {}", path.display()))?;
        text_file::each_line(&mut reader, |number, line, end| {
            self.read += 1;
            match serde_json::from_str(line) {
                _ if end == LineEnd::TooLong => {
                    self.skip(path, Some(number), "it is over the limit of 16 MiB")
                }
                Err(error) => self.skip(path, Some(number), error),
                Ok(value) => each(self, number, line.len(), value)?,
            }
            Ok(())
        })
    }
}

/// Merges a file that `termkeep memory export` wrote into the caller's project.
pub fn memories(memory: &Memory, path: &Path) -> Result<Tally> {
    let mut tally = Tally::default();
    let mut lines = Vec::new();
    let project = memory.project()?;
    tally.json_lines(path, |tally, number, _, line: Portable| {
        match line.check() {
            Ok(()) => lines.push(line),
            Err(error) => tally.skip(path, Some(number), error),
        }
        Ok(())
    })?;
    let offered = lines.len();
    tally.stored(offered, memory.merge(project, lines)?);
    Ok(tally)
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { read, imported, duplicates, skipped, ignored, unknown, .. } = self;
        write!(
            f,
            "read={read} imported={imported} duplicates={duplicates} skipped={skipped} ignored={ignored} unknown={unknown}"
        )?;
        for (name, count) in self.unknown_types.iter().take(LISTED) {
            write!(f, "\nunknown type {name:?}: {count}")?;
        }
        for problem in &self.problems {
            write!(f, "\nskipped {problem}")?;
        }
        if *skipped > self.problems.len() {
            write!(f, "\nand {} more skipped", skipped - self.problems.len())?;
        }
        Ok(())
    }
}
