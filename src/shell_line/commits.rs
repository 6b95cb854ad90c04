//! Whether a line makes a commit.

use std::path::{Path, PathBuf};

use super::{Line, resolved};

impl Line {
    /// Gives the folder of its last `git commit`, if it has one.
    pub fn commits_in(&self, cwd: &Path) -> Option<PathBuf> {
        let is_commit = |at: &usize| {
            let call = self.call(*at);
            (call.program(), call.verb()) == ("git", Some("commit"))
                && !call.has_word(&["--dry-run", "--help", "-h"])
        };
        let at = (0..self.steps.len()).rfind(is_commit)?;
        let options = &self.call(at).0[..self.call(at).verb_at()?];
        let moves = options.windows(2).filter(|pair| pair[0] == "-C");
        Some(moves.fold(self.folder_of(at, cwd), |folder, pair| resolved(&folder, &pair[1])))
    }
}
