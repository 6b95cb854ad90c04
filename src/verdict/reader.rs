//! Reads an output line by line, and gathers what the rows find in it.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Captures;

use super::findings::{Findings, Found, Mark};
use super::formats::{FORMATS, Listing, Role};
use super::summary::{self, Summary};
use super::{Diagnostic, Kind, prefix};
use crate::excerpt;

const MAX_DIAGNOSTICS: usize = 2000;
const MESSAGE_BYTES: usize = 200;
/// A longer line is data, and no tool's message.
const LINE_BYTES: usize = 2000;
/// How far below a test's heading its report may reach.
const REPORT_LINES: usize = 400;
/// The values that a test has compared stand within this many lines below its message.
const VALUE_LINES: usize = 40;

/// Finds the rows that are worth trying on a line.
static GATES: LazyLock<Option<AhoCorasick>> =
    LazyLock::new(|| AhoCorasick::new(FORMATS.iter().map(|format| format.gate)).ok());

/// How far the reading of one task's lines has come. The lines of several tasks may be mixed.
#[derive(Default)]
struct Cursor {
    by_name: HashMap<String, Vec<usize>>,
    /// The test that is being reported, and the line of its heading.
    open: Option<(usize, usize)>,
    /// The diagnostic whose message is the next line.
    awaits_message: Option<usize>,
    /// A message whose test has not been named yet, with its line and its row.
    held: Option<(Diagnostic, usize, usize)>,
    last_found: Option<usize>,
    last_summary: Option<usize>,
    file: Option<String>,
    frame: Option<(usize, String, Option<u32>)>,
    listing: Option<Listing>,
}

#[derive(Default)]
struct Reader {
    findings: Findings,
    cursor: Cursor,
}

fn part(captures: &Captures, name: &str) -> Option<String> {
    captures
        .name(name)
        .map(|part| excerpt::line(part.as_str(), MESSAGE_BYTES))
        .filter(|part| !part.is_empty())
}

/// Turns unittest's `test_total (cart.Cart)` into the name that runs it.
fn test_name(name: String) -> String {
    let Some((own, path)) = name
        .strip_suffix(')')
        .and_then(|name| name.split_once(" ("))
        .filter(|(own, path)| !own.contains(' ') && !path.contains(' ') && path.contains('.'))
    else {
        return name;
    };
    if path.ends_with(own) { path.into() } else { format!("{path}.{own}") }
}

/// Reads `lines`, which are the `printed` ones without their prefixes.
pub fn read(printed: &[(u64, &str)], lines: &[(u64, &str)]) -> Findings {
    let source_of = |at: usize| prefix::source(printed[at].1, lines[at].1);
    let mut reader = Reader::default();
    let (mut source, mut others) = ("", HashMap::new());
    let mut rows = Vec::new();
    for (at, (_, line)) in lines.iter().enumerate().filter(|(_, (_, line))| line.len() <= LINE_BYTES) {
        if source_of(at) != source {
            let next = others.remove(source_of(at)).unwrap_or_default();
            others.insert(source, std::mem::replace(&mut reader.cursor, next));
            source = source_of(at);
        }
        let line = line.trim_end();
        let gates = GATES.iter().flat_map(|gates| gates.find_overlapping_iter(line));
        rows.clear();
        rows.extend(gates.map(|gate| gate.pattern().as_usize()));
        rows.sort_unstable();
        rows.dedup();

        let matched = rows.iter().find_map(|row| Some((*row, FORMATS[*row].captures(line)?)));
        reader.cursor.open.take_if(|(_, heading)| at > *heading + REPORT_LINES);

        let is_message = matched.as_ref().is_none_or(|(row, _)| may_be_message(FORMATS[*row].role));
        if !line.is_empty() && reader.take_message(is_message, line, at) {
            continue;
        }
        if matched.as_ref().is_none_or(|(row, _)| FORMATS[*row].role == Role::Fatal) {
            reader.take_rest(lines, at);
        }
        if let Some((row, captures)) = matched {
            reader.take(row, &captures, line, at);
        }
        if let Some(found) = reader.cursor.open.and_then(|(index, _)| reader.findings.found.get_mut(index))
            && (found.lines.1 + 1..found.lines.1 + VALUE_LINES).contains(&at)
        {
            found.diagnostic.take_values(line);
        }
    }

    let mut findings = reader.findings;
    let is_progress = |found: &Found| found.rows.iter().all(|row| FORMATS[*row].role == Role::Progress);
    let is_reported = findings.failed_tests().any(|found| !is_progress(found))
        || findings.test_summaries().next_back().is_some_and(|last| last.is_whole() && !last.is_failure);
    let mut seen = HashSet::new();
    findings.found.retain(|found| {
        let Diagnostic { file, line, test, message, .. } = found.diagnostic.clone();
        let place = test.is_none().then_some((line, message));
        !(is_reported && is_progress(found)) && seen.insert((source_of(found.lines.0), file, test, place))
    });
    findings.summaries.sort_by_key(|summary| summary.at);
    findings
}

