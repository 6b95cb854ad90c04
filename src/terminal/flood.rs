//! Renders simple lines for the log without a screen: text, styles, and progress that is written over itself.
//!
//! In a flood of output, most lines only pass through the screen and are never seen there, so they skip the
//! emulator. A property test compares the result with that of emulating everything.

use super::engine;
use crate::ansi::{self, ESC};

const BACKSPACE: u8 = 0x08;

/// The line that is being written, at the end of the log. Places are offsets into the log.
struct Line<'a> {
    log: &'a mut Vec<u8>,
    cols: usize,
    /// The start of the cursor's row, which is the line's last.
    row: usize,
    cursor: usize,
    /// Each byte takes one cell. Any other line can only be added to.
    is_ascii: bool,
    /// The last output was a carriage return, but for colours.
    just_returned: bool,
    has_own_return: bool,
}

impl Line<'_> {
    fn is_at_end(&self) -> bool {
        self.cursor == self.log.len()
    }

    fn print(&mut self, ascii: &[u8]) -> Option<()> {
        if self.is_at_end() {
            self.log.extend_from_slice(ascii);
        } else {
            self.is_ascii.then_some(())?;
            let (over, beyond) = ascii.split_at(ascii.len().min(self.log.len() - self.cursor));
            self.log[self.cursor..][..over.len()].copy_from_slice(over);
            self.log.extend_from_slice(beyond);
        }
        self.cursor += ascii.len();
        while self.cursor - self.row > self.cols {
            self.row += self.cols;
        }
        self.just_returned = false;
        Some(())
    }

    /// For a character that is not printable ASCII.
    fn append(&mut self, character: &[u8]) -> Option<()> {
        self.is_at_end().then_some(())?;
        self.log.extend_from_slice(character);
        (self.cursor, self.is_ascii) = (self.log.len(), false);
        Some(())
    }

    fn back(&mut self) -> Option<()> {
        self.is_ascii.then_some(())?;
        self.cursor = self.cursor.min(self.row + self.cols - 1).saturating_sub(1).max(self.row);
        Some(())
    }

    fn erase_rest(&mut self) -> Option<()> {
        (self.is_ascii || self.is_at_end()).then(|| self.log.truncate(self.cursor))
    }

    /// Acts on the control or character that `output` starts with, and gives its length.
    fn take(&mut self, output: &str) -> Option<usize> {
        let bytes = output.as_bytes();
        if let Some(len) = ansi::style_length(bytes) {
            return Some(len);
        }
        let had_returned = std::mem::take(&mut self.just_returned);
        match bytes {
            [b'\r', ..] => {
                (self.cursor, self.just_returned) = (self.row, true);
                self.has_own_return |= had_returned;
                Some(1)
            }
            [BACKSPACE, ..] => self.back().map(|()| 1),
            [ESC, b'[', b'K', ..] => self.erase_rest().map(|()| 3),
            [ESC, b'[', b'0', b'K', ..] => self.erase_rest().map(|()| 4),
            _ => {
                let next = output.chars().next().filter(|c| *c == '\t' || engine::takes_a_cell(*c))?;
                self.append(&bytes[..next.len_utf8()]).map(|()| next.len_utf8())
            }
        }
    }
}

/// Appends the first line of `output` to `log` if it is whole and simple, and gives its length in `output`.
#[inline]
fn plain_line(output: &str, cols: usize, log: &mut Vec<u8>) -> Option<usize> {
    let (bytes, start) = (output.as_bytes(), log.len());
    let mut line = Line {
        log,
        cols,
        row: start,
        cursor: start,
        is_ascii: true,
        just_returned: false,
        has_own_return: false,
    };
    let mut at = 0;
    loop {
        let end = at + bytes[at..].iter().take_while(|byte| matches!(byte, b' '..=b'~')).count();
        if end > at {
            line.print(&bytes[at..end])?;
        }
        if bytes[end..].starts_with(b"\r\n") {
            if (line.has_own_return || line.just_returned) && may_be_diff(&line.log[start..]) {
                line.log.push(b'\r');
            }
            line.log.push(b'\n');
            return Some(end + 2);
        }
        at = end + line.take(&output[end..])?;
    }
}

/// Appends the simple lines at the start of `output` to `log`, as a screen `cols` wide would leave them. Gives their
/// length in `output`, and their number.
pub fn plain_lines(output: &str, cols: u16, log: &mut Vec<u8>) -> (usize, usize) {
    let (mut taken, mut count, mut whole) = (0, 0, log.len());
    while let Some(len) = plain_line(&output[taken..], cols.into(), log) {
        (taken, count, whole) = (taken + len, count + 1, log.len());
    }
    log.truncate(whole);
    (taken, count)
}

/// Only there does the log keep a line's own carriage return, which may be all that has changed.
pub fn may_be_diff(line: &[u8]) -> bool {
    matches!(line.first(), Some(b'+' | b'-' | b'<' | b'>'))
}

/// Where the last `count` lines of `text` start. It ends with a newline.
pub fn start_of_last(text: &[u8], count: usize) -> usize {
    memchr::memrchr_iter(b'\n', text).nth(count).map_or(0, |newline| newline + 1)
}
