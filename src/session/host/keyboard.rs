//! Turns input into writes, and makes them without ever blocking the host.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::pty::{Discipline, Pty};
use crate::session::protocol::Typing;
use crate::terminal::{Key, Terminal};

pub const CTRL_C: u8 = 3;
/// Some programs take an Enter within 120 ms of other text for part of a paste.
const BEFORE_ENTER: Duration = Duration::from_millis(150);
/// What follows Escape at once would read as Alt and that key.
const AFTER_ESCAPE: Duration = Duration::from_millis(60);
/// How long a program may leave its input unread.
const STALL: Duration = Duration::from_secs(3);
/// In canonical mode the kernel drops what a line has beyond its limit.
const LINE_LIMIT: usize = if cfg!(target_os = "linux") { 4000 } else { 1000 };

/// Bytes to write, each stretch after a pause.
#[derive(Default)]
pub struct Strokes(VecDeque<(Duration, Vec<u8>)>);

impl Strokes {
    pub fn of(bytes: impl Into<Vec<u8>>) -> Self {
        Self([(Duration::ZERO, bytes.into())].into())
    }

    /// `prompt_enter` says that the program takes Enter right after text as what it is.
    pub fn typing(typing: &Typing, terminal: &Terminal, prompt_enter: bool) -> Result<Self> {
        let modes = terminal.modes();
        let mut strokes = Self::of(typing.text.as_bytes());
        if modes.bracketed_paste && !typing.paste.is_empty() {
            strokes.push(Duration::ZERO, bracket(&typing.paste)?.as_bytes());
        } else {
            strokes.push(Duration::ZERO, typing.paste.as_bytes());
        }
        let mut after_text = !typing.text.is_empty() || !typing.paste.is_empty();
        let mut after_escape = false;
        for name in &typing.keys {
            let key: Key = name.parse()?;
            let bytes = key.encode(&modes);
            let pause = match key {
                Key::ENTER if after_text && !prompt_enter => BEFORE_ENTER,
                _ if after_escape => AFTER_ESCAPE,
                _ => Duration::ZERO,
            };
            strokes.push(pause, bytes.as_bytes());
            after_text = !bytes.starts_with(char::is_control);
            after_escape = bytes == "\x1b";
        }
        // Some models fill in every option, this one with zeros.
        let alone = strokes.bytes().next().is_none();
        if let Some(mouse) = typing.mouse.filter(|mouse| alone || !mouse.is_nowhere()) {
            strokes.push(Duration::ZERO, &mouse.encode(&modes, terminal.size())?);
        }
        Ok(strokes)
    }

    fn push(&mut self, pause: Duration, bytes: &[u8]) {
        match self.0.back_mut() {
            Some((_, last)) if pause.is_zero() => last.extend(bytes),
            _ => self.0.push_back((pause, bytes.into())),
        }
    }

    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        self.0.iter().flat_map(|(_, bytes)| bytes).copied()
    }
}

pub fn bracket(text: &str) -> Result<String> {
    ensure!(
        !text.contains("\x1b[201~"),
        "the text holds the sequence that ends a paste; send it as `text`. Nothing was sent"
    );
    Ok(format!("\x1b[200~{text}\x1b[201~"))
}

/// One input on its way to the program.
pub struct Job {
    strokes: Strokes,
    /// How far into the first stretch the writing is.
    offset: usize,
    pub total: usize,
    pub written: usize,
    resume_at: Instant,
    progress_at: Instant,
}

pub enum Progress {
    Written,
    /// Go on at that time, or sooner if the terminal takes input again.
    Blocked(Instant),
    Pausing(Instant),
    Stalled,
}

impl Job {
    pub fn new(strokes: Strokes, now: Instant) -> Self {
        Self {
            total: strokes.bytes().count(),
            strokes,
            offset: 0,
            written: 0,
            resume_at: now,
            progress_at: now,
        }
    }

    /// `line` is the length of the unfinished line that the kernel holds.
    pub fn advance(&mut self, pty: &Pty, discipline: Discipline, line: &mut usize, now: Instant) -> Progress {
        while let Some((_, bytes)) = self.strokes.0.front() {
            if now < self.resume_at {
                return Progress::Pausing(self.resume_at);
            }
            let mut rest = &bytes[self.offset..];
            if rest.is_empty() {
                self.strokes.0.pop_front();
                self.offset = 0;
                self.resume_at = now + self.strokes.0.front().map_or(Duration::ZERO, |(pause, _)| *pause);
                self.progress_at = self.resume_at;
                continue;
            }
            let ends_line =
                |byte: &u8| matches!(byte, b'\n' | b'\r' | 0x03 | 0x15) || *byte == discipline.eof;
            if discipline.canonical {
                // End-of-file after text delivers that text and is not itself seen, so a long line arrives whole.
                if *line >= LINE_LIMIT && !ends_line(&rest[0]) && pty.write(&[discipline.eof]) == 1 {
                    *line = 0;
                }
                rest = &rest[..rest
                    .len()
                    .min(LINE_LIMIT.saturating_sub(*line).max(usize::from(ends_line(&rest[0]))))];
            }
            let taken = &rest[..pty.write(rest)];
            if taken.is_empty() {
                let give_up = self.progress_at + STALL;
                return if now < give_up { Progress::Blocked(give_up) } else { Progress::Stalled };
            }
            *line = if discipline.canonical {
                taken.iter().rev().position(ends_line).unwrap_or(*line + taken.len())
            } else {
                0
            };
            self.offset += taken.len();
            self.written += taken.len();
            self.progress_at = now;
        }
        Progress::Written
    }
}
