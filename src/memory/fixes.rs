//! Follows a command from its failure to its pass, and keeps what came between for the next time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Memory;
use super::command_line::{is_assertion, only_looks};
use super::errors::{error_lines, signature};
use super::model::{Finding, Observation, Run, Trace, redact_all};
use crate::project::{Project, TreeState};
use crate::redact::Redactor;
use crate::store::{Body, Db, Id, Kind, ProjectId, Record, Select};
use crate::{digest, excerpt};

/// Ctrl-C, which says nothing about the command.
const INTERRUPTED: i32 = 130;
const SPOOL_TIME: Duration = Duration::from_millis(500);

/// The latest failure of a command with one error. It is deleted when the command passes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub command: String,
    pub workspace: String,
    /// Where it ran, if that is not the top of the workspace.
    #[serde(default)]
    pub directory: Option<String>,
    pub exit: i32,
    pub error: Vec<String>,
    pub trace: Id,
    signature: String,
    tree: Option<TreeState>,
}

impl Body for Failure {
    const KIND: Kind = Kind::Failure;

    fn redact(&mut self, redactor: &Redactor) {
        redact_all(redactor, [&mut self.command, &mut self.signature].into_iter().chain(&mut self.error));
    }

    fn key(&self) -> Option<String> {
        Some(command_key(self.directory.as_ref().unwrap_or(&self.workspace), &self.command))
    }
}

impl Failure {
    /// Such as `cat` of a missing file, which says nothing about the work.
    pub fn is_incidental(&self) -> bool {
        only_looks(&self.command) && !is_assertion(&self.command)
    }
}

/// What the working tree showed as a command ended. Only a caller that was there can know.
#[derive(Default)]
pub struct Witness {
    tree: Option<TreeState>,
    /// The files that have changed since each earlier failure.
    changed: HashMap<Id, Vec<String>>,
}

fn command_key(directory: &str, command: &str) -> String {
    digest::of([directory].into_iter().chain(command.split_whitespace()))
}

/// The same line in another folder is another command, unless it picks its own folder.
fn directory(run: &Run, workspace: &str) -> Option<String> {
    if run.command.trim_start().starts_with("cd ") || !run.cwd.is_absolute() {
        return None;
    }
    let real = std::fs::canonicalize(&run.cwd).unwrap_or_else(|_| run.cwd.clone());
    Some(real.to_string_lossy().into_owned()).filter(|real| real != workspace)
}

fn run_key(run: &Run, workspace: &str) -> String {
    command_key(directory(run, workspace).as_deref().unwrap_or(workspace), &run.command)
}

fn failed(run: &Run, output: &str) -> Option<i32> {
    // `grep` and `test` say "no" by failing, and then print nothing.
    let said_no = output.trim().is_empty() && only_looks(&run.command) && !is_assertion(&run.command);
    run.exit.filter(|exit| !said_no && ![0, INTERRUPTED].contains(exit))
}

impl Memory {
    /// Looks at the working tree if the command that has just ended makes that worthwhile.
    pub fn witness(&self, project: ProjectId, checkout: &Project, trace: &Trace) -> Result<Witness> {
        let Some(run) = trace.local_run() else { return Ok(Witness::default()) };
        // Hooks may have spooled the failure that this command mends, or the fix for its error.
        if !self.spooled().is_empty() {
            let _ = Self::new(self.caller.clone(), Duration::ZERO).drain_spool(Instant::now() + SPOOL_TIME);
        }
        if failed(run, &trace.output()).is_some() {
            return Ok(Witness { tree: checkout.tree().ok(), ..Witness::default() });
        }
        let key = run_key(run, &checkout.root.to_string_lossy());
        let earlier: Vec<Record<Failure>> =
            self.store.read(|db| db.select(Select::Key(project, &key), 10))?;
        let Some(now) = (!earlier.is_empty()).then(|| checkout.tree().ok()).flatten() else {
            return Ok(Witness::default());
        };
        let changed = earlier
            .iter()
            .filter_map(|failure| Some((failure.id, checkout.changes(failure.body.tree.as_ref()?, &now))));
        Ok(Witness { tree: None, changed: changed.collect() })
    }