fn is_test_file(path: &str) -> bool {
    let is_library =
        ["node_modules/", "node:", "-packages/", "/unittest/"].iter().any(|part| path.contains(part));
    !is_library && ["test", "Test", "spec"].iter().any(|word| path.contains(word))
}

fn may_be_message(role: Role) -> bool {
    use Role::*;
    !matches!(
        role,
        Starts(Kind::Test)
            | StartsAbove(_)
            | StartsBelow
            | Progress
            | Numbered
            | Summary(..)
            | Detail
            | Next
            | Begins
            | GivesUp
    )
}

impl Reader {
    /// Gives a line to the diagnostic that waits for one. mocha first goes on with the test's name.
    fn take_message(&mut self, is_message: bool, line: &str, at: usize) -> bool {
        let Some(index) = self.cursor.awaits_message.take().filter(|_| is_message) else { return false };
        let found = &mut self.findings.found[index];
        let is_numbered = found.rows.iter().any(|row| FORMATS[*row].role == Role::Numbered);
        match &mut found.diagnostic.test {
            Some(name)
                if is_numbered
                    && line.starts_with("       ")
                    && !name.ends_with(':')
                    && at < found.lines.0 + 8 =>
            {
                *name = excerpt::line(&format!("{name} {line}"), MESSAGE_BYTES);
                self.cursor.awaits_message = Some(index);
            }
            name => {
                name.iter_mut().for_each(|name| name.truncate(name.trim_end_matches(':').len()));
                found.diagnostic.message = excerpt::line(line, MESSAGE_BYTES);
                found.lines.1 = at;
            }
        }
        true
    }

    fn take(&mut self, row: usize, captures: &Captures, line: &str, at: usize) {
        let diagnostic = Diagnostic {
            kind: Kind::Exception,
            file: part(captures, "file"),
            line: summary::number(captures, "line"),
            test: part(captures, "test").map(test_name),
            message: part(captures, "message").unwrap_or_default(),
            reason: None,
            values: None,
        };
        // turbo says how many of its tasks have succeeded.
        let falls_short = summary::number(captures, "of")
            .is_some_and(|all| Some(all) != summary::number(captures, "total"));
        let is_bad = captures.name("bad").is_some() || falls_short;
        self.findings.marks.push(Mark { at, row, is_bad });

        let Self { findings, cursor } = self;
        let is_listed = |role| role != Role::Numbered || cursor.listing.is_some();
        match FORMATS[row].role {
            role @ (Role::StartsAbove(Kind::Test) | Role::Numbered) if is_listed(role) => {
                match cursor.listing {
                    Some(Listing::Skips) => findings.skipped.extend(diagnostic.test),
                    Some(Listing::Warnings) => {}
                    Some(Listing::Failures) | None => self.add_test(diagnostic, row, at, true),
                }
            }
            Role::Starts(Kind::Test) | Role::StartsBelow | Role::Progress => {
                self.add_test(diagnostic, row, at, false)
            }
            Role::Starts(kind) | Role::StartsAbove(kind) if cursor.open.is_none() => {
                self.add_placed(Diagnostic { kind, ..diagnostic }, row, at)
            }
            Role::Exception if cursor.open.is_none() => {
                let frame = cursor.frame.take().filter(|(line, ..)| at <= line + 6);
                let (file, line) =
                    frame.map_or((diagnostic.file, diagnostic.line), |(_, file, line)| (Some(file), line));
                let exception = Diagnostic { file, line, ..diagnostic };
                cursor.held = Some((exception.clone(), at, row));
                self.add(exception, row, at);
            }
            Role::Fatal if diagnostic.message.is_empty() => {}
            Role::Detail | Role::Fatal if cursor.open.is_none() => cursor.held = Some((diagnostic, at, row)),
            Role::Detail | Role::Fatal | Role::Exception => self.add_detail(diagnostic, at),
            role @ (Role::Frame | Role::StackFrame) => {
                if role == Role::Frame {
                    cursor.frame = diagnostic.file.clone().map(|file| (at, file, diagnostic.line));
                }
                if cursor.open.is_some() && diagnostic.file.as_deref().is_some_and(is_test_file) {
                    self.add_place(diagnostic, at);
                }
            }
            Role::Place => self.add_place(diagnostic, at),
            Role::Addition => {
                let last = cursor.last_found.map(|last| &mut findings.found[last]);
                if let Some(last) = last.filter(|last| at <= last.lines.1 + 4) {
                    last.diagnostic.message += &format!(" `{}`", diagnostic.message);
                }
            }
            Role::File => (cursor.file, cursor.open) = (diagnostic.file, None),
            Role::Lists(listing) => cursor.listing = Some(listing),
            Role::Next | Role::Passed | Role::Skipped => {
                findings.skipped.extend(diagnostic.test);
                (cursor.open, cursor.held) = (None, None);
            }
            Role::Snapshots => {
                findings.snapshots_written =
                    summary::sum([findings.snapshots_written, Some(summary::snapshots(captures))])
            }
            Role::Summary(kind, reach) => {
                self.add_summary(Summary::read(row, captures, at, kind, reach), line)
            }
            Role::Begins => {}
            Role::Echo => findings.echoes.push((at, diagnostic.message)),
            Role::GivesUp => {
                findings.trailers.insert(at);
                cursor.open = None;
            }
            Role::Trailer | Role::Succeeds => drop(findings.trailers.insert(at)),
            Role::Starts(_) | Role::StartsAbove(_) | Role::Numbered | Role::Empty(_) | Role::Refuses => {}
        }
    }

