//! What an agent is told of the checks of its line, beyond what the line has shown it.

use super::Rerun;
use crate::excerpt;
use crate::memory::model::Run;
use crate::store::Id;
use crate::verdict::{Diagnostic, Kind, Verdict};

/// A remark names this many failing tests, and gives the causes of this many checks.
const NAMED_TESTS: usize = 5;
const EXPLAINED_CHECKS: usize = 2;
/// A text counts as shown if this much of its start is.
const COMPARED_BYTES: usize = 60;

/// What the agent knows of a line without any remark.
pub struct Shown<'a> {
    pub output: &'a str,
    /// It can tell from an exit code or a verdict that something has failed.
    pub has_failed: bool,
    pub trace: Option<Id>,
}

/// Gives the remarks without their brackets. Mostly there are none.
pub fn remarks(runs: &[Rerun], shown: &Shown) -> Vec<String> {
    let output = words(shown.output);
    let failed = || runs.iter().map(|rerun| &rerun.run).filter(|run| run.verdict() == Verdict::Failed);
    let (mut remarks, mut explained) = (Vec::new(), 0);
    for run in failed().take(NAMED_TESTS) {
        let is_dropped = run.is_observed && explained < EXPLAINED_CHECKS && !shows_cause(run, &output);
        if is_dropped || !shown.has_failed || runs.len() > 1 {
            remarks.push(heading(run, shown));
        }
        if is_dropped {
            explained += 1;
            let unseen = run.reading.gist.iter().filter(|line| !is_in(&output, line));
            remarks.extend(unseen.map(|line| format!("cause: {line}")));
        }
    }
    // Where no error is known for what it is, the cause may be anywhere in the output.
    let is_obscure = |run: &Run| {
        run.is_observed && run.reading.diagnostics.iter().all(|error| error.kind == Kind::Message)
    };
    if let Some(trace) =
        shown.trace.filter(|_| explained > 0 || (!shown.has_failed && failed().any(is_obscure)))
    {
        remarks
            .push(format!("its whole output is kept: term_read trace={trace}, or `termkeep read {trace}`"));
    }

    for rerun in runs {
        let name = rerun.run.name();
        remarks.extend(rerun.caveats().map(|caveats| format!("`{name}` passed, with {caveats}")));
        remarks.extend(
            rerun.run.reading.doubt.as_ref().map(|doubt| format!("`{name}` has not passed: {doubt}")),
        );
    }
    remarks.dedup();
    remarks
}

fn heading(run: &Run, shown: &Shown) -> String {
    let status =
        run.exit.filter(|exit| run.is_observed && *exit != 0).map(|exit| format!(" with exit {exit}"));
    let hidden = if shown.has_failed { "" } else { ", although the line's exit code hides that" };
    let mut tests: Vec<&str> = run
        .reading
        .diagnostics
        .iter()
        .filter(|error| error.kind == Kind::Test)
        .map(Diagnostic::label)
        .collect();
    tests.dedup();
    let names: Vec<String> = tests.iter().take(NAMED_TESTS).map(|test| excerpt::line(test, 100)).collect();
    let names = match tests.len().saturating_sub(NAMED_TESTS) {
        // An inferred verdict comes with the line that it rests on.
        _ if !run.is_observed
            && !shown.has_failed
            && let Some(cause) = run.reading.gist.first() =>
        {
            format!(": {}", excerpt::line(cause, 200))
        }
        _ if tests.is_empty() => String::new(),
        0 => format!("; failing: {}", names.join(", ")),
        more => format!("; failing: {} and {more} more", names.join(", ")),
    };
    format!("`{}` has failed{}{hidden}{names}", run.name(), status.unwrap_or_default())
}

/// Says whether the `output` has the first error of a run, or else all the lines that tell why it has failed.
fn shows_cause(run: &Run, output: &str) -> bool {
    match run.reading.diagnostics.first() {
        Some(first) if first.kind != Kind::Message && !first.message.is_empty() => {
            is_in(output, &first.message)
        }
        _ => run.reading.gist.iter().all(|line| is_in(output, line)),
    }
}

/// Says whether `output` has the start of `text`. Backticks set off what a message has gained from a later line.
fn is_in(output: &str, text: &str) -> bool {
    let text = words(text);
    let start = excerpt::head(&text, COMPARED_BYTES);
    start.trim_end_matches('…').split('`').all(|part| output.contains(part.trim()))
}

/// Leaves out the colours and the spacing, which differ between a terminal and a pipe.
fn words(text: &str) -> String {
    crate::ansi::strip(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
#[test]
fn a_verdicts_message_of_several_lines_is_found_in_the_output() {
    let message = "Expected: 10 `Actual: 9`";
    assert!(is_in(&words("Expected: 10\n  Actual: 9\n"), message));
    assert!(!is_in(&words("Expected: 10\n"), message));
}
