//! Reads the log: any line by number, without going through the ones before.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::segments::LOG;
use super::{Tail, invisible};
use crate::excerpt;

/// A longer line is shown as its two ends, unless all fits.
const LINE_BYTES: usize = 2000;

pub struct Log {
    dir: PathBuf,
    tail: Tail,
    numbered: bool,
    /// A joined log has the lines of these stretches of other logs, and none of its own.
    parts: Vec<(Log, Range<u64>)>,
}

/// Some lines of the log as text, within a budget.
#[derive(Debug, Default)]
pub struct Excerpt {
    pub text: String,
    /// The lines that did not fit.
    pub left_out: Option<Range<u64>>,
    /// On a difference between its lines that cannot be seen.
    pub remark: Option<&'static str>,
}

impl Log {
    pub fn new(dir: &Path, tail: Tail) -> Self {
        Self { dir: dir.into(), tail, numbered: false, parts: Vec::new() }
    }

    /// Makes one log of stretches of several, numbered through.
    pub fn joined(parts: Vec<(Self, Range<u64>)>) -> Self {
        let count: u64 = parts.iter().map(|(_, lines)| lines.end.saturating_sub(lines.start)).sum();
        Self { parts, ..Self::new(Path::new(""), Tail { first: 1 + count, lines: Vec::new() }) }
    }

    /// Opens a log that is all on disk, if `dir` has one.
    pub fn written_in(dir: &Path) -> Option<Self> {
        let last = LOG.list(dir).pop()?;
        let lines = memchr::memchr_iter(b'\n', &fs::read(LOG.path(dir, last)).ok()?).count() as u64;
        Some(Self::new(dir, Tail { first: last.saturating_add(lines), lines: Vec::new() }))
    }

    /// Its excerpts start each line with its number.
    pub fn numbered(self) -> Self {
        Self { numbered: true, ..self }
    }

    /// All its line numbers.
    pub fn range(&self) -> Range<u64> {
        1..self.tail.first + self.tail.lines.len() as u64
    }

    /// The first line that is still on screen, and so may change.
    pub fn first_open_line(&self) -> u64 {
        self.tail.first
    }

    /// The stretches of `range` that are each stored in one place, in order.
    fn blocks(&self, range: &Range<u64>) -> Vec<Range<u64>> {
        let mut starts = if range.start < self.tail.first { LOG.list(&self.dir) } else { Vec::new() };
        starts.retain(|&start| start < self.tail.first);
        starts.extend([self.tail.first, self.range().end]);
        starts
            .windows(2)
            .map(|pair| pair[0]..pair[1])
            .filter(|block| block.start < range.end && range.start < block.end)
            .collect()
    }

