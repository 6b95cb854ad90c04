//! What a line may do to files before and after one of its steps.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::steps::Joiner;
use super::{Line, Role};

impl Line {
    /// Says whether it only looks, and makes no failure of its own out of what it finds.
    pub fn only_shows(&self) -> bool {
        self.only_looks() && self.steps.iter().all(|step| !step.is_asserted)
    }

    /// Says whether a step may change source files. What only takes a check's output does not.
    fn may_edit(&self, at: usize) -> bool {
        let first_stage = (0..at).rev().take_while(|before| self.steps[*before].then == Joiner::Pipe).last();
        let call = self.call(at);
        let only_records =
            call.program() == "git" && matches!(call.verb(), Some("add" | "commit" | "push" | "tag"));
        self.may_mend_at(at)
            && !call.prepares()
            && !call.has(Role::Probes)
            && !only_records
            && first_stage.is_none_or(|first| self.check(first).is_none())
    }

    /// Gives the files that the editing steps `among` these name, or nothing if none of them may edit.
    fn edited(&self, among: Range<usize>, cwd: &Path) -> Option<Vec<PathBuf>> {
        let editing: Vec<usize> = among.filter(|at| self.may_edit(*at)).collect();
        let named = |at: &usize| {
            let folder = self.folder_of(*at, cwd);
            self.call(*at).0.iter().skip(1).map(move |word| super::subject::resolved(&folder, word))
        };
        (!editing.is_empty()).then(|| editing.iter().flat_map(named).collect())
    }

    /// Gives the files that the steps before step `at` name, if any of those may edit.
    pub fn edits_before(&self, at: usize, cwd: &Path) -> Option<Vec<PathBuf>> {
        self.edited(0..at.min(self.steps.len()), cwd)
    }

    /// Gives the same for the steps after it.
    pub fn edits_after(&self, at: usize, cwd: &Path) -> Option<Vec<PathBuf>> {
        self.edited(at + 1..self.steps.len(), cwd)
    }
}
