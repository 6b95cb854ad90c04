//! This is the only file that knows the emulator, `rio-vt`. Its version is pinned, since the log depends on how it
//! stores tabs, wraps and marks.
//!
//! `rio-vt` was chosen because it answers a program's queries and keeps pace with the PTY.

use std::cell::RefCell;
use std::rc::Rc;

use rio_vt::ansi::CursorShape as RioShape;
use rio_vt::codepoint_width::codepoint_width;
use rio_vt::config::colors::{AnsiColor, ColorRgb};
use rio_vt::crosswords::grid::Dimensions;
use rio_vt::crosswords::pos::{Column, Line, Pos};
use rio_vt::crosswords::square::{Square, Wide};
use rio_vt::crosswords::style::{Style as RioStyle, StyleFlags, UnderlineKind};
use rio_vt::crosswords::{Crosswords, CrosswordsSize, Mode};
use rio_vt::event::{EventListener, RioEvent, WindowId, WindowSize};
use rio_vt::performer::handler::Processor;

use super::{
    Attrs, Color, Cursor, CursorShape, Modes, MouseReports, Palette, Rgb, Row, Screen, Size, Style, Underline,
};

/// The cell size that programs are told, in pixels.
const CELL_WIDTH: u16 = 10;
const CELL_HEIGHT: u16 = 20;
const TAB_STOP: usize = 8;
/// Enough for the largest screen rewrapped to one column.
const HISTORY: usize = 1 << 20;
/// The most characters that are kept on top of a cell's first. Unicode's stream-safe text has 30.
pub const MAX_MARKS: usize = 30;

#[derive(Clone, Default)]
struct Questions(Rc<RefCell<Vec<RioEvent>>>);

impl EventListener for Questions {
    fn send_event(&self, event: RioEvent, _: WindowId) {
        if matches!(
            event,
            RioEvent::PtyWrite(..) | RioEvent::ColorRequest(..) | RioEvent::TextAreaSizeRequest(..)
        ) {
            self.0.borrow_mut().push(event);
        }
    }
}

pub struct Engine {
    /// Boxed, since each move of these kilobytes would dirty more of a host's stack for good.
    term: Box<Crosswords<Questions>>,
    parser: Box<Processor>,
    questions: Questions,
}

impl Engine {
    pub fn new(size: Size) -> Self {
        let questions = Questions::default();
        let term = Crosswords::new(
            dimensions(size),
            RioShape::Block,
            questions.clone(),
            WindowId::from(0),
            0,
            HISTORY,
        );
        Self { term: term.into(), parser: Box::default(), questions }
    }

    /// Frees the thousand spare rows that the grid takes whenever it starts to scroll.
    pub fn release_rows(&mut self) {
        self.term.grid.truncate();
    }

    #[inline]
    pub fn advance(&mut self, bytes: &[u8]) {
        let mut fed = 0;
        for tab in memchr::memchr_iter(b'\t', bytes) {
            self.parser.advance(&mut *self.term, &bytes[std::mem::replace(&mut fed, tab + 1)..tab]);
            self.tab();
        }
        self.parser.advance(&mut *self.term, &bytes[fed..]);
        self.drop_excess_marks();
    }

    /// At the right margin a tab moves nowhere, and would be lost to the log. There it wraps like any character.
    fn tab(&mut self) {
        let wraps = self.term.mode().contains(Mode::LINE_WRAP) && !self.alternate();
        let column = self.next_column();
        self.parser.advance(&mut *self.term, b"\t");
        if wraps && column == self.term.columns() {
            self.parser.advance(&mut *self.term, b"\t");
        } else if wraps && column + 1 == self.term.columns() && self.term.grid.cursor_square().c() == '\t' {
            self.term.grid.cursor.should_wrap = true;
        }
    }

