//! What a project's tasks run, as its files say. Nothing is ever run to find out.
//!
//! Each format turns a task into shell lines, and a task that another one needs into a call of its runner. A file that is
//! missing, broken or past the limits explains nothing, and its task is then known only by its name.
//!
//! The runners are not asked, because even a dry run such as `make -n` runs the project's code.

mod cargo;
mod files;
mod just;
mod make;
mod manifests;
mod package;
mod rake;
mod workspace;

use std::path::{Path, PathBuf};

use files::Files;

use crate::limits::{TASK_DEPTH, TASK_LINES};
use crate::shell_line::{Line, NamedCheck, Role, Task, TaskCall, join, resolved};

/// Parses a line that starts in `cwd`, with what the project's files and the config say of its steps.
pub fn line(text: &str, cwd: &Path, named: &[NamedCheck]) -> Line {
    explained(Line::parse(text), cwd, named)
}

/// Does the same for a line that has been parsed. What is already known of a step stays as it is.
pub fn explained(line: Line, cwd: &Path, named: &[NamedCheck]) -> Line {
    let mut reader = Reader { named, files: Files::default(), open: Vec::new(), lines: 0 };
    line.explained(|line, at| reader.task(line, at, cwd))
}

/// What one task does.
#[derive(Default)]
struct Recipe {
    lines: Vec<RecipeLine>,
    /// It does more than its lines, in ways that are not read.
    is_partial: bool,
}

struct RecipeLine {
    text: String,
    folder: PathBuf,
    /// The task may pass though this line has not.
    is_optional: bool,
}

impl Recipe {
    fn run(&mut self, text: impl Into<String>, folder: &Path) {
        self.run_maybe(text, folder, false);
    }

    fn run_maybe(&mut self, text: impl Into<String>, folder: &Path, is_optional: bool) {
        self.lines.push(RecipeLine { text: text.into(), folder: folder.into(), is_optional });
    }
}

/// Gives `text` with these words after it, each as one argument.
fn with_words(text: &str, words: &[&str]) -> String {
    let words: Vec<String> = words.iter().map(|word| (*word).into()).collect();
    format!("{} {}", text.trim_end(), join(&words))
}

/// Says whether a variable's value may be a secret, which must not come into a stored line without its name.
fn may_be_secret(name: &str) -> bool {
    ["PASS", "SECRET", "TOKEN", "KEY", "AUTH", "CREDENTIAL"]
        .iter()
        .any(|part| name.to_uppercase().contains(part))
}

struct Reader<'a> {
    named: &'a [NamedCheck],
    files: Files,
    /// These tasks are being read, each inside the one before.
    open: Vec<(PathBuf, Vec<String>)>,
    /// This many lines of tasks have been parsed.
    lines: usize,
}

impl Reader<'_> {
    fn line(&mut self, text: &str, cwd: &Path) -> Line {
        Line::parse(text).explained(|line, at| self.task(line, at, cwd))
    }

    fn task(&mut self, line: &Line, at: usize, cwd: &Path) -> Option<Task> {
        if let Some(named) = self.named.iter().find(|named| named.names(line.call(at))) {
            return Some(Task::of_kind(named.kind));
        }
        let has_runner = line.call(at).has(Role::RunsTask) || line.check(at).is_some();
        let own = has_runner.then(|| (line.folder_of(at, cwd), line.call(at).0.to_vec()))?;
        if self.open.len() >= TASK_DEPTH || self.open.contains(&own) || self.lines > TASK_LINES {
            return None;
        }
        let recipe = self.recipe(line, at, &own.0)?;
        self.lines += recipe.lines.len();
        if self.lines > TASK_LINES {
            return None;
        }

        let start = own.0.clone();
        self.open.push(own);
        let mut task = Task::default();
        (task.does_more, task.is_obscure) = (recipe.is_partial, recipe.is_partial);
        for RecipeLine { text, folder, is_optional } in recipe.lines {
            let from_start = pathdiff::diff_paths(&folder, &start).unwrap_or_else(|| folder.clone());
            task.add(&self.line(&text, &folder), &from_start, is_optional);
        }
        self.open.pop();
        Some(task)
    }

    fn recipe(&mut self, line: &Line, at: usize, start: &Path) -> Option<Recipe> {
        let (files, call) = (&mut self.files, line.call(at));
        let Some(mut asked) = TaskCall::of(call) else {
            let reach = &line.check(at)?.reach;
            let folder = resolved(start, &reach.folder);
            return match call.program() {
                "cargo" => cargo::recipe(files, call, reach, &folder),
                _ => workspace::program_recipe(files, call, reach, &folder),
            };
        };
        let folder = Some(resolved(start, &asked.reach.folder))
            .filter(|folder| folder.is_absolute() && folder.is_dir())?;
        let wrappers = &line.written(at)[..line.written(at).len() - call.0.len()];
        asked.variables.splice(..0, wrappers.iter().map(String::as_str).filter(|word| word.contains('=')));

        match asked.runner {
            _ if asked.is_script() => package::recipe(files, &asked, &folder),
            "concurrently" => Some(package::concurrently(&asked, &folder)),
            "make" | "gmake" => make::recipe(files, &asked, &folder),
            "just" => just::recipe(files, &asked, &folder),
            "rake" => rake::recipe(files, &asked, &folder),
            "mise" => manifests::mise(files, &asked, &folder),
            "task" => manifests::taskfile(files, &asked, &folder),
            "composer" => manifests::composer(files, &asked, &folder),
            "deno" => {
                manifests::deno(files, &asked, &folder).or_else(|| package::recipe(files, &asked, &folder))
            }
            _ => None,
        }
    }
}
