//! What git has said of a repository's config, refs and worktrees.
//!
//! A server needs these several times in each call, and one question to git takes longer than the
//! whole call. So an answer is kept until a file changes that it rests on.
//!
//! git is asked, and its config is not parsed here, because only git knows its includes and `insteadOf`
//! rules.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::git::HASTE;
use super::paths::stamp;
use super::{Git, Project};

/// A change to any other file, such as the global config, shows after this long.
const KEPT: Duration = Duration::from_secs(5);

#[derive(PartialEq)]
struct Question {
    git_dir: PathBuf,
    arguments: String,
    stamps: Vec<Option<String>>,
}

static ANSWERS: Mutex<Vec<(Question, Instant, Option<String>)>> = Mutex::new(Vec::new());

impl Project {
    /// Runs a command that only reads config or refs. Such a command starts no program of the
    /// repository's, so it names the git folder and is answered whoever owns that.
    pub(super) fn ask(&self, arguments: &[&str]) -> Option<String> {
        let git = self.git.as_ref()?;
        let own = ["HEAD", "config.worktree", "reftable/tables.list"].map(|file| git.own.join(file));
        let common = ["config", "worktrees", "reftable/tables.list"].map(|file| git.common.join(file));
        let stamps = own.iter().chain(&common).map(|file| Some(stamp(&file.metadata().ok()?))).collect();
        let question = Question { git_dir: git.own.clone(), arguments: arguments.join("\0"), stamps };

        ANSWERS.lock().retain(|(_, at, _)| at.elapsed() < KEPT);
        if let Some((.., answer)) = ANSWERS.lock().iter().find(|(asked, ..)| *asked == question) {
            return answer.clone();
        }
        let call = Git::at(&self.root).env("GIT_DIR", &git.own).within(HASTE);
        let answer = call.args(arguments).text().ok();
        ANSWERS.lock().push((question, Instant::now(), answer.clone()));
        answer
    }
}