    /// Keeps a character that [`is_format`] with the one before it, for the log. The engine would drop it.
    pub fn attach(&mut self, c: char) {
        let clusters = self.term.mode().contains(Mode::GRAPHEME_CLUSTER);
        let text = if clusters { format!("\x1b[?2027l{c}\x1b[?2027h") } else { c.into() };
        if self.next_column() > 0 {
            self.advance(text.as_bytes());
        }
    }

    /// The engine copies a cell's combining marks for each one that it adds, and has no limit to them.
    fn drop_excess_marks(&mut self) {
        let grid = &mut self.term.grid;
        for row in (0..grid.screen_lines() as i32).map(Line) {
            let columns = if grid[row].has_extras { grid.columns() } else { 0 };
            for col in (0..columns).map(Column) {
                let extras = grid[row][col].extras_id_checked().and_then(|id| grid.extras_table.get(id));
                if let Some(mut extras) = extras.filter(|extras| extras.zerowidth.len() > MAX_MARKS).cloned()
                {
                    extras.zerowidth.truncate(MAX_MARKS);
                    let id = grid.alloc_extras(extras);
                    grid[row][col].set_extras_id(Some(id));
                }
            }
        }
    }

    pub fn size(&self) -> Size {
        Size { cols: self.term.columns() as u16, rows: self.term.screen_lines() as u16 }
    }

    pub fn resize(&mut self, size: Size) {
        self.term.resize(dimensions(size));
    }

    fn alternate(&self) -> bool {
        self.term.mode().contains(Mode::ALT_SCREEN)
    }

    pub fn synchronizing(&self) -> bool {
        self.term.synchronized_output()
    }

    pub fn end_synchronizing(&mut self) {
        self.term.end_sync_update();
    }

    /// The rows that have left the main screen, as negative row numbers.
    pub fn history(&self) -> std::ops::Range<i32> {
        -(self.term.history_size() as i32)..0
    }

    pub fn clear_history(&mut self) {
        self.term.grid.clear_history();
    }

