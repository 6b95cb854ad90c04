//! Finds the moment of each line of the log, by following the lines' numbers through a recording's frames.

use crate::terminal::OpenLines;

/// The lines of the log that a frame's main screen holds.
pub struct NumberedLines {
    pub first: u64,
    pub open: OpenLines,
}

/// A line's moment is that of the first frame that shows its final text. If it has scrolled past between two frames,
/// it is that of the later one.
#[derive(Default)]
pub struct Moments {
    /// Each entry is a line and its moment, which the lines up to the next entry share.
    settled: Vec<(u64, u64)>,
    /// These lines were on the last frame, each with the time since which it has had that text.
    open: Vec<(String, u64)>,
    /// This is the number of the first of them.
    first: u64,
    /// The cursor was on the line with this index.
    cursor: usize,
}

impl Moments {
    pub fn add_frame(&mut self, at_ms: u64, NumberedLines { first, open }: NumberedLines) {
        let gone = first.saturating_sub(self.first);
        let mut before = std::mem::take(&mut self.open).into_iter();
        let mut next = self.first;
        for (index, (_, since_ms)) in before.by_ref().take(gone as usize).enumerate() {
            // The cursor's line may have got more text before it left.
            self.settle(next, if index == self.cursor { at_ms } else { since_ms });
            next += 1;
        }
        if next < first {
            self.settle(next, at_ms);
        }

        let dated = |text: String| before.next().filter(|(old, _)| *old == text).unwrap_or((text, at_ms));
        self.open = open.lines.into_iter().map(dated).collect();
        (self.first, self.cursor) = (first.max(self.first), open.cursor_line);
    }

    fn settle(&mut self, line: u64, at_ms: u64) {
        if self.settled.last().is_none_or(|(_, last_ms)| *last_ms != at_ms) {
            self.settled.push((line, at_ms));
        }
    }

    /// Gives lines in rising order, each with the moment that it shares with those up to the next.
    pub fn finish(mut self) -> Vec<(u64, u64)> {
        for (line, (_, since_ms)) in (self.first..).zip(std::mem::take(&mut self.open)) {
            self.settle(line, since_ms);
        }
        self.settled
    }
}
