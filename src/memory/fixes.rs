//! Follows a command from its failure to its pass, and keeps what came between for the next time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Memory;
use super::model::{Finding, Observation, Run, Trace, redact_all};
use crate::project::{Project, TreeState};
use crate::redact::Redactor;
use crate::store::{Body, Db, Id, Kind, ProjectId, Record, Select};
use crate::{digest, excerpt};

const COMPLAINTS: [&str; 17] = [
    "error",
    "fail",
    "panic",
    "fatal",
    "exception",
    "not found",
    "no such",
    "cannot",
    "can't",
    "could not",
    "denied",
    "refused",
    "undefined",
    "missing",
    "invalid",
    "assert",
    "unable",
];
/// Programs that change nothing unless their output is redirected.
const LOOKERS: [&str; 31] = [
    "ls", "cat", "cd", "pwd", "echo", "printf", "grep", "rg", "head", "tail", "less", "wc", "which", "true",
    "sleep", "clear", "diff", "stat", "file", "tree", "ps", "nl", "jq", "cut", "tr", "du", "date", "type",
    "test", "[", "",
];
/// Words of a date or a time.
const CALENDAR: &str = "Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec AM PM";
/// A number after one of these says which error it is.
const CODES: [&str; 4] = ["http", "status", "errno", "code"];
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

fn is_assertion(command: &str) -> bool {
    matches!(command.split_whitespace().next(), Some("test" | "["))
}

pub(super) fn only_looks(command: &str) -> bool {
    let looks = |step: &str| match step.split_whitespace().collect::<Vec<_>>()[..] {
        ["git", "status" | "diff" | "log" | "show" | "branch", ..] | ["env"] | [] => true,
        ["sed", "-n", ..] => !step.contains(" -i"),
        ["find", ..] => !step.contains("-delete") && !step.contains("-exec"),
        [program, ..] => LOOKERS.contains(&program),
    };
    !command.replace("2>&1", "").replace(">&2", "").replace(">/dev/null", "").contains('>')
        && command.replace("2>&1", "").split(['&', ';', '|', '\n']).all(looks)
}

/// The lines that say what went wrong, or else the last ones.
pub fn error_lines(output: &str) -> Vec<String> {
    let output = crate::ansi::strip(output);
    let lines: Vec<&str> =
        output.lines().map(str::trim).filter(|line| line.contains(char::is_alphabetic)).collect();
    let complains = |line: &str| {
        let line = line.to_lowercase();
        !line.ends_with(" ok")
            && !line.starts_with("warning")
            && COMPLAINTS.iter().any(|word| line.contains(word))
    };
    // A complaint that ends in a colon has its reason on the next line.
    let chosen = (0..lines.len()).filter(|&at| {
        complains(lines[at]) || (at > 0 && lines[at - 1].ends_with(':') && complains(lines[at - 1]))
    });
    let chosen: Vec<usize> = chosen.take(5).collect();
    let chosen =
        if chosen.is_empty() { (lines.len().saturating_sub(2)..lines.len()).collect() } else { chosen };
    chosen.into_iter().map(|at| excerpt::line(lines[at], 200)).collect()
}

/// The error without what differs from one run to the next: paths, pids, times and line numbers.
fn signature(run: &Run, error: &[String]) -> String {
    let steady = |word: &str| {
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        let located = bare
            .split_once([':', '('])
            .is_some_and(|(file, rest)| file.contains('.') && rest.starts_with(|c: char| c.is_ascii_digit()));
        let pieces = word.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|piece| !piece.is_empty());
        // `E0425` names an error; `12ms`, `0x7f` and a hash do not.
        let varies = |piece: &&str| {
            let hash = piece.len() >= 7 || (piece.len() >= 4 && word.matches('-').count() >= 4);
            piece.starts_with(|c: char| c.is_ascii_digit())
                || (hash && piece.chars().all(|c| c.is_ascii_hexdigit()))
                || CALENDAR.split(' ').any(|name| name == *piece)
        };
        let kept: Vec<&str> = pieces.filter(|piece| !varies(piece)).collect();
        if word.contains('/') || located { String::new() } else { kept.join(" ") }
    };
    let all: Vec<&str> = error.iter().flat_map(|line| line.split_whitespace()).collect();
    let bare = |at: usize| all[at].trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let is_code =
        |at: usize| at > 0 && CODES.contains(&bare(at - 1).as_str()) && bare(at).parse::<u16>().is_ok();
    let words: Vec<String> = (0..all.len())
        .map(|at| if is_code(at) { bare(at) } else { steady(all[at]) })
        .filter(|word| !word.is_empty())
        .collect();
    // A bare "FAILED" could be anything, so it is known only together with its command.
    if words.len() < 3 {
        format!("{} (from {})", words.join(" "), excerpt::line(&run.command, 200))
    } else {
        words.join(" ")
    }
}

fn failed(run: &Run, output: &str) -> Option<i32> {
    // `grep` and `test` say "no" by failing, and then print nothing.
    let said_no = output.trim().is_empty() && only_looks(&run.command) && !is_assertion(&run.command);
    run.exit.filter(|exit| !said_no && ![0, INTERRUPTED].contains(exit))
}

impl Memory {
    /// Looks at the working tree if the command that has just ended makes that worthwhile.
    pub fn witness(&self, project: ProjectId, checkout: &Project, trace: &Trace) -> Result<Witness> {
        let Some(run) = &trace.run else { return Ok(Witness::default()) };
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
            let Some(run) = trace.body.run.as_ref().filter(|run| failed(run, &output).is_some()) else {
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
    let Some(run) = trace.body.run.as_ref().filter(|run| run.exit.is_some()) else { return Ok(()) };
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
        db.insert(digest::uuid(), trace.place(), failure)?;
    } else if run.exit == Some(0) {
        for failure in earlier {
            db.insert(digest::uuid(), trace.place(), what_came_between(db, &failure, trace, witness)?)?;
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
    let runs = between.iter().rev().filter_map(|other| other.body.run.as_ref());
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

#[cfg(test)]
mod tests {
    use super::*;

    fn of(output: &str) -> String {
        signature(&Run { command: "make".into(), ..Run::default() }, &error_lines(output))
    }

    #[test]
    fn a_signature_ignores_where_and_when_but_not_what() {
        let first = of("12:01:07 [pid 411] /tmp/a/main.c:12:5: error[E0425]: cannot find `port` (3ms)");
        assert_eq!(first, "pid error E0425 cannot find port");
        assert_eq!(first, of("noise\n09:59:31 [pid 7] lib.c:99:1: error[E0425]: cannot find `port` (120ms)"));
        assert_ne!(
            first,
            of("12:01:07 [pid 411] /tmp/a/main.c:12:5: error[E0425]: cannot find `host` (3ms)")
        );
        assert_eq!(of("FAILED"), "FAILED (from make)");
    }

    #[test]
    fn a_signature_ignores_dates_ids_and_colour_but_not_codes() {
        let first = of("Mon Jan 4 job a3f1c2d4-b7e2-4c1d-a9f0-1c2d3e4f5a6b failed with status 404");
        assert_eq!(first, "job failed with status 404");
        assert_eq!(
            first,
            of("Tue Feb 9 job 03f1c2d4-17e2-4c1d-b111-ac2d3e4f5a6b \x1b[31mfailed\x1b[0m with status 404")
        );
        assert_ne!(first, of("job failed with status 500"));
    }
}
