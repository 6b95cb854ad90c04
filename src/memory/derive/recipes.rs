//! Keeps a project's [`Recipes`] up to date with its commands.
//!
//! A command drops out of the briefing when its folder is gone, or when it fails to start in the same working
//! tree with the same activations.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::digest;
use crate::memory::model::{Execution, Preparation, ReadyShell, Recipe, Recipes, Run, Trace};
use crate::project::Project;
use crate::shell_line::{Line, Purpose, Readying};
use crate::store::{Db, Id, Place, ProjectId, Record};
use crate::verdict::{Doubt, Kind, Verdict};

/// The record keeps this many commands of each purpose, and what is in force in this many terminals.
const RECIPES: usize = 8;
const SHELLS: usize = 8;
const PREPARATIONS: usize = 4;
/// A longer command is seldom one to run again.
const COMMAND_BYTES: usize = 200;
/// Shells and task runners say this of a command that they cannot start.
#[rustfmt::skip]
const NOT_STARTED: [&str; 8] = ["command not found", ": not found", "missing script", "no rule to make target", "no such command",
    "err_pnpm_no_script", "does not contain recipe", "failed to spawn"];
/// A server says one of these once it is up.
const UP: [&str; 4] = ["listening on", "://localhost:", "://127.0.0.1:", "://0.0.0.0:"];

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    /// It has started, and found failing tests or errors in the code.
    FoundFaults,
    NotStarted,
}

/// Takes in some traces of one conversation, whose working tree is `workspace`.
pub(in crate::memory) fn add(db: &Db, workspace: &str, traces: &[Record<Trace>]) -> Result<()> {
    let Some(last) = traces.iter().rfind(|trace| trace.body.local_run().is_some()) else { return Ok(()) };
    let mut stored = Recipes::stored(db, last.project)?;
    let mut all = Recipes::default();
    for record in &stored {
        all.recipes.extend(record.body.recipes.iter().cloned());
        all.shells.extend(record.body.shells.iter().cloned());
    }
    for trace in traces {
        if let Some(ran) = trace.body.local_run() {
            take_in(db, &mut all, trace, ran, Path::new(workspace))?;
        }
    }

    let own = stored.pop();
    stored.iter().try_for_each(|merged| db.delete(merged.id).map(drop))?;
    match own {
        Some(own) if own.body != all => db.update(&mut Record::revised(own, all, last.place())),
        None if all != Recipes::default() => {
            db.insert(digest::ordered_uuid(), Place { conversation: None, ..last.place() }, all).map(drop)
        }
        _ => Ok(()),
    }
}

fn take_in(db: &Db, all: &mut Recipes, trace: &Record<Trace>, ran: &Execution, usual: &Path) -> Result<()> {
    let (line, start) = (ran.line(), ran.start(usual));
    let purpose = |at: usize| {
        let came_up = || ran.reading.as_ref().is_some_and(|reading| reading.came_up);
        line.purpose(at).or_else(|| (came_up() && line.runs_own_program(at)).then_some(Purpose::Serve))
    };
    let steps: Vec<_> = line.actions().into_iter().filter_map(|at| Some((at, purpose(at)?))).collect();
    let readyings = line.readyings();
    if steps.is_empty() && readyings.is_empty() {
        return Ok(());
    }

    // Only termkeep's own terminals are known to keep their state from one command to the next.
    let terminal = ran.recording.as_ref().map(|moment| moment.session.to_string());
    let shell = all.shells.iter().position(|shell| Some(&shell.terminal) == terminal.as_ref());
    let in_force = |until: usize| {
        let mut before = shell.map(|at| all.shells[at].before.clone()).unwrap_or_default();
        for (at, change) in readyings.iter().filter(|(at, _)| *at < until) {
            ready(&mut before, change, place(&line.folder_of(*at, &start), usual).map(|(_, folder)| folder));
        }
        before
    };
    let befores: Vec<_> = steps.iter().map(|(at, _)| in_force(*at)).collect();
    let afterwards = in_force(usize::MAX);
    let has_readied = !readyings.is_empty() && (ran.exit == Some(0) || !steps.is_empty());
    if let Some(terminal) = terminal.filter(|_| has_readied) {
        all.shells.retain(|shell| shell.terminal != terminal);
        all.shells.insert(0, ReadyShell { terminal, before: afterwards });
        all.shells.truncate(SHELLS);
    }

    let runs: Vec<Run> = Run::of_trace(db, trace)?.into_iter().map(|run| run.body).collect();
    for ((at, purpose), before) in steps.into_iter().zip(befores) {
        let command = line.text_of(at);
        if command.len() <= COMMAND_BYTES
            && line.is_repeatable(at)
            && let Some(outcome) = outcome(&trace.body, ran, &line, (at, purpose), &runs)
            && let Some((workspace, folder)) = place(&line.folder_of(at, &start), usual)
        {
            let recipe = Recipe {
                purpose,
                command,
                folder,
                before,
                tool: digest::of([line.tool_of(at).as_str()])[..8].into(),
                narrowness: line.narrowness(at),
                uses: 1,
                has_passed: outcome == Outcome::Passed,
                trace: trace.id,
                worked: trace.seq,
                workspace,
                broke: None,
            };
            note(&mut all.recipes, recipe, outcome);
        }
    }
    Ok(())
}

