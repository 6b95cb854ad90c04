//! What is seen of one check while it runs: its own status, and where its whole output is kept.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::texts::texts;

/// The name under which a check's whole output is kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputId(String);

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

texts!(Observed {
    text: [words],
    names: [folder],
    own: [step, status, is_cut_short, output, began_at, ended_at]
});
