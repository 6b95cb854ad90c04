//! The log as the player reads it: redacted, in blocks of numbered lines.

use std::ops::Range;

use anyhow::Result;
use serde::Serialize;

use crate::excerpt;
use crate::recording::{Log, Source};
use crate::redact::{Context, Redactor};

/// A longer line is shown as its two ends.
const LINE_BYTES: usize = 64 << 10;
/// How many lines before a range are read, since a secret of several lines may have begun there.
const LEAD_LINES: u64 = 200;
/// How many of the lines that match are named.
const MAX_FOUND: usize = 10_000;

pub struct Lines {
    log: Log,
    redactor: Redactor,
}

#[derive(Serialize)]
pub struct Block {
    pub first: u64,
    pub lines: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Found {
    count: usize,
    lines: Vec<u64>,
    /// Some lines are gone, and were not searched.
    is_partial: bool,
}

#[derive(Serialize)]
pub struct Extent {
    /// Lines from here on are still on screen, and may change.
    open: u64,
    /// The first number that no line has.
    end: u64,
}

impl Lines {
    pub fn new(log: Log, redactor: Redactor) -> Self {
        Self { log, redactor }
    }

    pub fn of(source: &Source) -> Result<Self> {
        Ok(Self::new(source.log()?, source.redactor.clone()))
    }

    pub fn extent(&self) -> Extent {
        Extent { open: self.log.first_open_line(), end: self.log.range().end }
    }

    /// All of it: the number of each piece's first line, and its text.
    pub fn pieces(&self) -> impl Iterator<Item = (u64, String)> {
        self.redacted(self.log.range())
    }

    fn redacted(&self, range: Range<u64>) -> impl Iterator<Item = (u64, String)> {
        let mut context = Context::default();
        self.log
            .chunks(range)
            .map(move |(first, text)| (first, self.redactor.lines(&text, &mut context).into()))
    }

    /// What the size cap has dropped is absent.
    pub fn blocks(&self, range: Range<u64>) -> Vec<Block> {
        let block = |(first, text): (u64, String)| {
            let lines = text.split_terminator('\n').skip(range.start.saturating_sub(first) as usize);
            Block {
                first: first.max(range.start),
                lines: lines.map(|line| excerpt::ends(line, LINE_BYTES).into()).collect(),
            }
        };
        self.redacted(range.start.saturating_sub(LEAD_LINES)..range.end).map(block).collect()
    }

    /// The lines that hold `text`, in any case.
    pub fn find(&self, text: &str) -> Result<Found> {
        let pattern = regex::RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build()?;
        let mut found = Found { is_partial: self.log.gone(self.log.range()).is_some(), ..Found::default() };
        for (first, text) in self.pieces().filter(|(_, text)| pattern.is_match(text)) {
            for (number, _) in (first..).zip(text.lines()).filter(|(_, line)| pattern.is_match(line)) {
                found.count += 1;
                found.lines.extend((found.count <= MAX_FOUND).then_some(number));
            }
        }
        Ok(found)
    }
}
