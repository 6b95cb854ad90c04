//! Plays a recording back: as events, and as the terminal that they draw.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cast::{Data, Decoder, Event, Header};
use super::segments::CAST;
use super::{Tail, view};
use crate::ansi::Framer;
use crate::redact::{Context, Redactor};
use crate::terminal::{Screen, Size, Terminal};

/// The events of a cast file, or of a session's files one after another. Output comes framed.
/// At the end of a live session's events, a later call yields what has been added.
pub struct Events {
    /// The session's folder and the number of the open file.
    series: Option<(PathBuf, u64)>,
    decoder: Decoder,
    framer: Framer,
    queued: VecDeque<Event>,
}

impl Events {
    pub fn of_file(path: &Path) -> Result<Self> {
        let mut events = Self {
            series: None,
            decoder: Decoder::open(path)?,
            framer: Framer::default(),
            queued: VecDeque::new(),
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
            let event = event?;
            // An update that is half drawn then is shown whole.
            if event.at_ms > at_ms && !(self.synchronizing() && event.at_ms - at_ms <= super::SYNC_LIMIT_MS) {
                break;
            }
            self.apply(&event.data, |_| {});
        }
        Ok(self)
    }

    /// Hands the lines that leave the screen to `scrolled`, redacted.
    pub fn apply(&mut self, data: &Data, scrolled: impl FnOnce(&str)) {
        match data {
            Data::Output(text) => self.terminal.write(text),
            Data::Resize(size) => self.terminal.resize(*size),
            Data::Marker(_) | Data::Exit(_) => {}
        }
        self.terminal.write_replies(&mut Vec::new());
        self.terminal.take_final_lines(|_, lines| scrolled(&self.redactor.lines(lines, &mut self.context)));
    }

    pub fn synchronizing(&self) -> bool {
        self.terminal.synchronizing()
    }

    pub fn screen(&self) -> Screen {
        view::masked(self.terminal.screen(), &self.terminal, &self.redactor, self.context)
    }

    /// Output that covers a secret which was painted piecemeal, on a terminal that was fed the same events.
    pub fn cover_up(&self) -> String {
        let screen = self.screen();
        if screen == self.terminal.screen() {
            String::new()
        } else {
            format!("\x1b7{}\x1b8", screen.repaint())
        }
    }

    pub fn tail(&self) -> Tail {
        view::tail(&self.terminal, &self.redactor, self.context)
    }
}