    /// What preceded the pass when this trace's error was last seen. A fix counts for more than a flaky pass.
    pub fn earlier_fix(&self, id: Id) -> Result<Option<Record<Observation>>> {
        self.store.read(|db| {
            let trace: Record<Trace> = db.require(id)?;
            let output = trace.body.output();
            let Some(run) = trace.body.local_run().filter(|run| failed(run, &output).is_some()) else {
                return Ok(None);
            };
            let known = db.select::<Observation>(
                Select::Key(trace.project, &digest::of([signature(run, &error_lines(&output))])),
                10,
            )?;
            Ok(known.into_iter().min_by_key(|known| known.body.finding != Finding::Fix))
        })
    }
}

pub(super) fn follow(db: &Db, trace: &Record<Trace>, workspace: &str, witness: &Witness) -> Result<()> {
    let Some(run) = trace.body.local_run().filter(|run| run.exit.is_some()) else { return Ok(()) };
    let mut earlier: Vec<Record<Failure>> =
        db.select(Select::Key(trace.project, &run_key(run, workspace)), 10)?;
    earlier.retain(|failure| failure.at <= trace.at);
    let output = trace.body.output();
    if let Some(exit) = failed(run, &output) {
        let error = error_lines(&output);
        let signature = signature(run, &error);
        for (_, old) in
            earlier.iter().enumerate().filter(|(newer, old)| old.body.signature == signature || *newer >= 4)
        {
            db.delete(old.id)?;
        }
        let failure = Failure {
            command: run.command.clone(),
            workspace: workspace.into(),
            directory: directory(run, workspace),
            exit,
            error,
            trace: trace.id,
            signature,
            tree: witness.tree.clone(),
        };
        db.insert(digest::ordered_uuid(), trace.place(), failure)?;
    } else if run.exit == Some(0) {
        for failure in earlier {
            db.insert(
                digest::ordered_uuid(),
                trace.place(),
                what_came_between(db, &failure, trace, witness)?,
            )?;
            db.delete(failure.id)?;
        }
    }
    Ok(())
}

fn what_came_between(
    db: &Db,
    failure: &Record<Failure>,
    pass: &Record<Trace>,
    witness: &Witness,
) -> Result<Observation> {
    let Failure { command, trace, error, signature, .. } = &failure.body;
    let mut between: Vec<Record<Trace>> =
        db.select(Select::Between(pass.project, failure.at - 1, pass.at), 200)?;
    between.retain(|other| (other.at, other.id) > (failure.at, *trace) && other.id != pass.id);
    let runs = between.iter().rev().filter_map(|other| other.body.local_run());
    let acted =
        runs.filter(|run| run.exit.unwrap_or(0) == 0 && run.command != *command && !only_looks(&run.command));
    let mut commands: Vec<String> = acted.map(|run| excerpt::line(&run.command, 160)).collect();
    commands.dedup();
    commands.drain(..commands.len().saturating_sub(6));
    let edited = || {
        between
            .iter()
            .flat_map(|other| &other.body.files_modified)
            .cloned()
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    };
    // The tree does not show an edit to a file that git ignores.
    let seen = witness.changed.get(&failure.id).filter(|changed| !changed.is_empty());
    let mut files: Vec<String> = seen.cloned().unwrap_or_else(edited);
    files.truncate(50);
    let command = excerpt::line(command, 120);
    let (finding, title) = match commands.is_empty() && files.is_empty() {
        true => (
            Finding::Flaky,
            format!("`{command}` is flaky: it failed, then passed with no change seen between"),
        ),
        false => (Finding::Fix, format!("`{command}` failed, then passed")),
    };
    let part = |name: &str, items: &[String], separator| {
        (!items.is_empty()).then(|| format!("{name}: {}", items.join(separator)))
    };
    let description =
        [part("Error", error, " | "), part("Ran", &commands, "; "), part("Changed", &files, ", ")]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n");
    Ok(Observation {
        finding,
        title,
        description,
        commands,
        files_modified: files,
        traces: vec![*trace, pass.id],
        signature: Some(signature.clone()),
    })
}
