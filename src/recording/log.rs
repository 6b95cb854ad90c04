//! Reads the log: any line by number, without going through the ones before.

use std::fs;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use super::Tail;
use super::segments::LOG;
use crate::excerpt;

/// A longer line is shown as its two ends, unless it is asked for alone.
const LINE_BYTES: usize = 2000;

pub struct Log {
    dir: PathBuf,
    tail: Tail,
    numbered: bool,
}

/// Some lines of the log as text, within a budget.
#[derive(Debug, Default)]
pub struct Excerpt {
    pub text: String,
    /// The lines that did not fit.
    pub left_out: Option<Range<u64>>,
}

impl Log {
    pub fn new(dir: &Path, tail: Tail) -> Self {
        Self { dir: dir.into(), tail, numbered: false }
    }

    /// Its excerpts start each line with its number.
    pub fn numbered(self) -> Self {
        Self { numbered: true, ..self }
    }

    /// All its line numbers.
    pub fn range(&self) -> Range<u64> {
        1..self.tail.first + self.tail.lines.len() as u64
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
        self.blocks(&range).into_iter().map(move |block| self.read(&block, &range))
    }

    fn each<T>(&self, range: Range<u64>, mut visit: impl FnMut(u64, &str) -> ControlFlow<T>) -> Option<T> {
        let mut chunks = self.chunks(range);
        chunks
            .try_for_each(|(first, text)| {
                (first..).zip(text.lines()).try_for_each(|(n, line)| visit(n, line))
            })
            .break_value()
    }

    /// As many lines from the start of `range` as fit `budget` bytes.
    pub fn start(&self, range: Range<u64>, budget: usize) -> Excerpt {
        let range = range.start.max(1)..range.end.min(self.range().end);
        let mut text = String::new();
        let mut next = range.start;
        let longest =
            if range.end.saturating_sub(range.start) == 1 { budget } else { LINE_BYTES.min(budget) };
        let stopped = self.each(range.clone(), |number, line| {
            let line = dropped(next..number) + &self.shown(number, line, longest);
            if text.len() + line.len() > budget && !text.is_empty() {
                return ControlFlow::Break(next..range.end);
            }
            text += &line;
            next = number + 1;
            ControlFlow::Continue(())
        });
        if stopped.is_none() {
            text += &dropped(next..range.end);
        }
        Excerpt { text, left_out: stopped }
    }

    /// As many lines from the end of `range` as fit `budget` bytes.
    pub fn end(&self, range: Range<u64>, budget: usize) -> Excerpt {
        let mut lines = Vec::new();
        let mut used = 0;
        let mut first = range.end.min(self.range().end);
        'chunks: for (start, text) in self.chunks(range.clone()).rev() {
            let count = memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64;
            for (number, line) in (start..start + count).rev().zip(text.lines().rev()) {
                let line = self.shown(number, line, LINE_BYTES.min(budget / 2)) + &dropped(number + 1..first);
                used += line.len();
                if used > budget {
                    break 'chunks;
                }
                lines.push(line);
                first = number;
            }
        }
        Excerpt {
            text: lines.into_iter().rev().collect(),
            left_out: Some(range.start..first).filter(|range| !range.is_empty()),
        }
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
        Excerpt { text: start.text + &note + &end.text, left_out: end.left_out }
    }

    /// The numbered lines of `range` that match, and how many there are in all.
    pub fn grep(&self, range: Range<u64>, pattern: &regex::Regex, budget: usize) -> (Excerpt, usize) {
        let mut found = Excerpt::default();
        let mut count = 0;
        for (first, text) in self.chunks(range.clone()).filter(|(_, text)| pattern.is_match(text)) {
            for (number, line) in (first..).zip(text.lines()) {
                let Some(hit) = pattern.find(line) else { continue };
                count += 1;
                if found.left_out.is_some() {
                    continue;
                }
                let from = if line.len() > LINE_BYTES {
                    line.floor_char_boundary(hit.start().saturating_sub(200))
                } else {
                    0
                };
                let line = format!(
                    "{number}: {}{}\n",
                    if from > 0 { "…" } else { "" },
                    excerpt::head(&line[from..], LINE_BYTES)
                );
                if found.text.len() + line.len() > budget {
                    found.left_out = Some(number..range.end.min(self.range().end));
                } else {
                    found.text += &line;
                }
            }
        }
        (found, count)
    }

    fn shown(&self, number: u64, line: &str, longest: usize) -> String {
        let line = excerpt::ends(line, longest);
        if self.numbered { format!("{number}: {line}\n") } else { format!("{line}\n") }
    }
}

fn dropped(lines: Range<u64>) -> String {
    if lines.is_empty() {
        return String::new();
    }
    format!(
        "[lines {}-{} are gone: the recording reached its size cap or could not be written]\n",
        lines.start,
        lines.end - 1
    )
}
