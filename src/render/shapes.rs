//! What is drawn by geometry and not by a font, so that it meets its neighbours: lines, blocks,
//! braille, Powerline arrows, underlines and cursors. Each is SVG path data within one cell.

use std::fmt::Write;

use super::{Ink, Metrics};
use crate::terminal::{CursorShape, Rgb, Underline};

#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub path: String,
    /// The line's width, if it is stroked and not filled.
    pub stroke: Option<f32>,
    pub opacity: u8,
}

impl Shape {
    fn filled(path: String) -> Self {
        Self { path, stroke: None, opacity: 255 }
    }

    fn stroked(path: String, width: f32) -> Self {
        Self { path, stroke: Some(width), opacity: 255 }
    }
}

/// The left, right, upper and lower arm of U+2500 to U+257F: none, light, heavy or double.
const ARMS: &str = "\
    1100 2200 0011 0022 1100 2200 0011 0022 1100 2200 0011 0022 0101 0201 0102 0202 \
    1001 2001 1002 2002 0110 0210 0120 0220 1010 2010 1020 2020 0111 0211 0121 0112 \
    0122 0221 0212 0222 1011 2011 1021 1012 1022 2021 2012 2022 1101 2101 1201 2201 \
    1102 2102 1202 2202 1110 2110 1210 2210 1120 2120 1220 2220 1111 2111 1211 2211 \
    1121 1112 1122 2121 1221 2112 1212 2221 2212 2122 1222 2222 1100 2200 0011 0022 \
    3300 0033 0301 0103 0303 3001 1003 3003 0310 0130 0330 3010 1030 3030 0311 0133 \
    0333 3011 1033 3033 3301 1103 3303 3310 1130 3330 3311 1133 3333 0101 1001 1010 \
    0110 0000 0000 0000 1000 0010 0100 0001 2000 0020 0200 0002 1200 0012 2100 0021 ";
const LIGHT: u8 = b'1';
const HEAVY: u8 = b'2';
const DOUBLE: u8 = b'3';
/// The quarters of U+2596 to U+259F, from upper left (1) to lower right (8).
const QUARTERS: [u8; 10] = [4, 8, 1, 13, 9, 7, 11, 2, 6, 14];

fn rectangles(boxes: impl IntoIterator<Item = [f32; 4]>) -> Shape {
    Shape::filled(boxes.into_iter().fold(String::new(), |mut path, [left, top, right, bottom]| {
        let _ = write!(path, "M{left} {top}H{right}V{bottom}H{left}Z");
        path
    }))
}

/// The shape of a cell's text, if it is one of these.
pub fn of(text: &str, metrics: &Metrics) -> Option<Shape> {
    let c: char = text.parse().ok().filter(|c: &char| *c >= '\u{2500}')?;
    let (w, h, t) = (metrics.cell_width as f32, metrics.cell_height as f32, metrics.stroke());
    let mid = h / 2.0;
    let code = u32::from(c);
    let x = |eighths: u32| (w * eighths as f32 / 8.0).round();
    let y = |eighths: u32| (h * eighths as f32 / 8.0).round();

    Some(match c {
        '╱' => Shape::stroked(format!("M{w} 0L0 {h}"), t),
        '╲' => Shape::stroked(format!("M0 0L{w} {h}"), t),
        '╳' => Shape::stroked(format!("M{w} 0L0 {h}M0 0L{w} {h}"), t),
        '\u{2500}'..='\u{257f}' => lines(c, w, h, t)?,
        '▀' => rectangles([[0.0, 0.0, w, y(4)]]),
        '▁'..='█' => rectangles([[0.0, y(0x2588 - code), w, h]]),
        '▉'..='▏' => rectangles([[0.0, 0.0, x(0x2590 - code), h]]),
        '▐' => rectangles([[x(4), 0.0, w, h]]),
        '░'..='▓' => Shape { opacity: 64 * (code - 0x2590) as u8, ..rectangles([[0.0, 0.0, w, h]]) },
        '▔' => rectangles([[0.0, 0.0, w, y(1)]]),
        '▕' => rectangles([[x(7), 0.0, w, h]]),
        '▖'..='▟' => {
            let quarters = (0..4).filter(|bit| QUARTERS[code as usize - 0x2596] >> bit & 1 == 1);
            rectangles(
                quarters.map(|bit| [x(bit % 2 * 4), y(bit / 2 * 4), x(bit % 2 * 4 + 4), y(bit / 2 * 4 + 4)]),
            )
        }
        '\u{2800}'..='\u{28ff}' => {
            let places = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)];
            let dot = (w * 0.3).round().max(1.0);
            let raised = places.into_iter().enumerate().filter(|(bit, _)| code >> bit & 1 == 1);
            rectangles(raised.map(|(_, (col, row))| {
                let left = x(col * 4) + ((w / 2.0 - dot) / 2.0).floor();
                let top = y(row * 2) + ((h / 4.0 - dot) / 2.0).floor();
                [left, top, left + dot, top + dot]
            }))
        }
        '\u{e0b0}'..='\u{e0bf}' => {
            let bulge = w * 4.0 / 3.0;
            let path = match (code - 0xe0b0) / 2 {
                0 => format!("M0 0L{w} {mid}L0 {h}"),
                1 => format!("M{w} 0L0 {mid}L{w} {h}"),
                2 => format!("M0 0C{bulge} 0 {bulge} {h} 0 {h}"),
                3 => format!("M{w} 0C{0} 0 {0} {h} {w} {h}", w - bulge),
                slant => {
                    let (top, corner) =
                        [(0.0, (0.0, h)), (w, (w, h)), (w, (0.0, 0.0)), (0.0, (w, 0.0))][slant as usize - 4];
                    let line = format!("M{top} 0L{} {h}", w - top);
                    if code % 2 == 0 { format!("{line}L{} {}", corner.0, corner.1) } else { line }
                }
            };
            if code % 2 == 0 { Shape::filled(path + "Z") } else { Shape::stroked(path, t) }
        }
        _ => return None,
    })
}