    /// Output that brings back the usual way of printing text, if a program has changed it.
    pub fn plain_printing(&self) -> &'static str {
        let mode = self.term.mode();
        let usual = mode.contains(Mode::LINE_WRAP)
            && !mode.intersects(Mode::INSERT)
            && self.term.grid.cursor.charsets == Default::default();
        if usual { "" } else { "\x1b[?7h\x1b[4l\x1b(B\x1b)B\x1b*B\x1b+B\x0f" }
    }

    pub fn cursor(&self) -> Cursor {
        let pos = self.term.grid.cursor.pos;
        let shape = match self.term.cursor_shape {
            RioShape::Underline => CursorShape::Underline,
            RioShape::Beam => CursorShape::Bar,
            RioShape::Block | RioShape::Hidden => CursorShape::Block,
        };
        Cursor {
            row: pos.row.0 as u16,
            col: pos.col.0 as u16,
            shape,
            visible: self.term.mode().contains(Mode::SHOW_CURSOR),
        }
    }

    /// The column that the next character gets, which is past the edge when a wrap is pending.
    pub fn next_column(&self) -> usize {
        let cursor = &self.term.grid.cursor;
        cursor.pos.col.0 + usize::from(cursor.should_wrap)
    }

    pub fn pen(&self) -> Style {
        style(self.term.grid.cursor.pending_style)
    }

    pub fn modes(&self) -> Modes {
        let mode = self.term.mode();
        let mouse = [
            (Mode::MOUSE_MOTION, MouseReports::Motion),
            (Mode::MOUSE_DRAG, MouseReports::Drag),
            (Mode::MOUSE_REPORT_CLICK, MouseReports::Click),
            (Mode::MOUSE_REPORT_X10, MouseReports::Press),
        ];

        Modes {
            alternate: mode.contains(Mode::ALT_SCREEN),
            application_cursor: mode.contains(Mode::APP_CURSOR),
            bracketed_paste: mode.contains(Mode::BRACKETED_PASTE),
            kitty_keys: self.term.keyboard_mode().bits(),
            modify_other_keys: self.term.modify_other_keys() == Some(2),
            mouse: mouse.into_iter().find(|(flag, _)| mode.contains(*flag)).map(|(_, reports)| reports),
            sgr_mouse: mode.contains(Mode::SGR_MOUSE),
            utf8_mouse: mode.contains(Mode::UTF8_MOUSE),
        }
    }

    fn squares(&self, row: i32) -> &[Square] {
        &self.term.grid[Line(row)][..]
    }

    pub fn wraps(&self, row: i32) -> bool {
        self.squares(row).last().is_some_and(|square| square.wrapline())
    }

    /// Appends a row as UTF-8, with its tabs. Only a wrapped row keeps its empty end.
    pub fn write_row(&self, row: i32, out: &mut Vec<u8>) {
        let mut squares = self.squares(row);
        if !self.wraps(row) {
            squares =
                &squares[..squares.iter().rposition(|square| square.c() != '\0').map_or(0, |last| last + 1)];
        }
        self.write_squares(row, squares, out);
    }

    /// Appends what stands left of the cursor in its row.
    pub fn write_before_cursor(&self, out: &mut Vec<u8>) {
        let row = self.cursor().row.into();
        let squares = self.squares(row);
        self.write_squares(row, &squares[..self.next_column().min(squares.len())], out);
    }

    fn write_squares(&self, row: i32, squares: &[Square], out: &mut Vec<u8>) {
        let mut col = 0;
        while let Some(square) = squares.get(col) {
            let mut next = col + 1;
            match square.c() {
                _ if matches!(square.wide(), Wide::Spacer | Wide::LeadingSpacer) => {}
                '\t' => {
                    let last_column = self.term.columns() - 1;
                    let stop =
                        ((col / TAB_STOP + 1) * TAB_STOP).min(last_column).min(squares.len()).max(next);
                    let intact =
                        !self.alternate() && squares[next..stop].iter().all(|square| square.c() == '\0');
                    out.push(if intact { b'\t' } else { b' ' });
                    next = if intact { stop } else { next };
                }
                '\0' => out.push(b' '),
                c if square.extras_id_checked().is_none() => out.extend(c.encode_utf8(&mut [0; 4]).bytes()),
                _ => out.extend(self.cluster(row, col).collect::<String>().bytes()),
            }
            col = next;
        }
    }

    fn cluster(&self, row: i32, col: usize) -> impl Iterator<Item = char> {
        self.term
            .grid
            .cell_text(Pos::new(Line(row), Column(col)))
            .take(1 + MAX_MARKS)
            .map(|c| if c.is_control() { ' ' } else { c })
    }

    pub fn screen(&self) -> Screen {
        let size = self.size();
        let rows = (0..size.rows.into()).map(|row| self.row(row)).collect();
        Screen { size, rows, cursor: self.cursor(), alternate: self.alternate() }
    }

    pub fn title(&self) -> &str {
        &self.term.title
    }

    /// A negative row is one of [`Self::history`].
    pub fn row(&self, index: i32) -> Row {
        let mut row = Row::default();
        let mut text = String::new();
        row.wrapped = self.wraps(index);
        let style_of = |square: &Square| style(self.term.grid.style_of(square));
        let shows =
            |square: &Square| !matches!(square.c(), '\0' | ' ' | '\t') || style_of(square).shows_on_blank();
        let squares = self.squares(index);
        let used = if row.wrapped {
            squares.len()
        } else {
            squares.iter().rposition(shows).map_or(0, |last| last + 1)
        };

        for (col, square) in squares[..used].iter().enumerate() {
            let after_wide = col > 0 && squares[col - 1].is_wide();
            if !after_wide && !square.is_leading_spacer() {
                text.clear();
                text.extend(self.cluster(index, col).filter(|c| !is_format(*c)));
                row.push(&text, if square.is_wide() { 2 } else { 1 }, style_of(square));
            }
        }
        row
    }

    /// Appends the answers to the queries seen so far.
    pub fn write_replies(&mut self, out: &mut Vec<u8>) {
        for question in self.questions.0.borrow_mut().drain(..) {
            let reply = match question {
                // A VT220 with colour; the engine's own answer would promise sixel and the clipboard.
                RioEvent::PtyWrite(_, text) if text.starts_with("\x1b[?62;") && text.ends_with('c') => {
                    "\x1b[?62;22c".into()
                }
                RioEvent::PtyWrite(_, text) if text.starts_with("\x1bP>|") => {
                    concat!("\x1bP>|termkeep(", env!("CARGO_PKG_VERSION"), ")\x1b\\").into()
                }
                RioEvent::PtyWrite(_, text) => text,
                RioEvent::ColorRequest(_, index, format) => {
                    let Rgb(r, g, b) = match u8::try_from(index) {
                        Ok(index) => Palette::DEFAULT.resolve(Color::Indexed(index)),
                        Err(_) if index == 257 => Palette::DEFAULT.background,
                        Err(_) => Palette::DEFAULT.foreground,
                    };
                    format(ColorRgb { r, g, b })
                }
                RioEvent::TextAreaSizeRequest(_, format) => {
                    let Size { cols, rows } = self.size();
                    format(WindowSize { rows, cols, width: cols * CELL_WIDTH, height: rows * CELL_HEIGHT })
                }
                _ => continue,
            };

            // `CSI ? … S` would give the size and colours of sixel images.
            if !reply.ends_with('S') {
                out.extend(reply.bytes());
            }
        }
    }
}