    /// The lines of `block` that are in `range`, each with its newline, and the first one's number.
    fn read(&self, block: &Range<u64>, range: &Range<u64>) -> (u64, String) {
        let mut bytes = if block.start == self.tail.first {
            self.tail.lines.iter().flat_map(|line| [line, "\n"]).collect::<String>().into_bytes()
        } else {
            fs::read(LOG.path(&self.dir, block.start)).unwrap_or_default()
        };
        // A kill or a full disk can cut a write short in the middle of a line.
        bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |newline| newline + 1));

        let first = block.start.max(range.start);
        let after = |bytes: &[u8], lines: u64| match lines.checked_sub(1) {
            None => 0,
            Some(last) => memchr::memchr_iter(b'\n', bytes)
                .nth(last as usize)
                .map_or(bytes.len(), |newline| newline + 1),
        };
        bytes.drain(..after(&bytes, first - block.start));
        bytes.truncate(after(&bytes, block.end.min(range.end).saturating_sub(first)));
        (
            first,
            String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()),
        )
    }

    /// The lines of `range` a block at a time. Lines that the size cap dropped are simply absent.
    pub fn chunks(&self, range: Range<u64>) -> impl DoubleEndedIterator<Item = (u64, String)> {
        // Each block comes with its log, the lines that are wanted of that, and the numbers that the first has there and here.
        let mut blocks = Vec::new();
        let (own, mut start) = (self.parts.is_empty().then(|| (self, self.range())), 1);
        for (log, lines) in self.parts.iter().map(|(log, lines)| (log, lines.clone())).chain(own) {
            let there = |number: u64| lines.start.saturating_add(number.saturating_sub(start)).min(lines.end);
            let wanted = there(range.start)..there(range.end);
            let found = if wanted.is_empty() { Vec::new() } else { log.blocks(&wanted) };
            blocks.extend(found.into_iter().map(|block| (log, block, wanted.clone(), lines.start, start)));
            start += lines.end.saturating_sub(lines.start);
        }
        blocks.into_iter().map(|(log, block, wanted, there, here)| {
            let (first, text) = log.read(&block, &wanted);
            (first - there + here, text)
        })
    }

    /// Says which lines of `range` are gone, if any are.
    pub fn gone(&self, range: Range<u64>) -> Option<String> {
        Some(self.gaps(range)).filter(|gaps| !gaps.is_empty()).map(|gaps| are_gone(&gaps))
    }

    /// Gives the stretches of `range` that are gone.
    pub fn gaps(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let (mut next, end) = (range.start.max(1), range.end.min(self.range().end));
        let mut gaps = Vec::new();
        for (first, text) in self.chunks(next..end).chain([(end, String::new())]) {
            gaps.extend((first > next).then_some(next..first));
            next = first + memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64;
        }
        gaps
    }

    /// As many lines from the start of `range` as fit `budget` bytes.
    pub fn start(&self, range: Range<u64>, budget: usize) -> Excerpt {
        let whole = self.start_with(range.clone(), budget, budget);
        if whole.left_out.is_none() { whole } else { self.start_with(range, budget, LINE_BYTES.min(budget)) }
    }

    /// A line is cut to `longest` bytes.
    fn start_with(&self, range: Range<u64>, budget: usize, longest: usize) -> Excerpt {
        let range = range.start.max(1)..range.end.min(self.range().end);
        let mut text = String::new();
        let mut next = range.start;
        for (first, chunk) in self.chunks(range.clone()) {
            for (number, line) in (first..).zip(chunk.split_terminator('\n')) {
                let line = dropped(next..number) + &self.shown(number, line, longest);
                if text.len() + line.len() > budget && !text.is_empty() {
                    return self.excerpt(text, Some(next..range.end));
                }
                text += &line;
                next = number + 1;
            }
        }
        self.excerpt(text + &dropped(next..range.end), None)
    }

    fn excerpt(&self, text: String, left_out: Option<Range<u64>>) -> Excerpt {
        let (text, remark) = invisible::reveal(text, |line| {
            line.split_once(": ").filter(|_| self.numbered).map_or(line, |(_, bare)| bare)
        });
        Excerpt { text, left_out, remark }
    }

    /// As many lines from the end of `range` as fit `budget` bytes.
    pub fn end(&self, range: Range<u64>, budget: usize) -> Excerpt {
        let mut lines = Vec::new();
        let mut used = 0;
        let mut first = range.end.min(self.range().end);
        'chunks: for (start, text) in self.chunks(range.clone()).rev() {
            let count = memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64;
            for (number, line) in (start..start + count).rev().zip(text.split_terminator('\n').rev()) {
                let line = self.shown(number, line, LINE_BYTES.min(budget / 2)) + &dropped(number + 1..first);
                used += line.len();
                if used > budget {
                    break 'chunks;
                }
                lines.push(line);
                first = number;
            }
        }

        self.excerpt(
            lines.into_iter().rev().collect(),
            Some(range.start..first).filter(|range| !range.is_empty()),
        )
    }

    /// All of `range` if it fits, else its start and its end around the note that `gap` writes.
    pub fn ends(&self, range: Range<u64>, budget: usize, gap: impl Fn(&Range<u64>) -> String) -> Excerpt {
        let whole = self.start(range.clone(), budget);
        if whole.left_out.is_none() {
            return whole;
        }
        let start = self.start(range, budget / 3);
        let end = self.end(start.left_out.unwrap_or_default(), budget.saturating_sub(start.text.len()));
        let note = end.left_out.as_ref().map(|lines| gap(lines) + "\n").unwrap_or_default();
        Excerpt {
            text: start.text + &note + &end.text,
            left_out: end.left_out,
            remark: start.remark.or(end.remark),
        }
    }

    /// The numbered lines of `range` that match, and how many there are in all. Each comes with the
    /// `context` lines on either side, whose numbers end in a dash.
    pub fn grep(
        &self,
        range: Range<u64>,
        pattern: &regex::Regex,
        context: usize,
        budget: usize,
    ) -> (Excerpt, usize) {
        let mut found = Excerpt::default();
        let mut count = 0;
        let end = range.end.min(self.range().end);
        let mut add = |number: u64, lines: String| {
            if found.left_out.is_none() && found.text.len() + lines.len() <= budget {
                found.text += &lines;
            } else {
                found.left_out.get_or_insert(number..end);
            }
        };
        let beside = |number: u64, line: &str| {
            format!("{number}- {}\n", excerpt::head(line, LINE_BYTES.min(budget / 8)))
        };

        let mut carried: Vec<(u64, String)> = Vec::new();
        let mut after = 0;
        for (first, text) in self.chunks(range) {
            let has_hits = pattern.is_match(&text);
            if !has_hits && context == 0 {
                continue;
            }

            let mut before: VecDeque<(u64, Cow<str>)> =
                carried.drain(..).map(|(n, line)| (n, line.into())).collect();
            for (number, line) in (first..).zip(text.lines()) {
                if let Some(hit) = has_hits.then(|| pattern.find(line)).flatten() {
                    count += 1;
                    let above: String =
                        before.drain(..).map(|(number, line)| beside(number, &line)).collect();
                    let hit = around(line, hit.start(), LINE_BYTES.min(budget / 2));
                    add(number, format!("{}{number}: {hit}\n", last_lines(&above, budget / 3)));
                    after = context;
                } else if after > 0 {
                    after -= 1;
                    add(number, beside(number, line));
                } else if context > 0 {
                    before.drain(..usize::from(before.len() == context));
                    before.push_back((number, line.into()));
                }
            }
            carried = before.into_iter().map(|(number, line)| (number, line.into_owned())).collect();
        }
        (found, count)
    }

    fn shown(&self, number: u64, line: &str, longest: usize) -> String {
        let line = excerpt::ends(line, longest);
        if self.numbered { format!("{number}: {line}\n") } else { format!("{line}\n") }
    }
}

fn dropped(lines: Range<u64>) -> String {
    if lines.is_empty() { String::new() } else { format!("[{}]\n", are_gone(&[lines])) }
}

fn are_gone(gaps: &[Range<u64>]) -> String {
    let numbers: Vec<String> = gaps.iter().map(|gap| format!("{}-{}", gap.start, gap.end - 1)).collect();
    let numbers = numbers.join(", ");
    let numbers = excerpt::ends(&numbers, 200);
    format!("lines {numbers} are gone: the recording reached its size cap or could not be written")
}

/// At most `max` bytes of a line, from a little before `at` if it is longer.
fn around(line: &str, at: usize, max: usize) -> String {
    let from = if line.len() > max { line.floor_char_boundary(at.saturating_sub(max / 10)) } else { 0 };
    format!("{}{}", if from > 0 { "…" } else { "" }, excerpt::head(&line[from..], max))
}

/// The whole lines within the last `max` bytes.
fn last_lines(text: &str, max: usize) -> &str {
    if text.len() <= max {
        text
    } else {
        excerpt::tail(text, max).split_once('\n').map_or("", |(_, rest)| rest)
    }
}