    /// Takes what shows itself only by the lines around it: rustc's errors with no code, and exceptions of any name.
    fn take_rest(&mut self, lines: &[(u64, &str)], at: usize) {
        let line = lines[at].1;
        let has_place = || lines.get(at + 1).is_some_and(|(_, next)| next.trim_start().starts_with("--> "));
        let blank = |kind, message: &str| Diagnostic::new(kind, excerpt::line(message, MESSAGE_BYTES));
        if let Some(message) =
            line.strip_prefix("error: ").filter(|_| self.cursor.open.is_none() && has_place())
        {
            self.add(blank(Kind::Compiler, message), 0, at);
        }

        let name = line.split(':').next().unwrap_or_default();
        let is_class = name.rsplit('.').next().is_some_and(|own| own.starts_with(char::is_uppercase))
            && !name.contains(' ');
        if let Some((_, file, number)) = self.cursor.frame.take_if(|(frame, ..)| is_class && at <= *frame + 3)
        {
            let exception = Diagnostic { file: Some(file), line: number, ..blank(Kind::Exception, line) };
            if self.cursor.open.is_some() {
                self.add_detail(Diagnostic { file: None, ..exception }, at)
            } else {
                self.add(exception, 0, at)
            }
        }
    }

    fn add_summary(&mut self, summary: Summary, line: &str) {
        let Self { findings, cursor } = self;
        findings.trailers.insert(summary.at);
        // mocha lists its failures below its summary.
        cursor.listing = (summary.is_failure && line.ends_with(" failing")).then_some(Listing::Failures);
        (cursor.open, cursor.held) = (None, None);
        match cursor.last_summary.map(|last| &mut findings.summaries[last]) {
            Some(last) if last.goes_on_in(&summary) => last.add(summary),
            _ => {
                cursor.last_summary = Some(findings.summaries.len());
                findings.summaries.push(summary);
            }
        }
    }

    fn add(&mut self, diagnostic: Diagnostic, row: usize, at: usize) {
        let index = self.findings.found.len();
        if index == MAX_DIAGNOSTICS {
            self.findings.is_partial = true;
            return;
        }
        self.cursor.awaits_message =
            (diagnostic.message.is_empty() && diagnostic.kind != Kind::Test).then_some(index);
        self.cursor.last_found = Some(index);
        self.findings.found.push(Found { diagnostic, lines: (at, at), rows: vec![row] });
    }

