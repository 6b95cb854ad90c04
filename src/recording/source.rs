//! What can be played: a session, or any asciicast file. Either way its events come out redacted.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cast::{Data, Event, Header};
use super::replay::Gap;
use super::skim::Skim;
use super::{Command, Conclusion, Cutter, Events, Frame, Log, Pace, Recording, Replay, Tail};
use crate::ansi::{self, Sequence};
use crate::redact::{Context, Masker, Redactor};
use crate::terminal::Screen;

#[derive(Clone)]
pub struct Source {
    pub title: String,
    pub redactor: Redactor,
    /// A session that is still running has no conclusion, and neither has a file.
    pub conclusion: Option<Conclusion>,
    origin: Origin,
    /// These are the session's commands with their verdicts, once it has been [judged](Self::judged).
    judged: Option<Vec<Command>>,
    /// Its stored events are known to show a secret.
    exposes: bool,
    /// Set if only the screens of frames at this pace are wanted.
    skim: Option<Pace>,
}

#[derive(Clone)]
enum Origin {
    Session(Box<Recording>, Tail),
    File(PathBuf),
}

impl Source {
    /// `tail` is the end of the log as the session has it now.
    pub fn session(
        recording: Recording,
        tail: Tail,
        conclusion: Option<Conclusion>,
        redactor: Redactor,
    ) -> Self {
        Self {
            title: recording.meta.name.clone(),
            redactor,
            conclusion,
            origin: Origin::Session(recording.into(), tail),
            judged: None,
            exposes: false,
            skim: None,
        }
    }

    pub fn file(path: &Path, redactor: Redactor) -> Result<Self> {
        let title = Events::of_file(path)?
            .header()
            .title
            .clone()
            .unwrap_or_else(|| path.file_stem().unwrap_or_default().display().to_string());
        Ok(Self {
            title: redactor.text(&ansi::strip(&title)).into(),
            redactor,
            conclusion: None,
            origin: Origin::File(path.into()),
            judged: None,
            exposes: false,
            skim: None,
        })
    }

    /// Takes the session's `commands` with their verdicts, which may also change how the session has ended.
    pub fn judged(mut self, commands: Vec<Command>) -> Self {
        let plain = self.conclusion.take().zip(self.recording());
        let conclusion = plain.map(|(plain, recording)| recording.judged(plain, || commands.clone()));
        Self { conclusion, judged: Some(commands), ..self }
    }

    pub fn recording(&self) -> Option<&Recording> {
        if let Origin::Session(recording, _) = &self.origin { Some(recording) } else { None }
    }

    pub fn path(&self) -> Option<&Path> {
        if let Origin::File(path) = &self.origin { Some(path) } else { None }
    }

    /// The stretches of time that the size cap dropped or that could not be written.
    pub fn gaps_ms(&self) -> Vec<Range<u64>> {
        self.gaps().into_iter().map(|gap| gap.from_ms..gap.to_ms).collect()
    }

    fn gaps(&self) -> Vec<Gap> {
        self.recording().map(|recording| super::replay::gaps(&recording.dir)).unwrap_or_default()
    }

    /// Its preview and its frames pass over the lines that no frame at that `pace` shows.
    pub fn skimmed(&self, pace: Pace) -> Self {
        Self { skim: Some(pace), ..self.clone() }
    }

    /// One file of a session.
    pub(super) fn part(&self, path: PathBuf) -> Self {
        Self { origin: Origin::File(path), ..self.clone() }
    }

