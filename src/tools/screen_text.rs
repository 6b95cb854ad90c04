//! A screen as text, with its cursor and the spans that stand out, so that a menu can be worked without
//! a picture.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use serde::Serialize;

use super::report::BODY_BYTES;
use crate::excerpt;
use crate::terminal::{Attrs, Color, Cursor, Rgb, Screen, Style};

const MAX_SPANS: usize = 8;

/// Rows and columns count from 1.
#[derive(Debug, Serialize)]
pub struct ScreenText {
    cols: u16,
    rows: u16,
    pub lines: Vec<String>,
    cursor: CursorText,
    highlighted: Vec<Span>,
    dim: Vec<Span>,
}

#[derive(Debug, Serialize)]
struct CursorText {
    row: u16,
    col: u16,
    visible: bool,
}

#[derive(Debug, Serialize)]
struct Span {
    row: usize,
    col: u16,
    text: String,
}

/// The rows from `first_row` on, without the empty ones at the end, and without the middle if they are too many.
fn fitted(mut lines: Vec<String>, first_row: usize) -> Vec<String> {
    while lines.pop_if(|line| line.is_empty()).is_some() {}
    if count_fitting(lines.iter(), BODY_BYTES) < lines.len() {
        let gap = count_fitting(lines.iter(), BODY_BYTES / 2)
            ..lines.len() - count_fitting(lines.iter().rev(), BODY_BYTES / 2);
        let (first, last) = (first_row + gap.start, first_row + gap.end - 1);
        let note = format!(
            "[rows {first}-{last} left out; term_read view=screen from={first} to={last} shows them]"
        );
        lines.splice(gap, [note]);
    }
    lines
}

fn count_fitting<'a>(lines: impl Iterator<Item = &'a String>, budget: usize) -> usize {
    let mut used = 0;
    lines
        .take_while(|line| {
            used += line.len() + 1;
            used <= budget
        })
        .count()
}

/// The backgrounds that fill so much of the screen that they highlight nothing.
fn backdrop(screen: &Screen) -> Vec<Option<Color>> {
    let mut cells = HashMap::new();
    for (color, width) in screen.rows.iter().flat_map(|row| row.backgrounds()) {
        *cells.entry(color).or_insert(0) += width;
    }
    let plenty = usize::from(screen.size.cols) * usize::from(screen.size.rows / 6).max(3);
    cells.into_iter().filter(|(_, count)| *count > plenty).map(|(color, _)| Some(color)).collect()
}

/// Faint text, or the greys that programs use in its place.
fn is_dim(style: &Style) -> bool {
    let grey = match style.fg {
        Some(Color::Indexed(index)) => index == 8 || (238..=245).contains(&index),
        Some(Color::Rgb(Rgb(r, g, b))) => r == g && g == b && (64..=140).contains(&r),
        None => false,
    };
    style.attrs.contains(Attrs::DIM) || grey
}

impl ScreenText {
    /// The screen's `rows`, as far as they fit a result.
    pub fn of(screen: &Screen, rows: Range<usize>) -> Self {
        let shown = || screen.rows.iter().zip(1..).filter(|(_, number)| rows.contains(number));
        let spans = |test: &dyn Fn(&Style) -> bool| {
            let spans =
                shown().flat_map(|(row, number)| row.spans(test).into_iter().map(move |span| (number, span)));
            let spans = spans.filter(|(_, (_, text))| !text.trim().is_empty());
            spans
                .map(|(row, (cols, text))| Span { row, col: cols.start + 1, text: excerpt::line(&text, 48) })
                .collect()
        };
        let backdrop = backdrop(screen);
        let is_highlighted = |style: &Style| {
            style.attrs.contains(Attrs::INVERSE) || (style.bg.is_some() && !backdrop.contains(&style.bg))
        };
        let Cursor { row, col, visible, .. } = screen.cursor;
        Self {
            cols: screen.size.cols,
            rows: screen.size.rows,
            lines: fitted(shown().map(|(row, _)| row.text()).collect(), rows.start),
            cursor: CursorText { row: row + 1, col: col + 1, visible },
            highlighted: spans(&is_highlighted),
            dim: spans(&is_dim),
        }
    }

    pub fn remarks(&self) -> Vec<String> {
        let Self { cols, rows, cursor: CursorText { row, col, visible }, .. } = self;
        let mut remarks = vec![format!(
            "screen {cols}x{rows}, cursor row {row} col {col}{}",
            if *visible { "" } else { " hidden" }
        )];
        for (label, spans) in [("highlighted", &self.highlighted), ("dim", &self.dim)]
            .into_iter()
            .filter(|(_, spans)| !spans.is_empty())
        {
            let listed: Vec<String> = spans
                .iter()
                .take(MAX_SPANS)
                .map(|span| format!("row {} col {} \"{}\"", span.row, span.col, span.text))
                .collect();
            let mut remark = format!("{label}: {}", listed.join(", "));
            if spans.len() > MAX_SPANS {
                let _ = write!(remark, " and {} more", spans.len() - MAX_SPANS);
            }
            remarks.push(remark);
        }
        remarks
    }
}
