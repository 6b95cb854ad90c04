//! What a terminal tool answers: why it returned, then a command's output or the screen.

use std::fmt::{self, Write};
use std::ops::Range;

use serde::Serialize;

use super::status_line::StatusLine;
use crate::recording::{Command, Exit, Log, SessionId};
use crate::session::{Outcome, Reason, Session};
use crate::terminal::{Attrs, Screen, Style};
use crate::{excerpt, limits};

/// What is left of a result for its body, after the status line and the notes.
pub const BODY_BYTES: usize = limits::RESULT_BYTES - 2000;
const MAX_SPANS: usize = 8;

#[derive(Debug, Serialize)]
pub struct Report {
    pub session: String,
    pub id: SessionId,
    pub state: &'static str,
    pub reason: Option<Reason>,
    pub exit: Option<i32>,
    pub signal: Option<String>,
    /// The exit as a shell would report it.
    #[serde(skip)]
    pub status: Option<i32>,
    pub input_hidden: bool,
    /// The command that the shell is running.
    pub running: Option<String>,
    pub trace: Option<String>,
    pub matched: Option<String>,
    /// A command's output, or the lines that were asked for.
    pub output: Option<String>,
    pub screen: Option<ScreenText>,
    pub notes: Vec<String>,
}

/// Rows and columns count from 1.
#[derive(Debug, Serialize)]
pub struct ScreenText {
    pub cols: u16,
    pub rows: u16,
    pub lines: Vec<String>,
    pub cursor: CursorText,
    pub highlighted: Vec<Span>,
    pub dim: Vec<Span>,
}

#[derive(Debug, Serialize)]
pub struct CursorText {
    pub row: u16,
    pub col: u16,
    pub visible: bool,
}

#[derive(Debug, Serialize)]
pub struct Span {
    pub row: usize,
    pub col: u16,
    pub text: String,
}

impl Report {
    /// The status alone.
    pub fn new(session: &Session, outcome: &Outcome) -> Self {
        let status = &outcome.status;
        let exit =
            status.exit.as_ref().or(outcome.finished.as_ref().and_then(|command| command.exit.as_ref()));
        Self {
            session: session.name().into(),
            id: session.meta().id.clone(),
            state: if status.exit.is_some() { "exited" } else { "running" },
            reason: outcome.reason,
            exit: exit.and_then(Exit::code),
            signal: exit.and_then(Exit::signal),
            status: exit.and_then(Exit::status),
            input_hidden: status.hidden_input,
            running: status.running.as_ref().map(|command| excerpt::line(&command.text, 80)),
            trace: None,
            matched: outcome.matched.clone(),
            output: None,
            screen: None,
            notes: status.notes.clone(),
        }
    }

    pub fn with_output(mut self, log: &Log, command: &Command) -> Self {
        let gap = |lines: &Range<u64>| {
            let (first, last) = (lines.start, lines.end - 1);
            format!(
                "[lines {first}-{last} left out; term_read view=log from={first} to={last}, or with grep, shows them]"
            )
        };
        self.output = Some(log.ends(command.lines.clone(), BODY_BYTES, false, gap).text);
        self
    }