    fn shown<'a>(
        &self,
        events: impl Iterator<Item = Result<Event>> + 'a,
        rows: u16,
    ) -> Box<dyn Iterator<Item = Result<Event>> + 'a> {
        match self.skim {
            Some(pace) => Box::new(Skim::new(events, rows, pace)),
            None => Box::new(events),
        }
    }

    /// Reads it through for secrets. What is played from the result covers even one that is painted
    /// in pieces from its first few characters, before any rule could know it.
    pub fn previewed(&self) -> Result<Self> {
        let mut source = self.clone();
        self.each_stored_text(|text, context| {
            if !self.redactor.exposed(text, context).is_empty() {
                source.redactor.learn(text);
                source.exposes = true;
            }
        })?;
        Ok(source)
    }

    /// Shows `look` all that the stored recording puts on a terminal, unredacted: lines as they
    /// scroll off, and screens for what never does.
    pub fn each_stored_text(&self, mut look: impl FnMut(&str, &mut Context)) -> Result<()> {
        let events = self.stored_events(0)?;
        let mut replay = Replay::new(events.header().size, Redactor::off());
        let mut events = self.shown(events, replay.size().rows).peekable();
        let mut context = Context::default();
        let mut looked_ms = 0;
        while let Some(Event { at_ms, mut data }) = events.next().transpose()? {
            if let Data::Output(text) = &mut data {
                let mut start = 0;
                for (_, wipe) in ansi::sequences(text).filter(|(kind, range)| range.start > 0 && wipes(*kind))
                {
                    replay.apply(&Data::Output(text[start..wipe.start].into()), |lines| {
                        look(lines, &mut context)
                    });
                    look(&replay.unmasked_text(), &mut context.clone());
                    start = wipe.start;
                }
                text.drain(..start);
            }

            replay.apply(&data, |lines| look(lines, &mut context));
            let next = events.peek().and_then(|next| next.as_ref().ok());
            // In a burst of plain output, a line will be seen again as it scrolls off.
            let in_burst = next.is_some_and(|next| {
                next.at_ms.saturating_sub(looked_ms) < 10
                    && matches!(&next.data, Data::Output(text) if !text.contains('\x1b'))
            });
            if !in_burst {
                look(&replay.unmasked_text(), &mut context.clone());
                looked_ms = at_ms;
            }
        }
        Ok(())
    }

    /// The events for someone else's terminal. While a secret that was painted in pieces would be
    /// on its screen, the covered screen is sent in place of the output.
    pub fn shareable_events(&self) -> Result<(Header, impl Iterator<Item = Result<Event>> + use<>)> {
        let source = self.previewed()?;
        let events = source.events(0)?;
        let mut replay = source.exposes.then(|| source.replay(&events.header));
        let header = events.header.clone();
        let mut cover = move |mut event: Event| {
            if let Some(replay) = &mut replay {
                event.data = replay.covered(event.data);
            }
            event
        };
        Ok((header, events.map(move |event| event.map(&mut cover))))
    }

    /// The events as they are stored, from a keyframe before `from_ms`.
    pub fn stored_events(&self, from_ms: u64) -> Result<Events> {
        match &self.origin {
            Origin::Session(recording, _) => Events::of_session(&recording.dir, from_ms),
            Origin::File(path) => Events::of_file(path),
        }
    }

    pub fn header(&self) -> Result<Header> {
        Ok(self.events(0)?.header)
    }

    /// A file, or a session that was recorded unmasked, is masked here.
    pub fn events(&self, from_ms: u64) -> Result<Masked> {
        let events = self.stored_events(from_ms)?;
        let command = events.header().command.as_ref().map(|command| self.redactor.text(command).into());
        let header = Header { title: Some(self.title.clone()), command, ..events.header().clone() };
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
        self.cut(pace, false)
    }

    /// Gives every frame with its lines of the log, even one that looks like the frame before.
    pub fn numbered_frames(&self, pace: Pace) -> Result<impl Iterator<Item = Result<Frame>>> {
        self.cut(pace, true)
    }

    fn cut(&self, pace: Pace, is_numbered: bool) -> Result<impl Iterator<Item = Result<Frame>>> {
        let events = self.events(0)?;
        let replay = self.replay(&events.header);
        let shown = self.shown(events, replay.size().rows);
        let cutter = Cutter::new(replay, pace);
        Ok(if is_numbered { cutter.numbering(self.gaps()) } else { cutter }.frames(shown))
    }

    /// The time of the last event.
    pub fn duration_ms(&self) -> Result<u64> {
        self.stored_events(u64::MAX)?.try_fold(0, |_, event| Ok(event?.at_ms))
    }

    /// A file has none: only prompt marks tell a command from printed text.
    pub fn commands(&self) -> Vec<Command> {
        let commands = self.judged.clone().or_else(|| self.recording().map(Recording::commands));
        commands
            .unwrap_or_default()
            .into_iter()
            .map(|command| Command { text: self.redactor.text(&command.text).into(), ..command })
            .collect()
    }

    /// Its lines still need redacting, if the session was recorded unmasked.
    pub fn log(&self) -> Result<Log> {
        if let Origin::Session(recording, tail) = &self.origin {
            return Ok(Log::new(&recording.dir, tail.clone()));
        }
        let events = self.events(0)?;
        let mut lines = Vec::new();
        let mut replay = self.replay(&events.header);
        for event in events {
            replay.apply(&event?.data, |scrolled| lines.extend(scrolled.lines().map(String::from)));
        }
        lines.extend(replay.tail().lines);
        Ok(Log::new(Path::new(""), Tail { first: 1, lines }))
    }
}

/// Whether a sequence erases the screen, leaves it, or starts to draw it over.
fn wipes(kind: Sequence) -> bool {
    matches!(
        kind,
        Sequence::Csi { action: b'J', .. }
            | Sequence::Csi { params: b"" | b"1;1", action: b'H' }
            | Sequence::Csi { params: b"?47" | b"?1047" | b"?1049", .. }
            | Sequence::Simple(b"c")
    )
}

/// Like [`Events`], it yields more at a later call if the session has gone on.
pub struct Masked {
    pub header: Header,
    events: Events,
    redactor: Redactor,
    masker: Masker,
    ready: VecDeque<Event>,
    /// The last event that was read has this time.
    pub at_ms: u64,
}

impl Iterator for Masked {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            let event = self.events.next();
            let mut text = String::new();
            let ended = event.is_none();
            let mut other = None;
            match event {
                Some(Err(error)) => return Some(Err(error)),
                Some(Ok(Event { at_ms, data })) => {
                    if at_ms > self.at_ms && self.masker.is_holding() {
                        // A prompt such as `Password:` shows while it waits, and not only with its answer.
                        let mut shown = String::new();
                        self.masker.pause(&self.redactor, &mut shown);
                        let output = (!shown.is_empty()).then_some(Data::Output(shown));
                        self.ready.extend(output.map(|data| Event { at_ms: self.at_ms, data }));
                    }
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
