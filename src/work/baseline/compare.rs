//! Sorts the failures of a run into those that are new, those that the base has too, and those that cannot be told.

use std::fmt;

use serde::Serialize;

use super::Base;
use crate::excerpt;
use crate::memory::model::Run;
use crate::shell_line::CheckKind;
use crate::verdict::{Diagnostic, Kind, Reading, Verdict};

/// A summary names this many failures of each kind.
const NAMED: usize = 5;
/// A reading keeps the messages of this many failures.
const WITH_MESSAGES: usize = 30;
/// These say that something is missing around the code, which the work may have taken away or the copy may lack.
#[rustfmt::skip]
const MISSING: [&str; 14] = ["no module named", "modulenotfound", "importerror", "cannot find module", "cannot find package",
    "failed to resolve", "failed to load", "cannot load such file", "command not found", "no such file", "filenotfound", "enoent",
    "shared object", "connection refused"];

/// This is what the base says of a run. The lists hold the names of tests, or the messages of findings.
#[derive(Clone, Debug, Serialize)]
pub struct Against {
    pub base: Base,
    pub new: Vec<String>,
    pub already_failing: Vec<String>,
    pub unknown: Vec<String>,
    /// This says why some or all of the failures are unknown.
    pub because: Option<String>,
    /// This says how the check has gone at the base, where the lists do not.
    pub there: Option<String>,
}

/// This is a run of a check at the base.
pub struct Then<'a> {
    pub reading: &'a Reading,
    /// It has run all that today's run has, so a failure that it lacks is new.
    pub covers: bool,
    /// This says why a failure that it has too may still be the work's.
    pub doubt: Option<&'a str>,
}

enum Age {
    New,
    Old,
    Unknown(String),
}

impl Against {
    pub fn unknown(base: &Base, because: impl Into<String>) -> Self {
        Self { because: Some(because.into()), ..Self::empty(base) }
    }

    fn empty(base: &Base) -> Self {
        let (new, already_failing, unknown) = Default::default();
        Self { base: base.clone(), new, already_failing, unknown, because: None, there: None }
    }

    pub(super) fn of(base: &Base, run: &Run, then: &Then) -> Self {
        let (now, mut against) = (&run.reading, Self::empty(base));
        match (now.outcome, then.reading.outcome) {
            (_, Verdict::Unknown) => {
                let doubt = then.reading.doubt.as_ref().map(|doubt| format!(": {doubt}")).unwrap_or_default();
                return Self::unknown(base, format!("the check has neither passed nor failed there{doubt}"));
            }
            (Verdict::Failed, _) => {}
            (_, Verdict::Passed) => return Self { there: Some("it passes there".into()), ..against },
            (_, Verdict::Failed) => {
                return Self {
                    there: Some(format!("it fails there, with {}", cause(then.reading))),
                    ..against
                };
            }
        }

        let mut unmatched: Vec<&Diagnostic> = then.reading.diagnostics.iter().collect();
        for (index, error) in now.diagnostics.iter().enumerate() {
            let same = unmatched.iter().position(|old| error.is_same_as(old));
            let age = match same.map(|at| unmatched.remove(at)) {
                Some(_) => age_of_shared(run, index, error, then),
                None => age_of_own(run, error, then),
            };
            let name = name_among(error, &now.diagnostics);
            match age {
                Age::New => against.new.push(name),
                Age::Old => against.already_failing.push(name),
                Age::Unknown(because) => {
                    against.unknown.push(name);
                    against.because.get_or_insert(because);
                }
            }
        }
        if now.diagnostics.is_empty() {
            match then.reading.outcome {
                Verdict::Passed if then.covers => against.new.push(run.name()),
                _ => against.because = Some("the output names no failure that could be compared".into()),
            }
        } else if !now.is_complete && !against.already_failing.is_empty() {
            against.there = Some("more may fail here than the output names".into());
        }
        against
    }

    /// Gives the lists in words, without the base.
    pub fn summary(&self) -> String {
        let list = |names: &[String], what: &str| {
            let more = if names.len() > NAMED { ", …" } else { "" };
            let named = names[..names.len().min(NAMED)].join(", ");
            (!names.is_empty()).then(|| format!("{} {what} ({named}{more})", names.len()))
        };
        let mut parts: Vec<String> = list(&self.new, "new")
            .into_iter()
            .chain(list(&self.already_failing, "already failing"))
            .collect();
        if let Some(because) = &self.because {
            let which = list(&self.unknown, "unknown").filter(|_| !parts.is_empty());
            parts.push(format!("{}, because {because}", which.as_deref().unwrap_or("unknown")));
        }
        let lists = Some(parts.join(", ")).filter(|lists| !lists.is_empty());
        lists.into_iter().chain(self.there.clone()).collect::<Vec<_>>().join("; ")
    }
}