/// Zero-width spaces, and marks of direction or byte order. They take no cell and are never drawn.
pub fn is_format(c: char) -> bool {
    matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}')
}

/// Whether it is neither a control nor a mark on top of another character.
pub fn takes_a_cell(c: char) -> bool {
    !c.is_control() && !is_format(c) && codepoint_width(c.into()).is_some_and(|width| width > 0)
}

fn dimensions(Size { cols, rows }: Size) -> CrosswordsSize {
    let (width, height) = (u32::from(CELL_WIDTH), u32::from(CELL_HEIGHT));
    CrosswordsSize::new_with_dimensions(
        cols.into(),
        rows.into(),
        u32::from(cols) * width,
        u32::from(rows) * height,
        width,
        height,
    )
}

fn color(color: AnsiColor) -> Option<Color> {
    match color {
        AnsiColor::Named(named) => u8::try_from(named as usize).ok().map(Color::Indexed),
        AnsiColor::Indexed(index) => Some(Color::Indexed(index)),
        AnsiColor::Spec(ColorRgb { r, g, b }) => Some(Color::Rgb(Rgb(r, g, b))),
    }
}

fn style(style: RioStyle) -> Style {
    let attrs = [
        (StyleFlags::BOLD, Attrs::BOLD),
        (StyleFlags::DIM, Attrs::DIM),
        (StyleFlags::ITALIC, Attrs::ITALIC),
        (StyleFlags::INVERSE, Attrs::INVERSE),
        (StyleFlags::HIDDEN, Attrs::HIDDEN),
        (StyleFlags::STRIKEOUT, Attrs::STRIKE),
    ];

    Style {
        fg: color(style.fg),
        bg: color(style.bg),
        attrs: attrs
            .into_iter()
            .filter(|(flag, _)| style.flags.contains(*flag))
            .map(|(_, attr)| attr)
            .collect(),
        underline: style.flags.underline_kind().map(|kind| match kind {
            UnderlineKind::Single => Underline::Single,
            UnderlineKind::Double => Underline::Double,
            UnderlineKind::Curly => Underline::Curly,
            UnderlineKind::Dotted => Underline::Dotted,
            UnderlineKind::Dashed => Underline::Dashed,
        }),
        underline_color: style.underline_color.and_then(color),
    }
}