/// Gives the working tree that a folder is in, and the way from its top to the folder.
fn place(folder: &Path, usual: &Path) -> Option<(PathBuf, PathBuf)> {
    let own = (folder != usual && folder.is_dir()).then(|| Project::of(folder)).filter(Project::is_git);
    let root = own.map_or_else(|| usual.into(), |checkout| checkout.root);
    let below = folder.strip_prefix(&root).ok()?.into();
    Some((root, below))
}

fn ready(before: &mut Vec<Preparation>, change: &Readying, folder: Option<PathBuf>) {
    let (Readying::Sets { slot, .. } | Readying::Clears(slot)) = change;
    before.retain(|old| old.slot != *slot);
    if let Readying::Sets { command, .. } = change
        && command.len() <= COMMAND_BYTES
    {
        let file = command.strip_prefix("source ").or(command.strip_prefix(". "));
        let is_relative =
            file.is_some_and(|file| !file.trim_start_matches('\'').starts_with(['/', '~', '$']));
        let folder = folder.filter(|_| is_relative || command.contains("PWD") || command.contains("(pwd)"));
        before.push(Preparation { slot: slot.clone(), command: command.clone(), folder });
        // An activation is worth more than a variable.
        if before.len() > PREPARATIONS {
            before.remove(before.iter().position(|old| old.command.starts_with("export ")).unwrap_or(0));
        }
    }
}

/// Says how a step has fared, if there is evidence of that.
fn outcome(
    trace: &Trace,
    ran: &Execution,
    line: &Line,
    (at, purpose): (usize, Purpose),
    runs: &[Run],
) -> Option<Outcome> {
    let found_faults = |run: &Run| {
        let is_fault = |kind| matches!(kind, Kind::Test | Kind::Compiler | Kind::Finding);
        run.reading.tests_run.is_some_and(|count| count > 0)
            || run.reading.diagnostics.iter().any(|error| is_fault(error.kind))
    };
    let is_missing = |exit: Option<i32>, gist: &[String]| {
        let gist = gist.join("\n").to_lowercase();
        matches!(exit, Some(126 | 127))
            || NOT_STARTED.iter().any(|words| gist.contains(words))
            || gist.contains(&format!("no module named {}", line.call(at).program()))
    };

    let own = runs.iter().find(|run| run.step == at && run.line().checks().count() <= 1);
    // A verdict is unknown where an earlier step may have failed, but the shell names what it has not found.
    let is_unfound = || {
        let program = line.written(at).iter().find(|word| !word.contains('=')).map_or("", String::as_str);
        let output = trace.output();
        [
            format!(" {program}: command not found"),
            format!(" {program}: not found"),
            format!("not found: {program}"),
        ]
        .iter()
        .any(|words| output.contains(words))
    };
    if own.is_none_or(|run| run.verdict() == Verdict::Unknown) && is_unfound() {
        return Some(Outcome::NotStarted);
    }
    if let Some(run) = own.filter(|_| purpose != Purpose::Serve) {
        return match run.verdict() {
            Verdict::Passed => Some(Outcome::Passed),
            Verdict::Failed if found_faults(run) => {
                (purpose != Purpose::SetUp).then_some(Outcome::FoundFaults)
            }
            Verdict::Failed => is_missing(run.exit, &run.reading.gist).then_some(Outcome::NotStarted),
            Verdict::Unknown => (run.reading.doubt == Some(Doubt::NoTask)).then_some(Outcome::NotStarted),
        };
    }

    let reading = trace.reading()?;
    let has_failed = reading.outcome == Verdict::Failed;
    let has_worked = match purpose {
        Purpose::Serve => {
            let is_up = || {
                let output = trace.output().to_lowercase();
                UP.iter().any(|words| output.contains(words)) && !output.contains("in use")
            };
            reading.came_up || (!has_failed && is_up())
        }
        Purpose::SetUp => {
            let let_check_run = |run: &Run| {
                run.step > at
                    && line.exit_sources().contains(&at)
                    && (run.verdict() == Verdict::Passed || found_faults(run))
            };
            // Behind a pipe, only the end of its output can show that it has not failed.
            let is_seen = line.decides_exit(at) || (line.actions().last() == Some(&at) && line.keeps_end(at));
            let has_ended_well = !ran.is_unfinished && ran.ending().exit.is_none_or(|exit| exit == 0);
            (has_ended_well && !has_failed && is_seen) || runs.iter().any(let_check_run)
        }
        _ => return None,
    };
    let is_broken = has_failed && line.actions() == [at] && is_missing(ran.exit, &reading.gist);
    if has_worked { Some(Outcome::Passed) } else { is_broken.then_some(Outcome::NotStarted) }
}

