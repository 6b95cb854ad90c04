//! A command that can discard work, from the snapshot before it to what its caller is told afterwards.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::taken::Before;
use super::{COMMAND_BYTES, Captured, Cause, Undo, few, newest, write_json};
use crate::caller::Caller;
use crate::faults::OrLog;
use crate::home::Home;
use crate::memory::model::Trace;
use crate::project::{Project, Timeout};
use crate::shell_line::{Discarding, Discards, Loss, quote};
use crate::store::{Id, Record, Select};
use crate::tree::{History, is_env_file};
use crate::work::Work;
use crate::{clock, digest, excerpt, executable, files};

/// A line gets snapshots of this many working trees at most.
const MAX_TREES: usize = 8;
const LEFTOVER_TIME: Duration = Duration::from_secs(60);
/// So many events are searched for the one that has made a scratch file.
const RECENT_TRACES: usize = 30;

/// A command that is about to run, or whose end nobody has seen yet.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    command: String,
    workspace: PathBuf,
    at: i64,
    discards: Discards,
    trees: Vec<Before>,
    /// This says why a working tree has no snapshot.
    missed: Option<String>,
}

/// Names a command by its conversation or terminal, and by its call's id or its text.
#[derive(Clone, Copy)]
pub struct Ran<'a> {
    pub owner: &'a str,
    pub call: &'a str,
}

fn folder(home: &Home) -> PathBuf {
    home.trees().join("undo/pending")
}

fn short(text: &str) -> String {
    digest::of([text.trim()])[..16].into()
}

impl Ran<'_> {
    fn note(self, home: &Home) -> PathBuf {
        folder(home).join(format!("{}-{}.json", short(self.owner), short(self.call)))
    }
}

/// Gives the path as a snapshot knows it, although it may not exist or may itself be a link.
fn real(path: &Path) -> PathBuf {
    let with_real_folder = |dir: &Path| Some(fs::canonicalize(dir).ok()?.join(path.strip_prefix(dir).ok()?));
    path.ancestors().skip(1).find_map(with_real_folder).unwrap_or_else(|| path.into())
}

fn is_pattern(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '[', '{', '$', '`'])
}

fn may_exist(path: &Path) -> bool {
    is_pattern(path) || path.symlink_metadata().is_ok()
}

/// Says whether a step only copies or moves files to where there are none.
fn replaces_nothing(step: &Discarding) -> bool {
    let Some((target, sources)) = step.paths.split_last() else { return false };
    let is_new_in = |source: &PathBuf| {
        source.is_file() && source.file_name().is_some_and(|name| !may_exist(&target.join(name)))
    };
    let is_free = if target.is_dir() { sources.iter().all(is_new_in) } else { !may_exist(target) };
    step.loss == Loss::Replaces && !step.reaches_folder && is_free
}

/// Lists the working trees that a line can reach. Outside git that is only the caller's own.
fn reached(discards: &Discards, workspace: &Project) -> Vec<Project> {
    let mut folders = BTreeSet::new();
    for step in &discards.steps {
        folders.extend(step.reaches_folder.then_some(step.folder.as_path()));
        for path in &step.paths {
            // No other tree holds the files of a linked worktree, as one does those of a submodule.
            let is_linked = path.join(".git").is_file() && Project::of(path).main_root() != path;
            let is_whole = is_linked || *path == workspace.root || *path == step.folder;
            folders.extend(if is_whole { Some(path.as_path()) } else { path.parent() });
        }
    }
    let known = |folder: &Path| match Project::of(folder) {
        project if project.is_git() => Some(project),
        project => project.root.starts_with(&workspace.root).then(|| workspace.clone()),
    };
    let mut trees: Vec<Project> = folders.into_iter().filter_map(known).collect();
    trees.sort_by(|one, other| one.root.cmp(&other.root));
    trees.dedup_by(|one, other| one.root == other.root);
    trees.truncate(MAX_TREES);
    trees
}

