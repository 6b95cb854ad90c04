//! Plays a recording back: as events, and as the terminal that they draw.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cast::{Data, Decoder, Event, Header};
use super::moments::NumberedLines;
use super::segments::CAST;
use super::{Tail, view};
use crate::ansi::Framer;
use crate::redact::{Context, Redactor};
use crate::terminal::{Screen, Size, Terminal};

pub(super) const BEGIN_SYNC: &str = "\x1b[?2026h";
const END_SYNC: &str = "\x1b[?2026l";
const TO_MAIN_SCREEN: &str = "\x1b[?2026l\x1b[?1049l\x1b[r";

/// A stretch of a session that the size cap dropped or that could not be written.
#[derive(Clone, Copy)]
pub struct Gap {
    pub from_ms: u64,
    pub to_ms: u64,
    /// The log had this many final lines at its end.
    pub(super) lines: u64,
}

pub(super) fn gaps(dir: &Path) -> Vec<Gap> {
    let between = |last: u64, next: u64| {
        let before = Events::of_file(&CAST.path(dir, last)).ok()?.map_while(Result::ok).last();
        let resume = Decoder::open(&CAST.path(dir, next)).ok()?.header.resume?;
        Some(Gap { from_ms: before.map_or(0, |event| event.at_ms), to_ms: resume.at_ms, lines: resume.lines })
    };
    let numbers = CAST.list(dir);
    numbers
        .windows(2)
        .filter(|pair| pair[0] + 1 < pair[1])
        .filter_map(|pair| between(pair[0], pair[1]))
        .collect()
}

/// The events of a cast file, or of a session's files one after another. Output comes framed.
/// At the end of a live session's events, a later call yields what has been added.
pub struct Events {
    /// The session's folder and the number of the open file.
    series: Option<(PathBuf, u64)>,
    decoder: Decoder,
    framer: Framer,
    queued: VecDeque<Event>,
    /// The lines of the log before the last keyframe that was played.
    pub(super) lines_before: u64,
}

impl Events {
    pub fn of_file(path: &Path) -> Result<Self> {
        let mut events = Self {
            series: None,
            decoder: Decoder::open(path)?,
            framer: Framer::default(),
            queued: VecDeque::new(),
            lines_before: 0,
        };
        events.queue_keyframe();
        Ok(events)
    }

    /// Starts at the last keyframe that is not after `from_ms`.
    pub fn of_session(dir: &Path, from_ms: u64) -> Result<Self> {
        let starts_in_time = |number: &u64| {
            let resume =
                Decoder::open(&CAST.path(dir, *number)).ok().and_then(|decoder| decoder.header.resume);
            resume.is_some_and(|resume| resume.at_ms < from_ms)
        };
        let later = if from_ms == 0 { Vec::new() } else { CAST.list(dir) };
        Self::from_segment(dir, later.into_iter().rfind(starts_in_time).unwrap_or(0))
    }

    pub(super) fn from_segment(dir: &Path, number: u64) -> Result<Self> {
        Ok(Self { series: Some((dir.into(), number)), ..Self::of_file(&CAST.path(dir, number))? })
    }

    pub fn header(&self) -> &Header {
        &self.decoder.header
    }

    fn queue_keyframe(&mut self) {
        if let Some(resume) = self.decoder.header.resume.take() {
            self.lines_before = resume.lines;
            let repaint = Data::Output(format!("\x1bc{}", self.framer.text(resume.keyframe.as_bytes())));
            self.queued.extend(
                [Data::Resize(self.decoder.header.size), repaint]
                    .map(|data| Event { at_ms: resume.at_ms, data }),
            );
        }
    }

    fn read(&mut self) -> Result<Option<Event>> {
        loop {
            if let Some(event) = self.queued.pop_front() {
                return Ok(Some(event));
            }
            let mut event = self.decoder.next_event()?;
            if event.is_none() {
                let Some((dir, number)) = &mut self.series else { return Ok(None) };
                let Some(next) = CAST.list(dir).into_iter().find(|next| next > number) else {
                    return Ok(None);
                };
                // The host finishes a file before it starts the next, perhaps since the read above.
                event = self.decoder.next_event()?;
                if event.is_none() {
                    // A file that has no header yet, or never got one, holds no events.
                    let Ok(decoder) = Decoder::open(&CAST.path(dir, next)) else { return Ok(None) };
                    self.decoder = decoder;
                    if next != std::mem::replace(number, next) + 1 {
                        self.queue_keyframe();
                    }
                    continue;
                }
            }

            if let Some(Event { data: Data::Output(text), .. }) = &mut event {
                *text = self.framer.text(text.as_bytes());
            }
            return Ok(event);
        }
    }
}

