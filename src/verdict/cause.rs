//! Cuts an output so that its cause stays: the errors with their context, and the end.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;
use std::ops::Range;

use super::findings::{Findings, Found};
use super::headlines::MAX_LINES;
use super::{Kind, Output, complaints, prefix};
use crate::excerpt;

/// A longer line is shown as its two ends.
const LINE_BYTES: usize = 400;
/// About what a note on lines left out takes.
const GAP_BYTES: usize = 28;
/// The share of the budget, in percent, that the end has before any error.
const END_SHARE: usize = 25;
/// An error this many lines from the end ranks half as high as one at the end.
const NEAR_LINES: u64 = 100;
/// Lines that are this far apart tell of different things.
const FAR_LINES: usize = 20;
/// The lines before and after an error, at first and then with each pass that there is room for.
const WINDOWS: [(usize, usize); 4] = [(1, 3), (2, 8), (4, 20), (10, 60)];

/// A line that tells of an error.
pub struct Anchor {
    pub at: usize,
    pub weight: u8,
    /// It is the last line of a command that failed, so its context is above it.
    pub closes: bool,
}

/// The same for lines that differ only in their numbers.
fn shape(line: &str) -> String {
    line.chars().filter(|c| !c.is_ascii_digit() && !c.is_whitespace()).take(LINE_BYTES).collect()
}

/// The most telling first. `is_failure` lets a mere word of complaint count too.
pub fn anchors(lines: &[(u64, &str)], findings: &Findings, is_failure: bool) -> Vec<Anchor> {
    let mut weights = vec![0; lines.len()];
    if is_failure {
        for (at, (_, line)) in lines.iter().enumerate().filter(|(_, (_, line))| line.len() < 2000) {
            let strength = complaints::strength(line);
            weights[at] = if strength > 0 && findings.is_trailer(at, line) { 1 } else { strength };
        }
    }
    for found in &findings.found {
        let weight = if found.diagnostic.kind == Kind::Finding { 4 } else { 5 };
        (weights[found.lines.0], weights[found.lines.1]) = (weight, weight);
    }

    // A cause stands shortly before the end of the command that failed, and a job may go on after that.
    // What was said many times did not stop it.
    let mut seen = HashSet::new();
    let mut anchors = Vec::new();
    let (mut distance, mut is_last_word) = (0, false);
    let first =
        findings.found.iter().find(|found| found.diagnostic.kind != Kind::Finding).map(|found| found.lines.0);

    for (at, (_, line)) in lines.iter().enumerate().rev() {
        let is_end = is_failure && line.len() < 2000 && complaints::ends_failure(line);
        distance = if is_end { 0 } else { distance + 1 };
        let closes = is_last_word && line.contains(char::is_alphabetic) && !findings.is_trailer(at, line);
        is_last_word = is_end || (is_last_word && !closes);

        let weight = if closes { weights[at].max(4) } else { weights[at] };
        if weight > 0 && seen.insert(shape(line)) {
            let distance = if Some(at) == first { 0 } else { distance };
            let rank = (distance + NEAR_LINES) << (2 * (5 - weight));
            anchors.push((rank, Anchor { at, weight, closes }));
        }
    }
    anchors.sort_by_key(|(rank, _)| *rank);
    anchors.into_iter().map(|(_, anchor)| anchor).collect()
}

struct Choice<'a> {
    lines: &'a [(u64, &'a str)],
    kept: BTreeSet<usize>,
    left: usize,
}