    /// The screen's `rows`, counted from 1, as far as they fit a result.
    pub fn with_screen(mut self, screen: &Screen, rows: Range<usize>) -> Self {
        let shown = || screen.rows.iter().zip(1..).filter(|(_, number)| rows.contains(number));
        let mut lines: Vec<String> = shown().map(|(row, _)| row.text()).collect();
        while lines.pop_if(|line| line.is_empty()).is_some() {}
        let fitting = |lines: &mut dyn Iterator<Item = &String>, budget: usize| {
            lines
                .scan(0, |used, line| Some(std::mem::replace(used, *used + line.len() + 1) + line.len()))
                .take_while(|used| *used < budget)
                .count()
        };
        if fitting(&mut lines.iter(), BODY_BYTES) < lines.len() {
            let gap = fitting(&mut lines.iter(), BODY_BYTES / 2)
                ..lines.len() - fitting(&mut lines.iter().rev(), BODY_BYTES / 2);
            let (first, last) = (rows.start + gap.start, rows.start + gap.end - 1);
            lines.splice(
                gap,
                [format!(
                    "[rows {first}-{last} left out; term_read view=screen from={first} to={last} shows them]"
                )],
            );
        }
        let spans = |test: &dyn Fn(&Style) -> bool| {
            let spans =
                shown().flat_map(|(row, number)| row.spans(test).into_iter().map(move |span| (number, span)));
            let spans = spans.filter(|(_, (_, text))| !text.trim().is_empty());
            spans
                .map(|(row, (cols, text))| Span { row, col: cols.start + 1, text: excerpt::line(&text, 48) })
                .collect()
        };
        let backdrop = backdrop(screen);
        self.screen = Some(ScreenText {
            cols: screen.size.cols,
            rows: screen.size.rows,
            lines,
            cursor: CursorText {
                row: screen.cursor.row + 1,
                col: screen.cursor.col + 1,
                visible: screen.cursor.visible,
            },
            highlighted: spans(&|style| {
                style.attrs.contains(Attrs::INVERSE) || (style.bg.is_some() && !backdrop.contains(&style.bg))
            }),
            dim: spans(&is_dim),
        });
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn status_line(&self) -> StatusLine {
        StatusLine::default()
            .with("session", &self.session)
            .with("state", self.state)
            .maybe("reason", self.reason)
            .maybe("exit", self.exit)
            .maybe("signal", self.signal.as_ref())
            .maybe("input", self.input_hidden.then_some("hidden"))
            .maybe("trace", self.trace.as_ref())
    }

    /// What follows the body, each line in brackets.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks: Vec<String> = self.screen.iter().flat_map(ScreenText::remarks).collect();
        remarks.extend(self.matched.as_ref().map(|line| format!("matched: {line}")));
        if self.input_hidden {
            remarks.push(format!(
                "input is hidden and is never recorded; a person can type it in `termkeep attach {}`",
                self.id
            ));
        } else if self.reason == Some(Reason::Input) {
            remarks.push("waiting for input; answer with term_send".into());
        } else if let Some(command) =
            self.running.as_ref().filter(|_| matches!(self.reason, Some(Reason::Idle | Reason::Deadline)))
        {
            remarks.push(format!("still running: {command}; term_wait goes on waiting"));
        }
        remarks.iter().chain(&self.notes).map(|remark| format!("[{remark}]")).collect()
    }

    pub fn body(&self) -> Option<String> {
        let body =
            self.output.clone().or_else(|| self.screen.as_ref().map(|screen| screen.lines.join("\n")))?;
        Some(body.strip_suffix('\n').map(Into::into).unwrap_or(body)).filter(|body| !body.is_empty())
    }
}

/// The backgrounds that fill so much of the screen that they highlight nothing.
fn backdrop(screen: &Screen) -> Vec<Option<crate::terminal::Color>> {
    let mut cells = std::collections::HashMap::new();
    for (color, width) in screen.rows.iter().flat_map(|row| row.backgrounds()) {
        *cells.entry(color).or_insert(0) += width;
    }
    let plenty = usize::from(screen.size.cols) * usize::from(screen.size.rows / 6).max(3);
    cells.into_iter().filter(|(_, count)| *count > plenty).map(|(color, _)| Some(color)).collect()
}

/// Faint text, or the greys that programs use in its place.
fn is_dim(style: &Style) -> bool {
    use crate::terminal::{Color, Rgb};
    let grey = match style.fg {
        Some(Color::Indexed(index)) => index == 8 || (238..=245).contains(&index),
        Some(Color::Rgb(Rgb(r, g, b))) => r == g && g == b && (64..=140).contains(&r),
        None => false,
    };
    style.attrs.contains(Attrs::DIM) || grey
}

impl ScreenText {
    fn remarks(&self) -> Vec<String> {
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

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.status_line())?;
        self.body().into_iter().chain(self.remarks()).try_for_each(|part| write!(f, "\n{part}"))
    }
}
