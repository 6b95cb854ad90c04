//! What the traces show between a failure and its pass, and how that is worded.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::diff;
use super::failure::{Failure, signatures};
use crate::excerpt;
use crate::memory::model::{Execution, Finding, Observation, Trace, Tried};
use crate::project::products::is_test_file;
use crate::shell_line::Subject;
use crate::store::{Db, Place, Record, Select};
use crate::verdict::{Kind, Reading, Verdict};

/// How many of the traces before a pass are looked at.
const WINDOW: usize = 200;
/// The clocks of two sessions differ by less than this.
const CLOCK_SLACK_MS: i64 = 250;
const MAX_COMMANDS: usize = 4;

/// This line of a fix's diff adds a `return` that gives nothing, perhaps behind a condition.
static EARLY_RETURN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\S+ \+ (.*[:){] *)?return( None| nil| undefined| Ok\(\(\)\))? *;? *\}? *((#|//).*)?$")
        .expect("a valid pattern")
});

/// A command that has passed, or a server that has come up.
pub(super) struct Pass<'a> {
    pub run: &'a Execution,
    pub subjects: &'a [Subject],
    pub reading: &'a Reading,
    pub place: Place,
    /// A server has none yet.
    pub trace: Option<&'a Record<Trace>>,
    pub began: i64,
    pub tried: &'a Tried,
}

impl Pass<'_> {
    /// Says whether the command had been running for more than `slack` at that time.
    pub fn was_running(&self, at: i64, slack: i64) -> bool {
        at > self.began + slack && at <= self.began.saturating_add_unsigned(self.run.duration_ms())
    }
}

/// Oldest first.
pub(super) fn traces_between(db: &Db, failure: &Record<Failure>, pass: &Pass) -> Result<Vec<Record<Trace>>> {
    let Failure { trace, workspace, .. } = &failure.body;
    let window = Select::Range(pass.place.project, failure.seq, pass.place.seq);
    let is_before = |other: &Record<Trace>| !pass.was_running(other.at, CLOCK_SLACK_MS);
    let mut between = db.select_where(window, WINDOW, is_before)?;
    between.retain(|other| {
        (other.seq, other.id) > (failure.seq, *trace) && pass.trace.is_none_or(|own| own.id != other.id)
    });
    // What was done in another worktree has not touched this one.
    let mut is_here = HashMap::new();
    let look_up = |key| db.conversation(key).is_ok_and(|conversation| conversation.workspace == *workspace);
    between.retain(|other| {
        let foreign = other.conversation.filter(|_| other.conversation != pass.place.conversation);
        foreign.is_none_or(|key| *is_here.entry(key).or_insert_with(|| look_up(key)))
    });
    between.reverse();
    Ok(between)
}

pub(super) fn what_came_between(
    db: &Db,
    between: &[Record<Trace>],
    failure: &Record<Failure>,
    pass: &Pass,
    is_variant: bool,
) -> Result<Observation> {
    let Failure { command, trace, .. } = &failure.body;
    let runs = between.iter().filter_map(|other| other.body.local_reading());
    let acted = runs.filter(|(run, reading)| {
        reading.outcome != Verdict::Failed && run.command != *command && run.line().may_mend()
    });
    let mut commands: Vec<String> = acted.map(|(run, _)| excerpt::line(&run.command, 160)).collect();
    let line = pass.run.line();
    let failed: Option<Record<Trace>> = db.get(trace.number)?;
    let is_same_line =
        failed.and_then(|failed| failed.body.run).is_some_and(|run| run.command == pass.run.command);
    if is_variant || (!is_same_line && line.has_check() && line.may_mend()) {
        commands.push(excerpt::line(&pass.run.command, 160));
    }

    commands.dedup();
    // The error of a failure that another has overtaken went early.
    if failure.body.is_overtaken {
        commands.truncate(MAX_COMMANDS);
    }
    commands.drain(..commands.len().saturating_sub(MAX_COMMANDS));

    let files: BTreeSet<&String> = between.iter().flat_map(|other| &other.body.files_modified).collect();
    let mut fix = Observation {
        commands,
        files_modified: files.into_iter().take(50).cloned().collect(),
        diff: diff::shortened(between.iter().rev().map(|other| diff::of_edit(&other.body))),
        traces: [*trace].into_iter().chain(pass.trace.map(|own| own.id)).collect(),
        signature: failure.body.diagnostics.iter().find_map(|error| error.signature()),
        errors: signatures(&failure.body.diagnostics),
        came_up: pass.reading.came_up,
        ..Observation::default()
    };
    conclude(&mut fix, &failure.body, false);
    Ok(fix)
}

/// Says whether tests have failed, and no other files than tests were changed before their pass.
fn changes_only_tests(fix: &Observation, failure: &Failure) -> bool {
    failure.diagnostics.iter().any(|error| error.kind == Kind::Test)
        && !fix.files_modified.is_empty()
        && fix.files_modified.iter().all(|file| is_test_file(Path::new(file)))
}

/// Says whether the pass came from making a test return early, which is a skip that no runner counts.
pub(super) fn disables_test(fix: &Observation, failure: &Failure) -> bool {
    changes_only_tests(fix, failure) && fix.diff.iter().any(|line| EARLY_RETURN.is_match(line))
}

/// Words a fix by what is known to have come between.
pub fn conclude(fix: &mut Observation, failure: &Failure, has_vanished_before: bool) {
    let command = excerpt::line(&failure.command, 120);
    let passed = if fix.came_up { "came up" } else { "passed" };
    (fix.finding, fix.title) = if changes_only_tests(fix, failure) {
        (Finding::Fix, format!("`{command}` failed, then {passed}; only tests were changed, not the code"))
    } else if !fix.commands.is_empty() || !fix.files_modified.is_empty() {
        (Finding::Fix, format!("`{command}` failed, then {passed}"))
    } else if fix.is_tree_unchanged && has_vanished_before {
        (
            Finding::Flaky,
            format!(
                "`{command}` is flaky: more than once it failed, then {passed} with no change seen between"
            ),
        )
    } else {
        (Finding::Unexplained, format!("`{command}` failed, then {passed}; what changed is unknown"))
    };
    fix.describe(&failure.error);
}
