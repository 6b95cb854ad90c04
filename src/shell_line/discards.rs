//! Which steps of a line can discard work, and where.
//!
//! The result only decides which commands get a snapshot. What `git checkout` or `rm $X` takes depends on the
//! working tree, so only the files' contents can tell afterwards whether work was lost.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::steps::Step;
use super::{Call, Line, Role, resolved};
use crate::home;

/// A script that is an argument is read down to this depth, and among this many words.
const MAX_DEPTH: usize = 3;
const MAX_WORDS: usize = 100;

/// The ways in which a program discards work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    Removes,
    /// The program puts files or the index back to a state that git has.
    Reverts,
    /// The program copies or moves its other arguments over its last.
    Replaces,
    /// The program writes over each file that it is given.
    Overwrites,
    DropsStash,
}

/// One step that can discard work.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discarding {
    pub loss: Loss,
    pub folder: PathBuf,
    /// Each argument that is no flag is here as a path. A pattern or a variable stands as it was written.
    pub paths: Vec<PathBuf>,
    /// The step can also reach files in its folder that it does not name.
    pub reaches_folder: bool,
    /// The step is told to overwrite whatever is in its way.
    pub is_forced: bool,
}

/// What a line can discard.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Discards {
    pub steps: Vec<Discarding>,
    /// Another of its steps may change files too.
    pub does_more: bool,
    pub commits: bool,
}

impl Discards {
    /// Reads a line that starts in `cwd`.
    pub fn of(text: &str, cwd: &Path) -> Self {
        let mut discards = Self::default();
        discards.add_line(text, cwd, 0);
        discards
    }

    pub fn has(&self, loss: Loss) -> bool {
        self.steps.iter().any(|step| step.loss == loss)
    }

    fn add_line(&mut self, text: &str, cwd: &Path, depth: usize) {
        let line = Line::parse(text);
        for (at, step) in line.steps.iter().enumerate() {
            let (call, known) = (line.call(at), self.steps.len());
            let folder = place(cwd, &step.folder);
            self.add_call(call, &folder, false);
            if wipes_by_redirection(step, call) {
                let (loss, folder, paths) = (Loss::Overwrites, folder.clone(), Vec::new());
                self.steps.push(Discarding { loss, folder, paths, reaches_folder: true, is_forced: false });
            }
            if call.has(Role::RunsArguments) || call.has(Role::RunsText) {
                for (start, word) in call.0.iter().enumerate().take(MAX_WORDS).skip(1) {
                    self.add_call(Call(&call.0[start..]), &folder, true);
                    if word.contains(' ') && depth < MAX_DEPTH {
                        self.add_line(word, &folder, depth + 1);
                    }
                }
            }
            if call.has(Role::Shell) && !step.here_text.is_empty() && depth < MAX_DEPTH {
                self.add_line(&step.here_text, &folder, depth + 1);
            }
            let is_idle = (call.only_looks() || call.prepares()) && !step.writes_file;
            self.does_more |= self.steps.len() == known && !is_idle;
            self.commits |= (call.program(), call.verb()) == ("git", Some("commit"));
        }
    }

    /// With `is_fed`, another program gives the call more arguments.
    fn add_call(&mut self, call: Call, folder: &Path, is_fed: bool) {
        for (role, _) in call.roles().filter(|_| !call.only_lists()) {
            let Role::Discards(loss) = role else { continue };
            let is_git = call.program() == "git";
            let (options, arguments) = call.0.split_at(call.verb_at().filter(|_| is_git).unwrap_or(0) + 1);
            let moves = options.windows(2).filter(|pair| ["-C", "--work-tree"].contains(&pair[0].as_str()));
            let folder = moves.fold(folder.to_owned(), |folder, pair| place(&folder, &pair[1]));
            let named = arguments.iter().filter(|word| !word.is_empty() && !word.starts_with('-'));
            let paths: Vec<PathBuf> =
                named.map(|word| place(&folder, word.strip_prefix("of=").unwrap_or(word))).collect();
            let reaches_folder = is_git || is_fed || paths.is_empty();
            let is_forced = call.has_word(&["--hard", "--force", "-f", "--discard-changes"]);
            self.steps.push(Discarding { loss, folder, paths, reaches_folder, is_forced });
        }
    }
}

fn place(folder: &Path, word: &str) -> PathBuf {
    let word = word.strip_prefix("$HOME").map_or(word.into(), |rest| format!("~{rest}"));
    resolved(Path::new("/"), home::resolve(folder, Path::new(&word)))
}

/// Other redirections are edits. These empty a file, or put an old version in its place.
fn wipes_by_redirection(step: &Step, call: Call) -> bool {
    let prints_old = call.program() == "git" && matches!(call.verb(), Some("show" | "cat-file"));
    let prints_nothing = matches!(call.program(), ":" | "true") || call.has_word(&["/dev/null"]);
    step.prints_to_file && (prints_old || prints_nothing)
}