impl fmt::Display for Against {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "against {}: {}", self.base, self.summary())
    }
}

/// Gives the label of an error, with its file or its class where one of `all` has the same label elsewhere.
fn name_among(error: &Diagnostic, all: &[Diagnostic]) -> String {
    let alike = || all.iter().filter(|other| other.label() == error.label());
    let has_namesake = alike().any(|other| other.file == error.file && other.test != error.test);
    let name = excerpt::line(error.test.as_deref().filter(|_| has_namesake).unwrap_or(error.label()), 60);
    match &error.file {
        Some(file) if alike().any(|other| other.file != error.file) => format!("{name} in {file}"),
        _ => name,
    }
}

fn lacks_something(error: &Diagnostic) -> bool {
    let message = error.message.to_lowercase();
    MISSING.iter().any(|phrase| message.contains(phrase))
}

fn cause(reading: &Reading) -> String {
    let first =
        reading.diagnostics.first().map(Diagnostic::to_string).or_else(|| reading.gist.first().cloned());
    first.map_or("no output".into(), |text| format!("`{}`", excerpt::line(&text, 160)))
}

/// Says whether an error is one of the things that the check counts: a test of a test run, or a finding of another check.
fn is_counted(run: &Run, error: &Diagnostic) -> bool {
    match error.kind {
        // A runner reports a file that it cannot load as if it were a test.
        Kind::Test => {
            error.test.is_some()
                && !["failed to run", "SyntaxError"].iter().any(|sign| error.to_string().contains(sign))
        }
        Kind::Compiler | Kind::Finding => run.line().checks().all(|(_, check)| check.kind != CheckKind::Test),
        Kind::Exception | Kind::Message => false,
    }
}

fn age_of_shared(run: &Run, index: usize, error: &Diagnostic, then: &Then) -> Age {
    let shown = excerpt::line(&error.to_string(), 160);
    Age::Unknown(match then.doubt {
        _ if lacks_something(error) => format!("something is missing there too: `{shown}`"),
        _ if !is_counted(run, error) => {
            format!("the check stops there too, with `{shown}`, which may hide other failures")
        }
        _ if index >= WITH_MESSAGES && error.message.is_empty() => {
            format!("the same tests fail there, but only the first {WITH_MESSAGES} errors are compared")
        }
        Some(doubt) => format!("the same fails there, but {doubt}"),
        None => return Age::Old,
    })
}

fn age_of_own(run: &Run, error: &Diagnostic, then: &Then) -> Age {
    let old = &then.reading.diagnostics;
    let namesake =
        old.iter().find(|old| error.test.is_some() && old.test == error.test && old.file == error.file);
    // A compiler, a task and cargo stop at the first part that fails, and what is mended there lets them go further.
    let may_stop = error.kind == Kind::Compiler
        || run.line().checks().any(|(_, check)| check.is_indirect || check.tool.starts_with("cargo"));
    let still_fails = |old: &Diagnostic| run.reading.diagnostics.iter().any(|now| now.is_at_place_of(old));
    let has_run_as_many =
        then.reading.tests_run.zip(run.reading.tests_run).is_some_and(|(then, now)| then >= now);

    Age::Unknown(match namesake {
        Some(old) if old.message == error.message => {
            format!("{} fails there with other values", excerpt::line(old.label(), 60))
        }
        Some(old) => {
            format!(
                "{} fails there with another error: `{}`",
                excerpt::line(old.label(), 60),
                excerpt::line(&old.message, 160)
            )
        }
        None if !then.covers => "no run there is known to have included it".into(),
        None if then.reading.outcome == Verdict::Passed => return Age::New,
        None if old.is_empty()
            || old.iter().any(|old| !is_counted(run, old) || (lacks_something(old) && !still_fails(old))) =>
        {
            format!("the check stops there with {}", cause(then.reading))
        }
        None if !then.reading.is_complete => "the list of the failures there is incomplete".into(),
        None if may_stop && !has_run_as_many && !old.iter().all(still_fails) => {
            format!("the check may have stopped there before it, at {}", cause(then.reading))
        }
        None => return Age::New,
    })
}