    /// Adds a diagnostic that may have its place in a line above.
    fn add_placed(&mut self, mut diagnostic: Diagnostic, row: usize, at: usize) {
        let is_note =
            ["note:", "help:", "in ", "In "].iter().any(|start| diagnostic.message.starts_with(start));
        if diagnostic.kind == Kind::Finding && is_note {
            return;
        }
        let mut start = at;
        if diagnostic.line.is_some() {
            diagnostic.file = diagnostic.file.or(self.cursor.file.clone());
        } else if let Some((above, file, line)) = self.cursor.frame.take_if(|(above, ..)| at <= *above + 2) {
            (start, diagnostic.file, diagnostic.line) = (above, Some(file), line);
        }
        self.add(diagnostic, row, start);
        if let Some(found) = self.findings.found.last_mut().filter(|found| found.lines.0 == start) {
            found.lines.1 = at;
        }
    }

    fn add_place(&mut self, place: Diagnostic, at: usize) {
        let open = self.cursor.open.map(|(index, _)| index);
        let Some(index) = open.or(self.cursor.last_found) else { return };
        let Found { diagnostic, lines, .. } = &mut self.findings.found[index];
        if diagnostic.file.is_none() && (open.is_some() || at <= lines.1 + 4) {
            (diagnostic.file, diagnostic.line) = (place.file, place.line);
            // ExUnit names the test, then its place, and then what went wrong.
            let is_below_name = diagnostic.message.is_empty() && at == lines.0 + 1;
            self.cursor.awaits_message = is_below_name.then_some(index);
        }
    }

    fn add_test(&mut self, mut test: Diagnostic, row: usize, at: usize, has_message_below: bool) {
        test.kind = Kind::Test;
        test.file = test.file.or(self.cursor.file.clone());
        let name =
            test.test.as_ref().or(test.file.as_ref()).map(|name| name.replace("::", ".")).unwrap_or_default();
        let found = &mut self.findings.found;
        let namesakes = self.cursor.by_name.get(&name);
        let same =
            namesakes.and_then(|all| all.iter().copied().find(|index| !found[*index].rows.contains(&row)));

        let index = same.unwrap_or(found.len());
        match found.get_mut(index) {
            Some(Found { diagnostic, lines, rows }) => {
                // A test's report says more than the line that showed it running.
                if has_message_below && rows.iter().all(|row| FORMATS[*row].role == Role::Progress) {
                    diagnostic.message.clear();
                    *lines = (at, at);
                }
                rows.push(row);
                let message =
                    Some(std::mem::take(&mut diagnostic.message)).filter(|message| !message.is_empty());
                *diagnostic = Diagnostic {
                    file: test.file.or(diagnostic.file.take()),
                    line: test.line.or(diagnostic.line),
                    message: message.unwrap_or(test.message),
                    values: diagnostic.values,
                    ..test
                };
            }
            None => {
                self.add(test, row, at);
                let is_added = index < self.findings.found.len();
                self.cursor.by_name.entry(name).or_default().extend(is_added.then_some(index));
            }
        }
        let Some(found) = self.findings.found.get(index) else { return self.cursor.open = None };
        self.cursor.open = Some((index, at));
        self.cursor.awaits_message =
            (has_message_below && found.diagnostic.message.is_empty()).then_some(index);

        // bun, and go when it is verbose, print a test's message before its name.
        let format = &FORMATS[row];
        let is_below = format.role == Role::StartsBelow;
        let is_its = |(_, _, row): &(Diagnostic, usize, usize)| {
            is_below || (!has_message_below && FORMATS[*row].programs == format.programs)
        };
        if let Some((held, line, _)) = self.cursor.held.take().filter(is_its) {
            self.add_detail(held, line);
        }
        if is_below {
            (self.cursor.open, self.cursor.awaits_message) = (None, None);
        }
    }

    fn add_detail(&mut self, detail: Diagnostic, at: usize) {
        let Some((index, _)) = self.cursor.open else { return };
        let Found { diagnostic, lines, .. } = &mut self.findings.found[index];
        if diagnostic.message.is_empty() {
            self.cursor.awaits_message = detail.message.is_empty().then_some(index);
            diagnostic.message = detail.message;
            if diagnostic.file.is_none() {
                diagnostic.file = detail.file;
            }
            diagnostic.line = diagnostic.line.or(detail.line);
            lines.1 = at;
        }
    }
}
