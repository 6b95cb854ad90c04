//! A transcript's lines, read in order by the file of its agent.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::event::{Event, Origin};
use super::turns::Turns;
use super::{Agent, Client};
use crate::memory::{Capture, Identity, Retraction};

/// One record of a transcript.
pub enum Parsed<T = Capture> {
    /// None, if it is of a known type that holds nothing to keep.
    Events(Vec<T>),
    Unknown(String),
}

impl<T> From<Option<T>> for Parsed<T> {
    fn from(event: Option<T>) -> Self {
        Self::Events(event.into_iter().collect())
    }
}

pub(super) trait Reader {
    /// Also moves `origin` to the line's time and place.
    fn read(&mut self, origin: &mut Origin, line: &[u8]) -> Result<Parsed<Event>>;

    /// Whether the lines so far say that a turn is going on.
    fn is_in_turn(&self) -> bool {
        false
    }
}

pub struct Transcript {
    origin: Origin,
    reader: Box<dyn Reader>,
    wanted: fn(&Event) -> bool,
    /// The reply, if nothing follows it in its turn.
    said: Option<Capture>,
    /// These are the agent's latest words, which are kept if their turn has no reply.
    last_words: Option<Capture>,
    /// Nothing has followed those words in their turn.
    ends_with_words: bool,
    /// For all words, the last turn that held them and how many did before that. Only a whole transcript can tell.
    repeats: Option<HashMap<String, (String, usize)>>,
    turns: Turns,
}

impl Transcript {
    /// `cwd` is for a transcript that names no folder.
    pub fn new(agent: Agent, path: &Path, cwd: &Path) -> Result<Self> {
        let mut origin =
            Origin::new(agent, path.file_stem().unwrap_or_default().to_string_lossy().into(), cwd.into());
        let reader = agent.client().reader.with_context(|| format!("{agent} has no transcript of lines"))?;
        let reader = reader(path, &mut origin);
        Ok(Self {
            origin,
            reader,
            wanted: |_| true,
            said: None,
            last_words: None,
            ends_with_words: false,
            repeats: Some(HashMap::new()),
            turns: Turns::default(),
        })
    }

    /// For the lines of one turn. It gives only what the agent's hooks leave out, which always includes last words.
    pub(super) fn of_turn(origin: &Origin, path: &Path) -> Option<Self> {
        let Client { reader, left_out, .. } = origin.agent.client();
        let reader = (*reader)?(path, &mut origin.clone());
        Some(Self {
            origin: origin.clone(),
            reader,
            wanted: (*left_out)?,
            said: None,
            last_words: None,
            ends_with_words: false,
            repeats: None,
            turns: Turns::default(),
        })
    }

    pub fn read(&mut self, line: &[u8]) -> Result<Parsed> {
        Ok(match self.reader.read(&mut self.origin, line)? {
            Parsed::Events(events) => {
                let captures: Vec<Capture> = events.into_iter().flat_map(|event| self.take(event)).collect();
                self.turns.add(self.origin.link.take(), &captures);
                Parsed::Events(captures)
            }
            Parsed::Unknown(kind) => {
                self.turns.add(self.origin.link.take(), &[]);
                Parsed::Unknown(kind)
            }
        })
    }

    /// Gives the reply that the transcript ends with, or else the last words of its unfinished turn.
    pub fn finish(mut self) -> Option<Capture> {
        let is_reply = self.ends_with_words && !self.reader.is_in_turn();
        let said = if is_reply { self.said.take() } else { self.last_words.take() };
        said.map(|said| self.counted(said))
    }

    /// Gives the last words of a turn that may still go on.
    pub(super) fn last_words(self) -> Option<Capture> {
        self.last_words
    }

    /// Does the same, and also tells what rewinds have taken back.
    pub fn finish_with_retractions(mut self) -> (Option<Capture>, Vec<Retraction>) {
        let mut turns = std::mem::take(&mut self.turns);
        let last = self.finish();
        turns.add(None, last.as_slice());
        (last, turns.retractions())
    }

    fn take(&mut self, event: Event) -> Vec<Capture> {
        if let Event::Said(text) | Event::Narrated(text) = &event {
            if let Some(words) = self.origin.capture(Event::Narrated(text.clone())) {
                (self.last_words, self.ends_with_words) = (Some(words), matches!(event, Event::Said(_)));
                self.said = self.capture(Event::Reply(text.clone()));
            }
            return Vec::new();
        }
        let said = match event {
            _ if self.origin.subagent.is_some() => None,
            Event::Prompt(_) | Event::Ended if self.ends_with_words => {
                self.last_words.take().and(self.said.take())
            }
            Event::Prompt(_) | Event::Ended | Event::CutOff(_) => self.last_words.take(),
            Event::Reply(_) => self.last_words.take().and(None),
            _ => None,
        };
        if matches!(event, Event::Unsaid | Event::Reply(_) | Event::CutOff(_)) {
            self.ends_with_words = false;
        }
        [said, self.capture(event)].into_iter().flatten().map(|capture| self.counted(capture)).collect()
    }

    fn capture(&self, event: Event) -> Option<Capture> {
        (self.wanted)(&event).then(|| self.origin.capture(event))?
    }

    fn counted(&mut self, mut capture: Capture) -> Capture {
        if let Some(repeats) = self.repeats.as_mut().filter(|_| capture.identifies == Identity::Words) {
            let turn = capture.trace.platform_event_id.clone().unwrap_or_default();
            let (last, earlier) = repeats.entry(capture.identity.clone()).or_insert((turn.clone(), 0));
            *earlier += usize::from(std::mem::replace(last, turn.clone()) != turn);
            capture.count(*earlier);
        }
        capture
    }
}