impl Pending {
    /// Takes the snapshots before a line that starts in `cwd`, if it can discard work.
    pub fn before(
        caller: &Caller,
        workspace: &Project,
        line: &str,
        cwd: &Path,
        time: Duration,
    ) -> Option<Self> {
        let until = Instant::now() + time;
        let mut discards = Discards::of(line, cwd);
        // Moving a file that the line itself has written, as in `sed … f > new && mv new f`, is an edit.
        let count = discards.steps.len();
        discards.steps.retain(|step| {
            step.loss != Loss::Replaces
                || step.reaches_folder
                || step.paths.iter().rev().skip(1).any(|path| may_exist(path))
        });
        discards.does_more |= discards.steps.len() < count;
        if discards.steps.iter().all(replaces_nothing) {
            return None;
        }
        for step in &mut discards.steps {
            step.folder = fs::canonicalize(&step.folder).unwrap_or_else(|_| step.folder.clone());
            step.paths = step.paths.iter().map(|path| real(path)).collect();
        }

        let (at, mut trees, mut missed) = (clock::now_ms(), Vec::new(), None);
        for checkout in reached(&discards, workspace) {
            let time = until.saturating_duration_since(Instant::now());
            match Before::take(&caller.home, &checkout, discards.has(Loss::DropsStash), time) {
                Ok(before) => trees.push(before),
                Err(error) if error.is::<Timeout>() => missed = Some(" in time".into()),
                Err(error) if checkout.is_git() => {
                    missed = Some(format!(" ({})", excerpt::line(&error.to_string(), 120)));
                }
                // A folder outside git may be too large, or the home folder.
                Err(_) => {}
            }
        }
        if trees.is_empty() && missed.is_none() {
            return None;
        }
        let command = excerpt::line(&caller.redactor.text(line), COMMAND_BYTES);
        for step in &mut discards.steps {
            step.paths.retain(|path| {
                trees.iter().any(|tree| path.starts_with(&tree.root)) || step.loss == Loss::Replaces
            });
            for path in &mut step.paths {
                *path = caller.redactor.text(&path.to_string_lossy()).into_owned().into();
            }
        }
        Some(Self { command, workspace: workspace.root.clone(), at, discards, trees, missed })
    }

    pub fn save(&self, home: &Home, ran: Ran) {
        write_json(&ran.note(home), self).or_log("noting a command that can discard work");
    }

    /// Drops the note on a command that has not run after all.
    pub fn cancel(home: &Home, ran: Ran) {
        let _ = fs::remove_file(ran.note(home));
    }

    fn load(note: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(note).ok()?).ok()
    }

    /// Much else may have happened since a command whose end was not seen, so less is put down to it.
    fn overdue(mut self) -> Self {
        (self.discards.does_more, self.discards.commits) = (true, true);
        for step in &mut self.discards.steps {
            step.is_forced = false;
            step.paths.retain(|_| step.loss == Loss::Removes);
        }
        self
    }

    fn taken(&self, home: &Home, time: Duration) -> Result<Vec<Undo>> {
        let until = Instant::now() + time;
        let mut undos = Vec::new();
        for before in &self.trees {
            let time = until.saturating_duration_since(Instant::now());
            undos.extend(before.taken(home, &self.discards, self.at, time)?.map(|undo| Undo {
                command: self.command.clone(),
                workspace: self.workspace.clone(),
                ..undo
            }));
        }
        Ok(undos)
    }
}

/// Gives the words that run this program in a shell. A plugin's copy is not on the `PATH`.
fn program() -> String {
    let own = executable::own().ok().filter(|_| which::which("termkeep").is_err());
    own.map_or("termkeep".into(), |path| quote(&path.to_string_lossy()))
}