impl Choice<'_> {
    fn repeats(&self, at: usize) -> bool {
        let is_like = |other: Option<usize>| {
            other
                .and_then(|other| self.lines.get(other))
                .is_some_and(|(_, line)| shape(line) == shape(self.lines[at].1))
        };
        is_like(at.checked_sub(1)) && is_like(at.checked_sub(2)) && is_like(Some(at + 1))
    }

    /// Says whether there was room.
    fn keep(&mut self, at: usize) -> bool {
        if self.kept.contains(&at) || self.repeats(at) {
            return true;
        }
        let neighbours =
            [at.wrapping_sub(1), at + 1].iter().filter(|other| self.kept.contains(other)).count();
        let cost = self.lines[at].1.len().min(LINE_BYTES + 30) + 1 + GAP_BYTES;
        let Some(left) = (self.left + neighbours * GAP_BYTES).checked_sub(cost) else { return false };
        self.left = left;
        self.kept.insert(at);
        true
    }

    /// Keeps lines in that order for as long as more than `floor` bytes are left.
    fn keep_while(&mut self, order: impl Iterator<Item = usize>, floor: usize) {
        for at in order {
            if self.left <= floor || !self.keep(at) {
                return;
            }
        }
    }
}

/// About `budget` bytes of the lines numbered `all`.
pub fn excerpt(lines: &[(u64, &str)], anchors: &[Anchor], all: Range<u64>, budget: usize) -> String {
    let mut choice = Choice { lines, kept: BTreeSet::new(), left: budget.saturating_sub(GAP_BYTES) };
    choice.keep_while((0..lines.len()).rev(), budget * (100 - END_SHARE) / 100);
    for (pass, (before, after)) in WINDOWS.into_iter().enumerate() {
        // Each pass leaves some room for widening the windows that it has opened.
        let floor = if pass + 1 < WINDOWS.len() { choice.left / 4 } else { 0 };
        for Anchor { at, closes, .. } in anchors.iter().take(500) {
            let (before, after) = if *closes { (after * 3, 0) } else { (before, after) };
            choice.keep_while((*at..lines.len()).take(after + 1).chain((0..*at).rev().take(before)), floor);
        }
    }
    choice.keep_while((0..lines.len()).take(5), 0);
    choice.keep_while((0..lines.len()).rev(), 0);

    let (mut text, mut next) = (String::new(), all.start);
    let shown = choice.kept.iter().map(|at| (lines[*at].0, Some(lines[*at].1)));
    for (number, line) in shown.chain([(all.end, None)]) {
        if number > next {
            let _ = writeln!(text, "[lines {next}-{} left out]", number - 1);
        }
        text.extend(line.map(|line| excerpt::ends(line, LINE_BYTES) + "\n"));
        next = number + 1;
    }
    text
}

