//! What can be played: a session, or any asciicast file. Either way its events come out redacted.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cast::{Data, Event, Header};
use super::{Command, Cutter, Events, Frame, Log, Pace, Recording, Replay, Tail};
use crate::redact::{Masker, Redactor};
use crate::terminal::Screen;

#[derive(Clone)]
pub struct Source {
    pub title: String,
    pub redactor: Redactor,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    Session(Box<Recording>, Tail),
    File(PathBuf),
}

impl Source {
    /// `tail` is the end of the log as the session has it now.
    pub fn session(recording: Recording, tail: Tail, redactor: Redactor) -> Self {
        Self { title: recording.meta.name.clone(), redactor, origin: Origin::Session(recording.into(), tail) }
    }

    pub fn file(path: &Path, redactor: Redactor) -> Result<Self> {
        let title = Events::of_file(path)?
            .header()
            .title
            .clone()
            .unwrap_or_else(|| path.file_stem().unwrap_or_default().display().to_string());
        Ok(Self {
            title: redactor.text(&crate::ansi::strip(&title)).into(),
            redactor,
            origin: Origin::File(path.into()),
        })
    }

    pub fn recording(&self) -> Option<&Recording> {
        if let Origin::Session(recording, _) = &self.origin { Some(recording) } else { None }
    }

    /// The events as they are stored, from a keyframe before `from_ms`.
    pub fn stored_events(&self, from_ms: u64) -> Result<Events> {
        match &self.origin {
            Origin::Session(recording, _) => recording.events(from_ms),
            Origin::File(path) => Events::of_file(path),
        }
    }

    /// A file, or a session that was recorded unmasked, is masked here.
    pub fn events(&self, from_ms: u64) -> Result<Masked> {
        let events = self.stored_events(from_ms)?;
        let header = Header { title: Some(self.title.clone()), ..events.header().clone() };
        Ok(Masked {
            header,
            events,
            redactor: self.redactor.clone(),
            masker: Masker::default(),
            ready: VecDeque::new(),
            at_ms: 0,
        })
    }

    pub fn replay(&self, header: &Header) -> Replay {
        Replay::new(header.size, self.redactor.clone())
    }

    pub fn screen_at(&self, at_ms: u64) -> Result<Screen> {
        let events = self.events(at_ms)?;
        Ok(self.replay(&events.header).until(events, at_ms)?.screen())
    }

    pub fn frames(&self, pace: Pace) -> Result<impl Iterator<Item = Result<Frame>>> {
        let events = self.events(0)?;
        Ok(Cutter::new(self.replay(&events.header), pace).frames(events))
    }

    /// The time of the last event.
    pub fn duration_ms(&self) -> Result<u64> {
        self.stored_events(u64::MAX)?.try_fold(0, |_, event| Ok(event?.at_ms))
    }

    /// A file has none: only prompt marks tell a command from printed text.
    pub fn commands(&self) -> Vec<Command> {
        let commands = self.recording().map(Recording::commands).unwrap_or_default();
        commands
            .into_iter()
            .map(|command| Command { text: self.redactor.text(&command.text).into(), ..command })
            .collect()
    }

    /// Its lines still need redacting, if the session was recorded unmasked.
    pub fn log(&self) -> Result<Log> {
        if let Origin::Session(recording, tail) = &self.origin {
            return Ok(Log::new(&recording.dir, tail.clone()));
        }
        let (events, mut lines) = (self.events(0)?, Vec::new());
        let mut replay = self.replay(&events.header);
        for event in events {
            replay.apply(&event?.data, |scrolled| lines.extend(scrolled.lines().map(String::from)));
        }
        lines.extend(replay.tail().lines);
        Ok(Log::new(Path::new(""), Tail { first: 1, lines }))
    }
}

/// Like [`Events`], it yields more at a later call if the session has gone on.
pub struct Masked {
    pub header: Header,
    events: Events,
    redactor: Redactor,
    masker: Masker,
    ready: VecDeque<Event>,
    at_ms: u64,
}

impl Iterator for Masked {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            let (event, mut text) = (self.events.next(), String::new());
            let (ended, mut other) = (event.is_none(), None);
            match event {
                Some(Err(error)) => return Some(Err(error)),
                Some(Ok(Event { at_ms, data })) => {
                    self.at_ms = at_ms;
                    match data {
                        Data::Output(output) => drop(self.masker.feed(&self.redactor, &output, &mut text)),
                        Data::Marker(label) => other = Some(Data::Marker(self.redactor.text(&label).into())),
                        data => other = Some(data),
                    }
                }
                None => {}
            }
            if ended || matches!(other, Some(Data::Exit(_))) {
                self.masker.flush(&self.redactor, &mut text);
            }
            let output = (!text.is_empty()).then_some(Data::Output(text));
            self.ready.extend(output.into_iter().chain(other).map(|data| Event { at_ms: self.at_ms, data }));
            if ended {
                break;
            }
        }
        self.ready.pop_front().map(Ok)
    }
}
