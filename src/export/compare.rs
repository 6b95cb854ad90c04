//! The cells in which two emulators disagree about the same bytes.

use std::fmt;

use serde::Serialize;

use crate::recording::Backend;
use crate::render::{self, Ink, Theme};
use crate::terminal::{Attrs, Color, Cursor, Rgb, Row, Screen, Size, Style, Underline};

const MARKED: Rgb = Rgb(0xb0, 0x28, 0x40);
const LISTED: usize = 200;

#[derive(Serialize)]
pub struct Comparison {
    backends: [String; 2],
    differences: Vec<Difference>,
    /// Row and column of each cursor, if they differ.
    cursors: Option<[(u16, u16); 2]>,
    #[serde(skip)]
    screens: [Screen; 2],
}

/// Rows and columns count from 1.
#[derive(Serialize)]
struct Difference {
    row: usize,
    col: usize,
    cells: [String; 2],
}

/// What each column shows. The second column of a wide character shows nothing of its own.
fn columns(row: &Row, cols: u16, plain_underlines: bool) -> Vec<(&str, Option<Ink>)> {
    let theme = Theme::default();
    let mut columns = vec![(" ", None); cols.into()];
    for mut paint in render::paints(row, None, &theme) {
        if plain_underlines {
            paint.ink.underline = paint.ink.underline.map(|_| (Underline::Single, paint.ink.fg));
        }
        let blank =
            paint.text == " " && paint.ink.bg == theme.palette.background && paint.ink.underline.is_none();
        let texts = std::iter::once(paint.text).chain(std::iter::repeat("")).take(paint.width.into());
        for (column, text) in columns.iter_mut().skip(paint.col.into()).zip(texts) {
            *column = (text, (!blank).then_some(paint.ink));
        }
    }
    columns
}

fn describe((text, ink): &(&str, Option<Ink>), with_style: bool) -> String {
    let mut words =
        vec![if text.is_empty() { "the right half of a wide character".into() } else { format!("{text:?}") }];
    if let Some(ink) = ink.filter(|_| with_style) {
        words.push(format!("{} on {}", ink.fg, ink.bg));
        words.extend(
            [(ink.bold, "bold"), (ink.italic, "italic"), (ink.strike, "struck")]
                .into_iter()
                .filter(|(on, _)| *on)
                .map(|(_, word)| word.into()),
        );
        words.extend(ink.underline.map(|(kind, color)| format!("{kind} {color} underline")));
    }
    words.join(" ")
}

impl Comparison {
    pub fn new(backends: [Backend; 2], screens: [Screen; 2]) -> Self {
        // ghostty-web tells only that a cell is underlined, which is no disagreement about how.
        let plain = backends.contains(&Backend::Ghostty);
        let backends = backends.map(|backend| backend.to_string());
        let [a, b] = &screens;

        let mut differences = Vec::new();
        for (row, (left, right)) in (1..).zip(a.rows.iter().zip(&b.rows)) {
            for (col, (left, right)) in (1..)
                .zip(columns(left, a.size.cols, plain).iter().zip(&columns(right, a.size.cols, plain)))
                .filter(|(_, (a, b))| a != b)
            {
                differences.push(Difference {
                    row,
                    col,
                    cells: [left, right].map(|cell| describe(cell, left.0 == right.0)),
                });
            }
        }
        let cursors =
            Some([a, b].map(|screen| (screen.cursor.row + 1, screen.cursor.col + 1))).filter(|[a, b]| a != b);
        Self { backends, differences, cursors, screens }
    }

    /// Both screens next to each other under their names, with the differing cells marked.
    pub fn side_by_side(&self) -> Screen {
        let Size { cols, rows } = self.screens[0].size;
        let dim = Style { attrs: Attrs::DIM, ..Style::default() };
        let bold = Style { attrs: Attrs::BOLD, ..Style::default() };
        let mut joined = vec![Row::default(); usize::from(rows) + 1];
        for (side, (name, screen)) in self.backends.iter().zip(&self.screens).enumerate() {
            let mut title = Row::default();
            for letter in name.split_inclusive(|_| true) {
                title.push(letter, 1, bold);
            }

            for (number, (out, row)) in
                joined.iter_mut().zip(std::iter::once(&title).chain(&screen.rows)).enumerate()
            {
                let mut cells = row.cells().peekable();
                let mut col = 0;
                while col < cols {
                    let cell = cells.next_if(|cell| cell.col + u16::from(cell.width) <= cols);
                    let (text, width, mut style) =
                        cell.map_or((" ", 1, Style::default()), |cell| (cell.text, cell.width, cell.style));
                    col += u16::from(width.max(1));
                    if self
                        .differences
                        .binary_search_by_key(&(number, col.into()), |cell| (cell.row, cell.col))
                        .is_ok()
                    {
                        style.bg = Some(Color::Rgb(MARKED));
                        style.attrs -= Attrs::INVERSE;
                    }
                    out.push(text, width, style);
                }

                if side == 0 {
                    for text in [" ", "│", " "] {
                        out.push(text, 1, dim);
                    }
                }
            }
        }

        Screen {
            size: Size { cols: 2 * cols + 3, rows: rows + 1 },
            rows: joined,
            cursor: Cursor::default(),
            alternate: false,
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [a, b] = &self.backends;
        match self.differences.len() {
            0 => writeln!(f, "{a} and {b} agree on every cell")?,
            count => writeln!(f, "{a} and {b} differ in {}", crate::excerpt::count(count, "cell"))?,
        }
        for Difference { row, col, cells: [left, right] } in self.differences.iter().take(LISTED) {
            writeln!(f, "row {row} col {col}: {a} {left}, {b} {right}")?;
        }
        if self.differences.len() > LISTED {
            writeln!(f, "[{} more left out; --json has them all]", self.differences.len() - LISTED)?;
        }
        self.cursors.map_or(Ok(()), |[left, right]| {
            writeln!(f, "cursor: {a} row {} col {}, {b} row {} col {}", left.0, left.1, right.0, right.1)
        })
    }
}