/// Gives the few lines that best say what went wrong, within about `budget` bytes. A failed test comes first, or else
/// a check's first diagnostic, and the rest keep their order.
pub fn gist(output: &Output, anchors: &[Anchor], is_check: bool, budget: usize) -> Vec<String> {
    let Output { printed, lines, findings, .. } = output;
    let is_routine = |at: &usize| complaints::is_routine(lines[*at].1);
    let says_something = |at: &usize| output.has_words(*at) && !is_routine(at);
    let told =
        anchors.iter().filter(|anchor| anchor.weight > 1 && !is_routine(&anchor.at)).take(50).flat_map(
            |anchor| {
                let whole =
                    findings.found.iter().find(|found| [found.lines.0, found.lines.1].contains(&anchor.at));
                let (first, last) = whole.map_or((anchor.at, anchor.at), |found| found.lines);
                let is_test = whole.is_some_and(|found| found.diagnostic.kind == Kind::Test);
                [first, last].into_iter().chain(output.reason_line(last).filter(|_| !is_test))
            },
        );

    // An exception's own line is given its place, which says more than the start of its traceback.
    let exception = |at: usize| {
        findings.found.iter().find(|found| found.lines.1 == at && found.diagnostic.kind == Kind::Exception)
    };
    let is_frame = |at: &usize| {
        ["Traceback (most", "File \"", "raise ", "The above exception", "During handling"]
            .iter()
            .any(|start| lines[*at].1.trim_start().starts_with(start))
    };
    let has_exception = findings.has(&[Kind::Exception]) || is_check;
    let bare = |at: usize| output.bare(at);
    let is_heading =
        |at: &usize| matches!(bare(*at).trim_end_matches(':').to_lowercase().as_str(), "failures" | "errors");

    // A quoted line of source may hold words of complaint, and is none.
    let is_source = |at: &usize| {
        let number = lines[*at].1.split_once(['|', '│']).map(|(number, _)| number.trim_matches([' ', '>']));
        is_check && number.is_some_and(|number| number.parse::<u32>().is_ok())
    };

    let mut order: Vec<usize> = told
        .filter(says_something)
        .filter(|at| !(is_heading(at) || is_source(at) || has_exception && is_frame(at)))
        .collect();
    if order.is_empty() || (is_check && findings.found.is_empty()) {
        // A line that counts failures may count passes too, which makes it read as calm.
        let counts_failures = |at: usize| {
            findings
                .summaries
                .iter()
                .any(|summary| summary.is_failure && (summary.start..=summary.at).contains(&at))
                && complaints::find_word(lines[at].1).is_some()
        };
        let complains = |at: usize| complaints::strength(lines[at].1) > 0 || counts_failures(at);
        order.extend(
            (0..lines.len()).rfind(|at| findings.is_summary(*at) && complains(*at) && !is_routine(at)),
        );
    }

    // Of turbo's closing lines, only the one that names the failed tasks says anything.
    if order.is_empty() && is_check {
        let last_words = findings.marks.iter().filter(|mark| mark.gives_up()).map(|mark| mark.at);
        order.extend(last_words.filter(|at| lines[*at].1.trim_start().starts_with("Failed: ")));
    }
    // Where lines were cut out, the last ones that are left need not be the command's last words.
    if order.is_empty() && output.is_cut() {
        return findings.failed_tests().take(1).map(|found| output.headline(found)).collect();
    }
    if order.is_empty() {
        order.extend((0..lines.len()).rev().filter(says_something).take(2));
    }
    if order.is_empty() {
        order.extend((0..lines.len()).rfind(|at| lines[*at].1.contains(char::is_alphabetic)));
    }

    let mut kept = std::collections::BTreeMap::new();
    let test = findings
        .failed_tests()
        .find(|found| !found.diagnostic.message.is_empty())
        .or(findings.failed_tests().next());
    let first = test.map(|found| output.headline(found));
    let mut left = budget.saturating_sub(first.as_ref().map_or(0, |first| first.len() + 3));
    order.retain(|at| test.is_none_or(|found| ![found.lines.0, found.lines.1].contains(at)));
    for at in order {
        let mut line = excerpt::line(bare(at), 240);
        line.extend(
            exception(at).and_then(|found| found.diagnostic.place()).map(|place| format!(" ({place})")),
        );
        if !kept.contains_key(&at) && line.len() + 3 <= left && kept.len() < MAX_LINES {
            left -= line.len() + 3;
            kept.insert(at, line);
        }
    }
    let own_line =
        |found: &Found| if found.diagnostic.kind == Kind::Exception { found.lines.1 } else { found.lines.0 };
    // Of lines that repeat, the last is the one that was kept.
    let kept_as = |at: usize| kept.keys().copied().find(|other| bare(*other) == bare(at));
    let is_sure = |found: &&Found| is_check || found.diagnostic.kind == Kind::Compiler;
    let diagnostic = findings.found.iter().filter(is_sure).map(own_line).find_map(kept_as);
    // A program has gone on from a mild complaint that stands far above a plain error.
    let error = kept.keys().copied().find(|at| complaints::strength(lines[*at].1) > 2);
    let earliest = kept.keys().copied().find(|at| error.is_none_or(|error| at + FAR_LINES > error));
    let start = test.map(|found| found.lines.0).or(diagnostic).or(earliest);
    let first = first.or_else(|| kept.remove(&start?));
    let mut gist: Vec<String> = first.into_iter().chain(kept.into_values()).collect();
    // In a monorepo, the prefix tells which package has failed.
    let source = start
        .map(|at| prefix::source(printed[at].1, lines[at].1))
        .filter(|source| source.contains(char::is_alphanumeric));
    if let Some((first, source)) = gist.first_mut().zip(source) {
        *first = format!("{}: {first}", excerpt::line(source, 60));
    }
    gist
}
