//! What of a flood needs no emulating: lines that only pass through the screen, and rows that are drawn over.

use std::ops::Range;

use super::screen::Size;
use crate::ansi::{self, Sequence};

/// How many bytes at the start are printable ASCII.
#[inline]
fn printable(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        // The lowest top bit that this sets is that of the first byte below a space or above a tilde.
        let word = u64::from_le_bytes(*word);
        let others = (word | word.wrapping_sub(ONES * 0x20) | word.wrapping_add(ONES)) & (ONES * 0x80);
        if others != 0 {
            return index * 8 + others.trailing_zeros() as usize / 8;
        }
    }
    bytes.len() - rest.len() + rest.iter().take_while(|byte| matches!(byte, b' '..=b'~')).count()
}

/// Takes the whole lines at the start of `output` that hold only ASCII and styles, and appends them to `plain` as the
/// log would have them. Gives their length in `output`, and their number.
pub fn plain_lines(output: &[u8], plain: &mut Vec<u8>) -> (usize, usize) {
    let (mut taken, mut count, mut whole) = (0, 0, plain.len());
    let mut at = 0;
    loop {
        let end = at + printable(&output[at..]);
        plain.extend_from_slice(&output[at..end]);
        if output[end..].starts_with(b"\r\n") {
            plain.push(b'\n');
            at = end + 2;
            (taken, count, whole) = (at, count + 1, plain.len());
        } else if let Some(len) = ansi::style_length(&output[end..]) {
            at = end + len;
        } else {
            plain.truncate(whole);
            return (taken, count);
        }
    }
}

/// Where the last `count` lines of `text` start. It ends with a newline.
pub fn start_of_last(text: &[u8], count: usize) -> usize {
    memchr::memrchr_iter(b'\n', text).nth(count).map_or(0, |newline| newline + 1)
}

/// Output from one placing of the cursor to the next.
struct Stroke {
    bytes: Range<usize>,
    row: usize,
    /// At most how far right it has got.
    column: usize,
    is_from_edge: bool,
    /// It has replaced all of its row.
    wipes: bool,
    /// It may have touched another row.
    strays: bool,
}

impl Stroke {
    fn at(start: usize, params: &[u8], size: Size) -> Self {
        let mut numbers = ansi::numbers(params);
        let mut next = |most: u16| numbers.next().unwrap_or(1).clamp(1, most.into()) as usize - 1;
        let (row, column) = (next(size.rows), next(size.cols));
        Self { bytes: start..start, row, column, is_from_edge: column == 0, wipes: false, strays: false }
    }

    fn write(&mut self, mut text: &str, size: Size) {
        while let Some(c) = text.chars().next() {
            let (len, columns) = match c {
                ' '..='~' => {
                    let ascii = printable(text.as_bytes());
                    (ascii, ascii)
                }
                // Lines and blocks take one cell everywhere. No other character takes more than two.
                '\u{2500}'..='\u{259f}' => (c.len_utf8(), 1),
                _ => (c.len_utf8(), 2),
            };
            self.column += columns;
            self.strays |= c.is_control();
            text = &text[len..];
        }
        self.strays |= self.column > usize::from(size.cols);
    }
}

/// The strokes up to the first sequence that could change what they mean.
fn strokes(text: &str, size: Size) -> Vec<Stroke> {
    let mut strokes: Vec<Stroke> = Vec::new();
    let mut at = 0;
    for (kind, range) in ansi::sequences(text) {
        if let Some(stroke) = strokes.last_mut() {
            stroke.write(&text[at..range.start], size);
            stroke.bytes.end = range.start;
        }
        at = range.end;

        let Sequence::Csi { params, action } = kind else { break };
        let is_plain = params.iter().all(|byte| matches!(byte, b'0'..=b'9' | b';'));
        match (action, strokes.last_mut()) {
            (b'H', _) if is_plain => strokes.push(Stroke::at(range.start, params, size)),
            (b'm', _) if is_plain => {}
            (b'K', Some(stroke)) if matches!(params, b"" | b"0") => {
                stroke.wipes |= stroke.is_from_edge && stroke.column < usize::from(size.cols);
            }
            (b'K', None) => {}
            _ => break,
        }
    }
    // It may go on.
    strokes.pop();
    strokes
}

/// `text` without what a later part of it erases, for a screen that has no margins and keeps no log.
pub fn without_overdrawn(text: &str, size: Size) -> String {
    let mut is_wiped = vec![false; size.rows.into()];
    let mut dropped: Vec<Range<usize>> = Vec::new();
    for stroke in strokes(text, size).into_iter().rev() {
        if stroke.strays {
            is_wiped.fill(false);
        } else if !is_wiped[stroke.row] {
            is_wiped[stroke.row] = stroke.wipes;
        } else if let Some(later) = dropped.last_mut().filter(|later| later.start == stroke.bytes.end) {
            later.start = stroke.bytes.start;
        } else {
            dropped.push(stroke.bytes);
        }
    }

    let mut kept = String::new();
    let mut at = 0;
    for range in dropped.into_iter().rev() {
        let mut style = String::new();
        ansi::follow_style(&mut style, &text[range.clone()]);
        kept.extend([&text[at..range.start], &style]);
        at = range.end;
    }
    kept + &text[at..]
}