impl Work<'_> {
    /// Records what a command that has just ended has discarded, and gives the remarks on that. Each is given once.
    pub fn after_command(&self, ran: Ran, captured: Option<Captured>, time: Duration) -> Vec<String> {
        let note = ran.note(&self.memory.caller.home);
        Pending::load(&note).map(|pending| self.settle(&note, &pending, captured, time)).unwrap_or_default()
    }

    /// Does the same for all commands of a conversation that were left running, broken off or refused.
    pub fn after_commands_of(&self, owner: &str, time: Duration) -> Vec<String> {
        let (until, start, mut remarks) = (Instant::now() + time, short(owner), Vec::new());
        let is_own =
            |note: &PathBuf| note.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&start));
        for note in files::entries(folder(&self.memory.caller.home)).filter(is_own) {
            let Some(pending) = Pending::load(&note).map(Pending::overdue) else { continue };
            let told = self.settle(&note, &pending, None, until.saturating_duration_since(Instant::now()));
            let command = excerpt::line(&pending.command, 60);
            remarks.extend(told.into_iter().map(|remark| format!("`{command}`: {remark}")));
        }
        remarks
    }

    /// Records what the commands without an end have discarded. One that has taken nothing may still be running, and so
    /// may any that has started after the time `until`.
    pub(super) fn settle_leftovers(&self, checkout: &Project, until: i64) {
        let home = &self.memory.caller.home;
        for note in files::entries(folder(home)) {
            let is_here = |pending: &Pending| {
                pending.workspace == checkout.root
                    || pending.trees.iter().any(|tree| tree.root == checkout.root)
            };
            let has_ended = note.file_name().is_some_and(|name| name.to_string_lossy().starts_with("late-"));
            let is_due = |pending: &Pending| has_ended || pending.at <= until;
            let Some(pending) = Pending::load(&note).filter(is_here).filter(is_due).map(Pending::overdue)
            else {
                continue;
            };
            let undos = pending.taken(home, LEFTOVER_TIME).unwrap_or_default();
            if !undos.is_empty() && fs::remove_file(note).is_ok() {
                for undo in undos {
                    self.note_undo(undo, None).or_log("noting discarded work");
                }
            }
        }
    }

    fn settle(
        &self,
        note: &Path,
        pending: &Pending,
        captured: Option<Captured>,
        time: Duration,
    ) -> Vec<String> {
        let home = &self.memory.caller.home;
        let undos = match pending.taken(home, time) {
            // The note goes under another name, where only `undo` looks for it.
            Err(error) if error.is::<Timeout>() => {
                let moved = fs::rename(note, folder(home).join(format!("late-{}.json", digest::random(12))));
                let remark = format!(
                    "there was no time to see whether this has discarded work; a snapshot was taken before it, and `{} \
                     undo --list` finds out",
                    program()
                );
                return moved.is_ok().then_some(remark).into_iter().collect();
            }
            undos => undos.or_log("finding what a command has discarded").unwrap_or_default(),
        };
        if fs::remove_file(note).is_err() {
            return Vec::new();
        }
        let missed = pending.missed.iter().map(|why| {
            format!("no snapshot could be taken{why} before this command, so undo cannot bring back what it may have discarded")
        });
        let told = undos.into_iter().filter_map(|undo| self.tell(undo, pending, captured.clone()));
        missed.chain(told).collect()
    }

    fn tell(&self, undo: Undo, pending: &Pending, captured: Option<Captured>) -> Option<String> {
        let global_id = self.note_undo(undo.clone(), captured).or_log("noting discarded work")?;
        let stored = || -> Result<Option<Id>> {
            self.store_undos()?;
            let project = self.project_of_undo(&undo)?;
            self.memory.store.read(|db| db.by_global_id(project, &global_id))
        };
        let id = stored().or_log("storing discarded work").flatten();
        if undo.is_quiet {
            return None;
        }
        if let Some(id) = id
            && self.is_scratch(&undo, pending).unwrap_or(false)
        {
            let marked = self.memory.store.write(|db| {
                let mut record: Record<Undo> = db.require(id)?;
                record.body.is_quiet = true;
                db.update(&mut record)
            });
            marked.or_log("noting a scratch file");
            return None;
        }

        let what = if undo.stashed.is_empty() { "uncommitted work" } else { "stashed work" };
        let mut remark = format!("this discarded {what} in {}", few(&undo.files));
        if undo.unsaved.len() < undo.files.len() {
            let id = id.map(|id| format!(" {id}")).unwrap_or_default();
            remark += &format!(". If that was not meant, `{} undo{id}` brings it back", program());
        }
        let mut in_git = undo.files.clone();
        in_git.retain(|file| is_env_file(Path::new(file)) && !undo.unsaved.contains(file));
        if !in_git.is_empty() {
            remark += &format!(". Only until git prunes its own copy: {}", few(&in_git));
        }
        if !undo.unsaved.is_empty() {
            remark += &format!(". Not saved (an .env file, or over the size cap): {}", few(&undo.unsaved));
        }
        Some(self.memory.caller.redactor.text(&remark).into())
    }

    /// Says whether the line has only removed, each by its name, files that the agent has written since the prompt.
    fn is_scratch(&self, undo: &Undo, pending: &Pending) -> Result<bool> {
        let removing = pending.discards.steps.iter().filter(|step| step.loss == Loss::Removes);
        let named: Vec<&PathBuf> = removing.flat_map(|step| &step.paths).collect();
        if !undo.files.iter().all(|file| named.contains(&&undo.root.join(file))) {
            return Ok(false);
        }
        let (project, store) = (self.project_of_undo(undo)?, &self.memory.store);
        let is_prompt =
            |record: &Record<Undo>| record.body.cause == Cause::Prompt && record.body.root == undo.root;
        let prompt = store.read(|db| newest(db, project, is_prompt))?;
        let Some(tree) = prompt.and_then(|prompt| prompt.body.tree) else { return Ok(false) };
        let earlier = History::of(&self.memory.caller.home, &Project::gone(&undo.root)).entries(&tree)?;
        let traces: Vec<Record<Trace>> = store.read(|db| db.select(Select::All(project), RECENT_TRACES))?;
        let has_made = |trace: &Trace, file: &Path| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            trace.files_modified.iter().any(|written| Path::new(written).ends_with(file))
                || trace.run.as_ref().is_some_and(|run| {
                    run.command.contains(&*name)
                        && !run.line().only_looks()
                        && !Discards::of(&run.command, &run.cwd).has(Loss::Removes)
                })
        };
        let is_made = |file: &Path| {
            !earlier.contains_key(file) && traces.iter().any(|trace| has_made(&trace.body, file))
        };
        Ok(undo.files.iter().map(Path::new).all(is_made))
    }
}