impl Iterator for Events {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// A terminal fed from a recording, whose views are redacted.
pub struct Replay {
    terminal: Terminal,
    redactor: Redactor,
    context: Context,
}

impl Replay {
    pub fn new(size: Size, redactor: Redactor) -> Self {
        Self { terminal: Terminal::new(size), redactor, context: Context::default() }
    }

    /// The terminal as it stood `at_ms` into `events`.
    pub fn until(mut self, events: impl Iterator<Item = Result<Event>>, at_ms: u64) -> Result<Self> {
        for event in events {
            let mut event = event?;
            if event.at_ms > at_ms {
                if !self.synchronizing() || event.at_ms - at_ms > super::SYNC_LIMIT_MS {
                    break;
                }
                // An update that is half drawn then is shown whole, and without the one after it.
                if let Data::Output(text) = &mut event.data
                    && let Some(end) = text.find(END_SYNC)
                {
                    text.truncate(end + END_SYNC.len());
                }
            }
            self.apply(&event.data, |_| {});
        }
        self.end_synchronizing();
        Ok(self)
    }

    /// Hands the lines that leave the screen to `scrolled`, redacted, and tells if they held a secret.
    pub fn apply(&mut self, data: &Data, scrolled: impl FnOnce(&str)) -> bool {
        match data {
            Data::Output(text) => self.terminal.write(text),
            Data::Resize(size) => self.terminal.resize(*size),
            Data::Marker(_) | Data::Exit(_) => {}
        }

        self.terminal.write_replies(&mut Vec::new());
        let mut exposed = false;
        self.terminal.take_final_lines(|_, lines| {
            let mut context = self.context;
            let redacted = self.redactor.lines(lines, &mut self.context);
            exposed = redacted != lines && !self.redactor.exposed(lines, &mut context).is_empty();
            scrolled(&redacted);
        });
        exposed
    }

    /// Gives up on an update that never ends, as the session did.
    pub fn end_synchronizing(&mut self) {
        if self.synchronizing() {
            self.terminal.end_synchronizing();
        }
    }

    pub fn synchronizing(&self) -> bool {
        self.terminal.synchronizing()
    }

    pub fn screen(&self) -> Screen {
        view::masked(self.terminal.screen(), &self.terminal, &self.redactor, self.context)
    }

    /// The screen, and whether it took covering a secret that the events themselves show.
    pub fn checked_screen(&self) -> (Screen, bool) {
        let shown = self.terminal.screen();
        let screen = view::masked(shown.clone(), &self.terminal, &self.redactor, self.context);
        let exposed = screen != shown;
        (screen, exposed)
    }

    /// Applies `data`, and returns it if another terminal may show it. Output that would show a
    /// secret becomes output that draws the same with the secret covered.
    pub fn covered(&mut self, data: Data) -> Data {
        let mut lines = String::new();
        let scrolled_off = self.apply(&data, |scrolled| lines = scrolled.replace('\n', "\r\n"));
        if !matches!(data, Data::Output(_)) || !(scrolled_off || self.checked_screen().1) {
            return data;
        }
        Data::Output(format!("{TO_MAIN_SCREEN}{lines}{}", self.keyframe()))
    }

    fn keyframe(&self) -> String {
        self.terminal.keyframe(|screen| view::masked(screen, &self.terminal, &self.redactor, self.context))
    }

    /// Output that brings any terminal of its size to this state.
    pub fn repaint(&self) -> String {
        TO_MAIN_SCREEN.to_owned() + &self.keyframe()
    }

    pub fn size(&self) -> Size {
        self.terminal.size()
    }

    pub fn keep_scrollback(&mut self) {
        self.terminal.keep_scrollback();
    }

    pub fn scrollback_rows(&self) -> usize {
        self.terminal.scrollback_rows()
    }

    /// What a person sees who has scrolled up by `rows`.
    pub fn scrolled(&self, rows: usize) -> Screen {
        let rows = rows.min(self.scrollback_rows());
        if rows == 0 {
            return self.screen();
        }
        let mut screen = view::masked_after(
            "",
            self.terminal.screen_with_scrollback(),
            &self.redactor,
            Context::default(),
        );
        screen.rows.drain(..self.scrollback_rows() - rows);
        screen.rows.truncate(screen.size.rows.into());
        screen.cursor.row += rows as u16;
        screen.cursor.visible &= screen.cursor.row < screen.size.rows;
        screen
    }

    /// The logical lines on screen, secrets and all.
    pub(super) fn unmasked_text(&self) -> String {
        self.terminal.visible_lines().lines.join("\n")
    }

    /// Gives the lines of the main screen, secrets and all, numbered from the start of this replay.
    pub(super) fn numbered_lines(&self) -> NumberedLines {
        NumberedLines { first: self.terminal.first_open_line(), open: self.terminal.open_lines() }
    }

    pub fn tail(&self) -> Tail {
        view::tail(&self.terminal, &self.redactor, self.context)
    }
}
