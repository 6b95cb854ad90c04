//! The lines that tools print, one row for each form. A row's pattern is tried, and compiled, only for a line that
//! holds its gate.
//!
//! A pattern may name a `file`, `line`, `test` and `message`. A summary names the part that holds its `counts` as words,
//! or else its `failed` and its `total`. A line with a `bad` part shows that the run has failed.

mod compiled;
mod general;
mod javascript;
mod runners;
mod scripted;

use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Regex};

use super::{Doubt, Kind};
use crate::shell_line::CheckKind;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The line starts a diagnostic.
    Starts(Kind),
    /// The line starts a diagnostic, whose message is the next line if it has none.
    StartsAbove(Kind),
    /// The line names a failed test below that test's message.
    StartsBelow,
    /// The line names a failed test as it runs. It counts only if no report follows.
    Progress,
    /// The line is a numbered test, which counts only under a row that `Lists` them.
    Numbered,
    /// The line heads a list of tests.
    Lists(Listing),
    /// The line is the message of the test that is being reported. With none in it, that is on the next line.
    Detail,
    /// The line is a detail, or else a diagnostic of its own.
    Exception,
    /// The line is a place that comes before its message, as the frame of a traceback does.
    Frame,
    /// The line is a frame of a stack, which may be in the file of the test that is being reported.
    StackFrame,
    /// The line says where the diagnostic before it is.
    Place,
    /// The line names the file of the diagnostics after it.
    File,
    /// The line adds to the message before it.
    Addition,
    /// The line starts another test, and so ends the report of the one before.
    Next,
    /// The line names a test that has passed, for a runner that does not count them.
    Passed,
    /// The line names a test that was skipped.
    Skipped,
    /// The line counts snapshots that were written, or stands for one.
    Snapshots,
    /// The line is the banner of a test runner that sums up each run that it begins.
    Begins,
    /// The line is a tool's summary, or a part of one.
    Summary(CheckKind, Reach),
    /// The line says that there was nothing to check.
    Empty(Doubt),
    /// The line is a task runner's echo of the command in its `message`.
    Echo,
    /// The line is a task runner's word that all has gone well.
    Succeeds,
    /// The line is a task runner's word that its task has failed.
    GivesUp,
    /// The line is such a word that also gives the cause.
    Refuses,
    /// The line is an error that ends a tool if nothing follows it.
    Fatal,
    /// The line says only that something before it has failed.
    Trailer,
}

/// What the tests of a list have in common.
#[derive(Clone, Copy, PartialEq)]
pub enum Listing {
    Failures,
    Skips,
    Warnings,
}

/// How much a summary tells of its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It covers a part of the run, such as one package.
    Part,
    /// It ends the run, but a line beside it may tell of a failure that it does not count.
    Whole,
    /// It ends the run and says by itself how that went.
    Final,
}

type Words = &'static [&'static str];

/// A role, a gate and a pattern.
struct Row(Role, &'static str, &'static str);

/// The rows that these programs print. With no program, any may print them.
struct Tool(Words, &'static [Row]);

pub struct Format {
    pub role: Role,
    pub gate: &'static str,
    pub programs: Words,
    /// Every line that matches starts with this text.
    start: &'static str,
    source: &'static str,
    pattern: OnceLock<Option<Regex>>,
}

impl Format {
    pub fn captures<'a>(&self, line: &'a str) -> Option<Captures<'a>> {
        line.starts_with(self.start)
            .then(|| self.pattern())?
            .filter(|pattern| pattern.is_match(line))?
            .captures(line)
    }

    fn pattern(&self) -> Option<&Regex> {
        // The ASCII classes compile many times faster than those of Unicode. pnpm pads its labels with thin spaces.
        let ascii = |source: &str| {
            source
                .replace(r"\d", "[0-9]")
                .replace(r"\w", "[[:word:]]")
                .replace(r"\s", "[ \t\u{2009}]")
                .replace(r"\S", "[^ \t]")
        };
        self.pattern.get_or_init(|| Regex::new(&ascii(self.source)).ok()).as_ref()
    }
}

/// Gives the plain text with which an anchored pattern starts. Most rows are ruled out by it, and need no compiling.
fn literal_start(source: &str) -> &str {
    let Some(source) = source.strip_prefix('^').filter(|source| !source.contains("|^")) else { return "" };
    let end = source.find(['\\', '(', '[', '.', '+', '*', '?', '{', '$']).unwrap_or(source.len());
    let is_optional = source[end..].starts_with(['*', '?', '{']);
    &source[..source.floor_char_boundary(end.saturating_sub(usize::from(is_optional)))]
}

const TEST: Role = Role::Starts(Kind::Test);
const TEST_ABOVE: Role = Role::StartsAbove(Kind::Test);
const COMPILER: Role = Role::Starts(Kind::Compiler);
const FINDING: Role = Role::Starts(Kind::Finding);
const SOME_TESTS: Role = Role::Summary(CheckKind::Test, Reach::Part);
const TALLY: Role = Role::Summary(CheckKind::Test, Reach::Whole);
const TESTS: Role = Role::Summary(CheckKind::Test, Reach::Final);
const BUILD: Role = Role::Summary(CheckKind::Build, Reach::Final);
const LINT: Role = Role::Summary(CheckKind::Lint, Reach::Final);
const NO_TEST: Role = Role::Empty(Doubt::NoTest);
const NO_MATCH: Role = Role::Empty(Doubt::NoMatch);
const NO_TASK: Role = Role::Empty(Doubt::NoTask);

/// The first row that matches a line has it.
pub static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
    let tools = [scripted::TOOLS, compiled::TOOLS, javascript::TOOLS, runners::TOOLS, general::TOOLS];
    let formats = |Tool(programs, rows): &'static Tool| {
        rows.iter().map(move |&Row(role, gate, source)| Format {
            role,
            gate,
            programs,
            start: literal_start(source),
            source,
            pattern: OnceLock::new(),
        })
    };
    tools.into_iter().flatten().flat_map(formats).collect()
});

#[cfg(test)]
#[test]
fn every_pattern_compiles() {
    FORMATS.iter().for_each(|format| assert!(format.pattern().is_some(), "{}", format.source));
}
