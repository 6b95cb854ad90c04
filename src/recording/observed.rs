//! What is seen of one check while it runs: its own status, and where its whole output is kept.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::shell_line::plain_words;
use crate::texts::{Field, Texts, Visit};

/// The name under which a check's whole output is kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputId(String);

impl OutputId {
    /// Makes the name of an output of that time and size. It holds both, so that old ones are found from a listing.
    pub fn new(at: i64, bytes: u64) -> Self {
        Self(format!("{at}-{bytes}-{}", crate::digest::random(8)))
    }

    pub fn named(name: &str) -> Self {
        Self(name.into())
    }

    /// Gives nothing for a name that [`Self::new`] has not made, such as a path.
    pub fn time_and_size(&self) -> Option<(i64, u64)> {
        let [at, bytes, random] = self.0.split('-').collect::<Vec<_>>()[..] else { return None };
        let is_hex = random.bytes().all(|byte| byte.is_ascii_hexdigit());
        Some((at.parse().ok()?, bytes.parse().ok()?)).filter(|_| is_hex)
    }
}

impl fmt::Display for OutputId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One start of a check, as its observer has seen it. It is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observed {
    /// The index of its step in the line. A step in a loop is observed once for each round.
    pub step: usize,
    /// The program and its arguments, as the shell has expanded them.
    pub words: Vec<String>,
    pub folder: PathBuf,
    /// Its status as a shell reports it. A check that has not ended has none.
    pub status: Option<i32>,
    /// What read its output closed the pipe before the check had written all of it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_cut_short: bool,
    /// What it has written to pipes and files. What went straight to a terminal is only in that one's recording.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<OutputId>,
    pub began_at: i64,
    pub ended_at: i64,
}

impl Texts for Observed {
    fn texts(&mut self, visit: Visit) {
        #[rustfmt::skip]
        let Self { words, folder, step: _, status: _, is_cut_short: _, output: _, began_at: _, ended_at: _ } = self;
        // A text of the line may lie over several words, so they are read together, as they may have been quoted.
        for quote in ["", "'", "\""] {
            let around = |word: &String| {
                if plain_words(word).is_some_and(|parts| parts.len() == 1) { "" } else { quote }
            };
            let mut gaps: Vec<[String; 2]> =
                words.iter().map(around).map(|quote| [quote.into(), format!("{quote} ")]).collect();
            let pieces =
                words.iter_mut().zip(&mut gaps).flat_map(|(word, [before, after])| [before, word, after]);
            visit(Field::Joined(pieces.collect(), ""));
        }
        folder.names(visit);
    }
}
