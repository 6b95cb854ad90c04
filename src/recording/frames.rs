//! Cuts a recording into the frames that a person would have seen.

use anyhow::Result;

use super::cast::{Data, Event};
use super::moments::NumberedLines;
use super::replay::{BEGIN_SYNC, Gap};
use super::{Replay, SYNC_LIMIT_MS};
use crate::excerpt;
use crate::redact::PLACEHOLDER;
use crate::terminal::Screen;

/// A frame ends once output has paused for `quiet_ms`, or has gone on for `longest_ms`.
#[derive(Clone, Copy)]
pub struct Pace {
    pub quiet_ms: u64,
    pub longest_ms: u64,
}

pub struct Frame {
    /// When its last output came.
    pub at_ms: u64,
    pub screen: Screen,
    /// The output since the frame before: how much, and how it began.
    pub bytes: usize,
    pub preview: String,
    /// Only a cutter that is [numbering](Cutter::numbering) gives these.
    pub lines: Option<NumberedLines>,
}

struct Drawing {
    since_ms: u64,
    at_ms: u64,
    bytes: usize,
    preview: String,
}

pub struct Cutter {
    replay: Replay,
    pace: Pace,
    drawing: Option<Drawing>,
    /// When the synchronized update that is under way began.
    sync_ms: Option<u64>,
    numbering: Option<Numbering>,
}

/// A replay needs this state to give its lines the numbers that they have in the log.
struct Numbering {
    /// These gaps lie ahead.
    gaps: Vec<Gap>,
    /// The gaps so far have taken this many lines.
    skipped: i64,
}

impl Cutter {
    pub fn new(replay: Replay, pace: Pace) -> Self {
        Self { replay, pace, drawing: None, sync_ms: None, numbering: None }
    }

    /// Has each frame carry its lines of the log. A frame then counts even if it looks like the one before.
    pub(super) fn numbering(self, gaps: Vec<Gap>) -> Self {
        Self { numbering: Some(Numbering { gaps, skipped: 0 }), ..self }
    }

    /// Takes up the log's numbers again if `text` is the keyframe at the end of a gap.
    fn pass_gap(&mut self, at_ms: u64, text: &str) {
        let Some(Numbering { gaps, skipped }) = &mut self.numbering else { return };
        if gaps.first().is_some_and(|gap| gap.to_ms <= at_ms) && text.contains("\x1bc") {
            *skipped =
                (gaps.remove(0).lines + 1).cast_signed() - self.replay.numbered_lines().first.cast_signed();
        }
    }

    /// Returns the frames that were complete before `event`.
    pub fn push(&mut self, Event { at_ms, data }: Event) -> Vec<Frame> {
        let parts = match data {
            // One read can hold the end of one synchronized update and the start of the next.
            Data::Output(text) => match text.rfind(BEGIN_SYNC).filter(|at| *at > 0) {
                Some(at) => vec![Data::Output(text[..at].into()), Data::Output(text[at..].into())],
                None => vec![Data::Output(text)],
            },
            Data::Resize(_) => vec![data],
            // An agent's commands can follow each other faster than frames do.
            Data::Marker(_) if self.sync_ms.is_none() => return self.cut_at(u64::MAX).into_iter().collect(),
            Data::Marker(_) | Data::Exit(_) => Vec::new(),
        };

        let mut frames = Vec::new();
        for part in parts {
            let text = if let Data::Output(text) = &part { text.as_str() } else { "" };
            frames.extend(self.cut_at(at_ms));
            let drawing = self.drawing.get_or_insert_with(|| Drawing {
                since_ms: at_ms,
                at_ms,
                bytes: 0,
                preview: excerpt::head(text, 400).into(),
            });
            drawing.at_ms = at_ms;
            drawing.bytes += text.len();
            self.replay.apply(&part, |_| {});
            self.pass_gap(at_ms, text);
            self.sync_ms = self.replay.synchronizing().then(|| self.sync_ms.unwrap_or(at_ms));
        }
        frames
    }

    /// When the frame being drawn will be complete, unless more output comes.
    pub fn due_ms(&self) -> Option<u64> {
        let drawing = self.drawing.as_ref()?;
        let due = drawing
            .at_ms
            .saturating_add(self.pace.quiet_ms)
            .min(drawing.since_ms.saturating_add(self.pace.longest_ms));
        Some(self.sync_ms.map_or(due, |began| began.saturating_add(SYNC_LIMIT_MS)))
    }

    /// The frame being drawn, if it is complete by `now_ms`.
    pub fn cut_at(&mut self, now_ms: u64) -> Option<Frame> {
        self.due_ms().filter(|due| now_ms >= *due)?;
        let Drawing { at_ms, bytes, preview, .. } = self.drawing.take()?;
        self.replay.end_synchronizing();
        self.sync_ms = None;
        let (screen, exposed) = self.replay.checked_screen();
        let lines = self.numbering.as_ref().map(|numbering| {
            let lines = self.replay.numbered_lines();
            NumberedLines { first: lines.first.saturating_add_signed(numbering.skipped), ..lines }
        });
        Some(Frame {
            at_ms,
            screen,
            bytes,
            preview: if exposed { PLACEHOLDER.into() } else { preview },
            lines,
        })
    }

    /// Gives the frames of `events` that differ from the one before.
    pub fn frames(
        mut self,
        mut events: impl Iterator<Item = Result<Event>>,
    ) -> impl Iterator<Item = Result<Frame>> {
        let mut ready = Vec::new().into_iter();
        let mut shown = None::<Screen>;
        let all = std::iter::from_fn(move || {
            loop {
                if let Some(frame) = ready.next() {
                    return Some(Ok(frame));
                }
                match events.next() {
                    Some(Ok(event)) => ready = self.push(event).into_iter(),
                    Some(Err(error)) => return Some(Err(error)),
                    None => return self.cut_at(u64::MAX).map(Ok),
                }
            }
        });

        all.filter(move |frame| {
            frame.as_ref().map_or(true, |frame| {
                frame.lines.is_some() || shown.replace(frame.screen.clone()).as_ref() != Some(&frame.screen)
            })
        })
    }
}
