//! The changed lines of one file, masked, with their numbers and the words that differ.
//!
//! Lines are compared as they are, so that a changed secret shows as a changed line. Words are compared once they are
//! masked, so that no emphasis tells anything of a secret.

use std::time::Instant;

use serde::Serialize;
use similar::{ChangeTag, DiffOp, InlineChange, TextDiff};

use super::{Content, FileChange, Versions, Withheld, deadline, operations};
use crate::redact::{Context, PLACEHOLDER, Redactor, splice};
use crate::tree::Mode;
use crate::{excerpt, limits};

const HEADING_BYTES: usize = 100;
/// A line past the limit keeps this many of its parts, which share the limit.
const PARTS_OF_LONG_LINE: usize = 8;

#[derive(Debug, Default, Serialize)]
pub struct Hunks {
    hunks: Vec<Hunk>,
    /// This many unchanged lines follow the last hunk.
    lines_after: usize,
    /// This many rows are past the limit.
    rows_left_out: usize,
    withheld: Option<Withheld>,
}

#[derive(Debug, Serialize)]
struct Hunk {
    /// This many unchanged lines lie between the hunk and the one before it.
    lines_before: usize,
    /// The heading is the last line above the hunk that is not indented, which mostly names its function.
    heading: Option<String>,
    rows: Vec<Row>,
}

#[derive(Debug, Serialize)]
struct Row {
    side: Side,
    /// Lines count from 1. Those of an edit have no numbers.
    old: Option<usize>,
    new: Option<usize>,
    /// The parts are the line's text. Every second one is emphasised, and the first is not.
    parts: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ending: Option<Ending>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Side {
    Both,
    Old,
    New,
}

/// The ending of a changed line, where that may be all that has changed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Ending {
    Crlf,
    Missing,
}

/// A masked line. Its text always ends in a line feed alone.
struct Line {
    text: String,
    ending: Option<Ending>,
}

impl FileChange {
    /// Gives the changed lines, each with up to `context` unchanged ones on either side.
    pub fn hunks(&self, redactor: &Redactor, context: usize) -> Hunks {
        let mut hunks = Hunks { withheld: self.withheld(), ..Hunks::default() };
        let (is_whole, deadline) = (matches!(self.content, Content::Whole(_)), deadline());
        let has_endings = is_whole && !self.modes.contains(&Some(Mode::Link));
        for Versions { old, new } in self.versions() {
            let groups = similar::group_diff_ops(operations(old, new, deadline), context.min(old.len()));
            let mut sides = [old, new].map(|bytes| masked(bytes, redactor));
            let is_all_crlf = sides.iter().flatten().all(|line| line.ending.is_some());
            for line in sides.iter_mut().flatten() {
                line.ending.take_if(|ending| !has_endings || (is_all_crlf && *ending == Ending::Crlf));
            }
            hunks.add(&groups, &sides, is_whole, deadline);
        }
        hunks
    }
}

impl Hunks {
    fn add(&mut self, groups: &[Vec<DiffOp>], sides: &[Vec<Line>; 2], is_whole: bool, deadline: Instant) {
        let [old, new] =
            sides.each_ref().map(|lines| lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>());
        let words = TextDiff::configure().deadline(deadline).diff_slices(&old, &new);
        let mut room = limits::DIFF_ROWS - self.hunks.iter().map(|hunk| hunk.rows.len()).sum::<usize>();
        let mut done = 0;
        for group in groups {
            let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
            let mut changes = group
                .iter()
                .flat_map(|operation| words.iter_inline_changes_deadline(operation, Some(deadline)));
            let rows: Vec<Row> =
                changes.by_ref().take(room).map(|change| Row::of(&change, sides, is_whole)).collect();
            self.rows_left_out += changes.count();
            room -= rows.len();

            let between = old.get(done..first.old_range().start).unwrap_or_default();
            let heading = between.iter().rfind(|line| line.starts_with(char::is_alphabetic));
            let heading = heading.map(|line| excerpt::line(line, HEADING_BYTES));
            self.hunks.extend((!rows.is_empty()).then_some(Hunk {
                lines_before: between.len(),
                heading,
                rows,
            }));
            done = last.old_range().end;
        }
        self.lines_after = if is_whole && !groups.is_empty() { old.len().saturating_sub(done) } else { 0 };
    }
}

impl Row {
    fn of(change: &InlineChange<str>, [old, new]: &[Vec<Line>; 2], is_numbered: bool) -> Self {
        let (side, line) = match change.tag() {
            ChangeTag::Equal => (Side::Both, None),
            ChangeTag::Delete => (Side::Old, change.old_index().and_then(|at| old.get(at))),
            ChangeTag::Insert => (Side::New, change.new_index().and_then(|at| new.get(at))),
        };
        let mut parts = parts_of(change.values());
        // A line that is the same on both sides may be known as a secret on only one of them.
        let twin = change.new_index().and_then(|at| new.get(at)).filter(|_| side == Side::Both);
        if let Some((own, twin)) = change.old_index().and_then(|at| old.get(at)).zip(twin)
            && own.text != twin.text
        {
            parts = vec![PLACEHOLDER.into()];
        }
        let number = |index: Option<usize>| index.filter(|_| is_numbered).map(|index| index + 1);
        let (old, new) = (number(change.old_index()), number(change.new_index()));
        Self { side, old, new, parts, ending: line.and_then(|line| line.ending) }
    }
}

/// Joins the pieces of a line so that plain and emphasised ones alternate. A long line loses the middle of each.
fn parts_of(pieces: &[(bool, &str)]) -> Vec<String> {
    let mut parts = vec![String::new()];
    for (is_emphasised, text) in pieces {
        if *is_emphasised != parts.len().is_multiple_of(2) {
            parts.push(String::new());
        }
        parts.last_mut().into_iter().for_each(|part| part.push_str(text.trim_end_matches('\n')));
    }
    if parts.iter().map(String::len).sum::<usize>() > limits::DIFF_LINE_BYTES {
        let rest = parts.split_off(parts.len().min(PARTS_OF_LONG_LINE)).concat();
        parts.extend((!rest.is_empty()).then_some(rest));
        let share = limits::DIFF_LINE_BYTES / parts.len();
        parts.iter_mut().for_each(|part| *part = excerpt::ends(part, share).into());
    }
    parts
}

/// Masks a text as a whole, since a secret such as a private key is known by the lines before it.
fn masked(bytes: &[u8], redactor: &Redactor) -> Vec<Line> {
    let text = String::from_utf8_lossy(bytes);
    let (secrets, mut next) = (redactor.find(&text, &mut Context::default()), 0);
    let line = |whole: &str| {
        let (bare, ending) = match (whole.strip_suffix("\r\n"), whole.strip_suffix('\n')) {
            (Some(bare), _) => (bare, Some(Ending::Crlf)),
            (_, Some(bare)) => (bare, None),
            _ => (whole, Some(Ending::Missing)),
        };
        let (start, end) = (next, next + bare.len());
        next += whole.len();
        let ahead = &secrets[secrets.partition_point(|secret| secret.range.end <= start)..];
        let inside = ahead.iter().take_while(|secret| secret.range.start < end);
        let covers =
            inside.map(|secret| (secret.range.start.max(start)..secret.range.end.min(end), PLACEHOLDER));
        Line { text: splice(&text, start..end, covers) + "\n", ending }
    };
    text.split_inclusive('\n').map(line).collect()
}
