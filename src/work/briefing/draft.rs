//! The lines of a briefing, and which of them a budget has room for.

use std::collections::BTreeSet;

use crate::export::markdown::{self, Reader};
use crate::redact::Redactor;
use crate::store::Id;
use crate::{ansi, excerpt};

const LINE_BYTES: usize = 700;
/// Kept for saying that lines were left out.
const NOTE_BYTES: usize = 60;
/// The end of a line says where it comes from, so a line is shortened before that.
const SOURCE_BYTES: usize = 50;

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Note,
    Failures,
    Errors,
    Goal,
    Corrections,
    Choices,
    Next,
    Blockers,
    Verified,
    Stale,
    Steps,
    Plan,
    Branch,
    Files,
    Recipes,
    Terminals,
    Decisions,
    DeadEnds,
    Drift,
    Said,
    Compaction,
    Tasks,
    Worktrees,
    Related,
    Memories,
}

impl Section {
    fn heading(self) -> &'static str {
        match self {
            Self::Note => "## Handoff note\n",
            Self::Stale => "## Passed before later changes\n",
            Self::Branch => "## Branch\n",
            Self::Goal => "## Goal\n",
            Self::Corrections => "## The person's corrections\n",
            Self::Choices => "## The person's choices\n",
            Self::Compaction => "## Summary at the last compaction\n",
            Self::Next => "## Next step\n",
            Self::Blockers => "## Blockers\n",
            Self::Verified => "## Verified\n",
            Self::Steps => "## Other steps\n",
            Self::Plan => "## Approved plan\n",
            Self::Failures => "## Last failures\n",
            Self::Errors => "## Errors in terminals\n",
            Self::Files => "## Files touched\n",
            Self::Recipes => "## How to run this project\n",
            Self::Terminals => "## Live terminals\n",
            Self::Decisions => "## Decisions\n",
            Self::DeadEnds => "## Dead ends\n",
            Self::Drift => "## Since the checkpoint\n",
            Self::Said => "## Last said\n",
            Self::Tasks => "## Other active tasks\n",
            Self::Worktrees => "## Other worktrees\n",
            Self::Related => "## Related to the query\n",
            Self::Memories => "## Memories\n",
        }
    }

    /// When the budget is short, lines go by this: every section's first before any one's fifth.
    fn urgency(self, line: usize) -> usize {
        match self {
            Self::Note | Self::Failures if line == 0 => 0,
            Self::Goal | Self::Next if line == 0 => 1,
            Self::Failures => 2,
            Self::Errors if line == 0 => 2,
            Self::Blockers if line < 5 => 2,
            Self::Blockers => 4,
            Self::Memories | Self::Worktrees | Self::Tasks | Self::Compaction | Self::Steps | Self::Stale => {
                5 + line
            }
            Self::Recipes => 6 + line,
            Self::Files => 5 + line,
            Self::Goal => 2 + line,
            _ => 3 + line,
        }
    }
}

struct Line {
    section: Section,
    text: String,
    record: Option<Id>,
}

#[derive(Default)]
pub struct Draft {
    lines: Vec<Line>,
    /// These sections come first, in this order.
    leading: &'static [Section],
}

impl Draft {
    pub fn leading_with(leading: &'static [Section]) -> Self {
        Self { lines: Vec::new(), leading }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn add(&mut self, section: Section, text: impl AsRef<str>) {
        self.push(section, text.as_ref(), None);
    }

    /// A record is shown once, in the first section that it is added to.
    pub fn add_record(&mut self, section: Section, id: Id, text: &str) {
        if self.lines.iter().all(|line| line.record != Some(id)) {
            self.push(section, text, Some(id));
        }
    }

    fn push(&mut self, section: Section, text: &str, record: Option<Id>) {
        let text = markdown::without_tags(&ansi::strip(text));
        self.lines.push(Line { section, text: excerpt::line(&text, LINE_BYTES), record });
    }

    /// Whole lines by urgency until the budget is spent, printed by section. Also gives the records shown.
    pub fn fit(self, redactor: &Redactor, bytes: usize) -> (String, Vec<Id>) {
        let Self { mut lines, leading } = self;
        let longest = (bytes / 4).max(2 * SOURCE_BYTES);
        for Line { section, text, .. } in &mut lines {
            // Escapes would hide a secret's shape.
            *text = redactor.text(text).into();
            if [Section::Note, Section::Failures].contains(section) {
                *text = excerpt::head(text, bytes.saturating_sub(2 * NOTE_BYTES) / 3).into();
            } else if text.len() > longest {
                *text = format!(
                    "{}{}",
                    excerpt::head(text, longest - SOURCE_BYTES),
                    excerpt::tail(text, SOURCE_BYTES)
                );
            }
            *text = item(text, Reader::Agent);
        }
        let lead = |section| leading.iter().position(|leading| *leading == section).unwrap_or(usize::MAX);
        lines.sort_by_key(|line| (lead(line.section), line.section));
        let kept = most_urgent(&lines, bytes.saturating_sub(NOTE_BYTES));

        let mut text = String::new();
        for section in kept.chunk_by(|a, b| a.section == b.section) {
            text += section[0].section.heading();
            text.extend(section.iter().flat_map(|line| ["- ", &line.text, "\n"]));
        }
        if kept.len() < lines.len() {
            let left_out = excerpt::count(lines.len() - kept.len(), "line");
            text += &format!("[{left_out} left out; a larger budget shows them]");
        }
        (text.trim_end().into(), kept.iter().filter_map(|line| line.record).collect())
    }
}

/// The text of a list item, in which nothing acts but the number of a step, as in `2. [verified] Ship`.
fn item(text: &str, reader: Reader) -> String {
    let is_step = |(number, rest): &(&str, &str)| {
        let is_status = |status: &str| {
            status.len() > 1
                && status.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b':' | b' ' | b'_'))
        };
        number.parse::<u32>().is_ok() && rest.split_once("] ").is_some_and(|(status, _)| is_status(status))
    };
    match text.split_once(". [").filter(is_step) {
        Some((number, rest)) => format!("{number}. [{}", markdown::escaped(rest, reader)),
        None => markdown::escaped(text, reader),
    }
}

/// A briefing as Markdown that can be rendered. That of an older version has no escapes at all.
pub fn rendered(briefing: &str) -> String {
    let line = |line: &str| match line.strip_prefix("- ") {
        Some(text) => format!("- {}\n", item(text, Reader::Renderer)),
        None => format!("\n{line}\n"),
    };
    briefing.lines().map(line).collect::<String>().trim().into()
}

/// The lines that fit `room` with their headings, in their own order.
fn most_urgent(lines: &[Line], mut room: usize) -> Vec<&Line> {
    let sections = lines.chunk_by(|a, b| a.section == b.section);
    let urgencies =
        sections.flat_map(|section| (0..section.len()).map(|index| section[0].section.urgency(index)));
    let mut order: Vec<(usize, usize)> = urgencies.zip(0..).collect();
    order.sort_unstable();

    let mut kept = BTreeSet::new();
    let mut opened = BTreeSet::new();
    for (_, index) in order {
        let Line { section, text, .. } = &lines[index];
        let heading = if opened.contains(section) { 0 } else { section.heading().len() };
        if let Some(left) = room.checked_sub(heading + "- \n".len() + text.len()) {
            room = left;
            opened.insert(*section);
            kept.insert(index);
        }
    }
    kept.into_iter().map(|index| &lines[index]).collect()
}