/// Adds one use. Traces may come in any order.
fn note(recipes: &mut Vec<Recipe>, new: Recipe, outcome: Outcome) {
    let known = recipes.iter_mut().find(|old| old.command == new.command && old.folder == new.folder);
    match (known, outcome) {
        // A try without its activation, or in a working tree that is not set up, says nothing against it.
        (Some(old), Outcome::NotStarted) => {
            if old.workspace == new.workspace && old.before.iter().all(|step| new.before.contains(step)) {
                old.broke = old.broke.max(Some(new.worked));
            }
        }
        (None, Outcome::NotStarted) => {}
        (Some(old), _) => {
            let (uses, has_passed, broke) = (old.uses + 1, old.has_passed || new.has_passed, old.broke);
            if new.worked >= old.worked {
                // What a pass has needed is better evidence than what a failing run had.
                let before = if old.has_passed && !new.has_passed { old.before.clone() } else { new.before };
                *old = Recipe { before, ..new };
            }
            (old.uses, old.has_passed, old.broke) = (uses, has_passed, broke);
        }
        (None, _) => {
            // The worst of the others makes room, so that a new command can gather uses.
            let rivals = || recipes.iter().enumerate().filter(|(_, old)| old.purpose == new.purpose);
            let worst = rivals().max_by_key(|(_, old)| old.rank()).map(|(at, _)| at);
            if let Some(worst) = worst.filter(|_| rivals().count() >= RECIPES) {
                recipes.remove(worst);
            }
            recipes.push(new);
        }
    }
}

/// Drops all that quotes a step of these traces, and gives the traces that the dropped recipes have cited.
pub(super) fn forget(db: &Db, project: ProjectId, traces: &[Record<Trace>]) -> Result<Vec<Id>> {
    let mut gone = Vec::new();
    for line in traces.iter().filter_map(|trace| Some(trace.body.run.as_ref()?.line())) {
        gone.extend(line.actions().into_iter().map(|at| line.text_of(at)));
        gone.extend(line.readyings().into_iter().filter_map(|(_, change)| match change {
            Readying::Sets { command, .. } => Some(command),
            Readying::Clears(_) => None,
        }));
    }
    let quotes = |recipe: &mut Recipe| {
        traces.iter().any(|trace| trace.id == recipe.trace)
            || gone.contains(&recipe.command)
            || recipe.before.iter().any(|step| gone.contains(&step.command))
    };
    let mut cited = Vec::new();
    for mut record in Recipes::stored(db, project)? {
        cited.extend(record.body.recipes.extract_if(.., &quotes).map(|recipe| recipe.trace));
        for shell in &mut record.body.shells {
            shell.before.retain(|step| !gone.contains(&step.command));
        }
        db.update(&mut record)?;
    }
    Ok(cited)
}