/// A cell is five bands each way: the centre line, one beside it on each side, and the rest.
fn lines(c: char, w: f32, h: f32, t: f32) -> Option<Shape> {
    let index = (u32::from(c) - 0x2500) as usize * 5;
    let arms: [u8; 4] = ARMS.as_bytes().get(index..index + 4)?.try_into().ok()?;
    let edges = |side: f32| {
        let start = ((side - t) / 2.0).floor();
        [0.0, start - t, start, start + t, start + 2.0 * t, side].map(|edge| edge.clamp(0.0, side))
    };
    let (xs, ys) = (edges(w), edges(h));
    if ('╭'..='╰').contains(&c) {
        let (x, y) = (xs[2] + t / 2.0, ys[2] + t / 2.0);
        let side = if arms[0] == LIGHT { 0.0 } else { w };
        let end = if arms[2] == LIGHT { 0.0 } else { h };
        let bend = y + (end - y).signum() * (w / 2.0).min(h / 2.0);
        return Some(Shape::stroked(format!("M{x} {end}V{bend}Q{x} {y} {side} {y}"), t));
    }

    if let Some(dashes) = [('┄'..='┇', 3.0), ('┈'..='┋', 4.0), ('╌'..='╏', 2.0)]
        .into_iter()
        .find_map(|(range, n)| range.contains(&c).then_some(n))
    {
        let (low, high) = if arms.contains(&HEAVY) { (1, 4) } else { (2, 3) };
        let span = |side: f32, n: u8| [0.15, 0.8].map(|part| ((f32::from(n) + part) * side / dashes).round());
        return Some(rectangles((0..dashes as u8).map(|n| match (span(w, n), span(h, n)) {
            ([left, right], _) if arms[0] != b'0' => [left, ys[low], right, ys[high]],
            (_, [top, bottom]) => [xs[low], top, xs[high], bottom],
        })));
    }

    let mut bands = [[false; 5]; 5];
    // Wide arms first, then the gaps of the double ones, then light arms over those.
    for (weights, across, on) in
        [(&[HEAVY, DOUBLE][..], 1..=3, true), (&[DOUBLE], 2..=2, false), (&[LIGHT], 2..=2, true)]
    {
        for arm in (0..4).filter(|arm| weights.contains(&arms[*arm])) {
            let crossing = if arm < 2 { [arms[2], arms[3]] } else { [arms[0], arms[1]] };
            let reach = match (arms[arm], on) {
                (LIGHT, _) if crossing == [DOUBLE; 2] && arms[arm ^ 1] != LIGHT => 1,
                (LIGHT, _) => 2 + usize::from(crossing.contains(&DOUBLE)),
                (_, true) => 2 + usize::from(crossing.iter().any(|weight| *weight > LIGHT)),
                (_, false) => 2 - usize::from(crossing.contains(&LIGHT) && arms[arm ^ 1] != DOUBLE),
            };
            for (along, across) in
                (0..=reach).flat_map(|along| across.clone().map(move |across| (along, across)))
            {
                let along = if arm % 2 == 0 { along } else { 4 - along };
                *if arm < 2 { &mut bands[across][along] } else { &mut bands[along][across] } = on;
            }
        }
    }
    let places =
        (0..5).flat_map(|row| (0..5).map(move |col| (row, col))).filter(|(row, col)| bands[*row][*col]);
    Some(rectangles(places.map(|(row, col)| [xs[col], ys[row], xs[col + 1], ys[row + 1]])))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Decoration {
    Underline(Underline),
    Strike,
    Caret(CursorShape),
}

impl Decoration {
    pub fn all(ink: &Ink) -> impl Iterator<Item = (Self, Rgb)> {
        let underline = ink.underline.map(|(kind, color)| (Self::Underline(kind), color));
        let caret = ink.caret.map(|(shape, color)| (Self::Caret(shape), color));
        underline.into_iter().chain(ink.strike.then_some((Self::Strike, ink.fg))).chain(caret)
    }

    pub fn shape(self, metrics: &Metrics) -> Shape {
        let (w, h, t) = (metrics.cell_width as f32, metrics.cell_height as f32, metrics.stroke());
        let y = (metrics.baseline() + 2.0 * t).min(h - 3.0 * t).max(0.0);
        let line = |top: f32| [0.0, top, w, top + t];
        match self {
            Self::Underline(Underline::Single) => rectangles([line(y)]),
            Self::Underline(Underline::Double) => rectangles([line(y), line(y + 2.0 * t)]),
            Self::Underline(Underline::Dashed) => rectangles([[t, y, (w * 0.75).round(), y + t]]),
            Self::Underline(Underline::Dotted) => rectangles(
                (0..(w / (2.0 * t)).ceil() as u16)
                    .map(|dot| f32::from(dot) * 2.0 * t)
                    .map(|left| [left, y, left + t, y + t]),
            ),
            Self::Underline(Underline::Curly) => Shape::stroked(
                format!("M0 {0}Q{1} {2} {3} {0}T{w} {0}", y + t, w / 4.0, y - 2.0 * t, w / 2.0),
                t,
            ),
            Self::Strike => rectangles([line((metrics.baseline() - metrics.font_size * 0.3).round())]),
            Self::Caret(CursorShape::Bar) => rectangles([[0.0, 0.0, 2.0 * t, h]]),
            Self::Caret(_) => rectangles([[0.0, h - 2.0 * t, w, h]]),
        }
    }
}
