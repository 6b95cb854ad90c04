//! The files whose text a line prints.

use std::path::Path;

use super::Line;
use super::subject::resolved;

const VIEWERS: [&str; 5] = ["cat", "bat", "nl", "head", "tail"];

impl Line {
    /// Gives the files that it names to `cat`, `sed -n` and the like, if it starts in `cwd`.
    pub fn files_shown(&self, cwd: &Path) -> Vec<String> {
        let mut files = Vec::new();
        for at in (0..self.steps.len()).filter(|at| !self.steps[*at].writes_file) {
            let call = self.call(at);
            let scripts = match call.program() {
                "sed" if call.0.get(1).is_some_and(|flag| flag == "-n") => 1,
                program if VIEWERS.contains(&program) => 0,
                _ => continue,
            };
            let operands = call.0.iter().skip(1).filter(|word| !word.starts_with(['-', '+'])).skip(scripts);
            let is_file = |word: &&String| {
                !word.contains(['$', '*', '?', '`', '~', '(', '{']) && word.parse::<u64>().is_err()
            };
            let folder = self.folder_of(at, cwd);
            files.extend(operands.filter(is_file).map(|file| resolved(&folder, file).display().to_string()));
        }
        files
    }
}
