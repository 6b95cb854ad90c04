//! Finds the rows of a full-screen program that a later part of the same output draws over.

use std::ops::Range;

use super::printable;
use crate::ansi::{self, Sequence};
use crate::terminal::screen::Size;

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
