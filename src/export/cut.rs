//! A recording as a tape's viewer sees it: without its hidden parts, and scrolled where the tape scrolls.

use std::io::Write;

use anyhow::Result;

use crate::recording::cast::{Data, Encoder, Event, Version};
use crate::recording::{Replay, Source};
use crate::terminal::Screen;

#[derive(Clone, Copy, Debug)]
pub enum Cue {
    Hide,
    Show,
    /// Up by so many rows.
    Scroll(isize),
}

pub struct Cut<'a> {
    pub source: &'a Source,
    /// In the order of their times in the recording.
    pub cues: &'a [(u64, Cue)],
    pub end_ms: u64,
    pub speed: f64,
}

/// The time that has been shown.
#[derive(Default)]
struct Clock {
    hidden_since: Option<u64>,
    skipped_ms: u64,
}

impl Clock {
    fn time(&self, at_ms: u64) -> u64 {
        self.hidden_since.unwrap_or(at_ms).saturating_sub(self.skipped_ms)
    }

    fn take(&mut self, at_ms: u64, cue: Cue) {
        match cue {
            Cue::Hide => self.hidden_since = self.hidden_since.or(Some(at_ms)),
            Cue::Show => {
                self.skipped_ms += self.hidden_since.take().map_or(0, |since| at_ms.saturating_sub(since))
            }
            Cue::Scroll(_) => {}
        }
    }
}

struct Viewer {
    replay: Replay,
    clock: Clock,
    scroll: usize,
}

impl Viewer {
    fn take(&mut self, at_ms: u64, cue: Cue) {
        self.clock.take(at_ms, cue);
        if let Cue::Scroll(rows) = cue {
            self.scroll = self.scroll.saturating_add_signed(rows).min(self.replay.scrollback_rows());
        }
    }

    fn repaint(&self) -> Data {
        Data::Output(if self.scroll == 0 {
            self.replay.repaint()
        } else {
            self.replay.scrolled(self.scroll).repaint()
        })
    }
}

impl Cut<'_> {
    /// What shows at its end, even while it is hidden.
    pub fn last_screen(&self) -> Result<Screen> {
        let viewer = self.play(|_| Ok(()))?;
        Ok(viewer.replay.scrolled(viewer.scroll))
    }

    pub fn without_hidden_end(&self) -> Self {
        Self { end_ms: self.last_clock().hidden_since.unwrap_or(self.end_ms), ..*self }
    }

    fn last_clock(&self) -> Clock {
        let mut clock = Clock::default();
        self.cues.iter().for_each(|(at_ms, cue)| clock.take(*at_ms, *cue));
        clock
    }

    pub fn length_ms(&self) -> u64 {
        self.played(self.last_clock().time(self.end_ms))
    }

    /// Writes it as a cast that starts `offset_ms` in, and ends with what came before that.
    pub fn write(&self, offset_ms: u64, out: &mut dyn Write) -> Result<()> {
        let header = self.source.header()?;
        let mut buffer = Vec::new();
        let mut replay = self.source.replay(&header);
        let size = header.size;
        let mut encoder = Encoder::start(Version::V3, header, &mut buffer);
        let mut write = |at_ms: u64, data: &Data| {
            encoder.event(at_ms, data, &mut buffer);
            anyhow::Ok(out.write_all(&std::mem::take(&mut buffer))?)
        };

        let is_early = |event: &Event| event.at_ms < offset_ms;
        if offset_ms > 0 {
            self.play(|event| {
                if is_early(&event) {
                    replay.apply(&event.data, |_| {});
                }
                Ok(())
            })?;
            write(0, &Data::Resize(replay.size()))?;
            write(0, &Data::Output(replay.repaint()))?;
        }

        self.play(
            |event| if is_early(&event) { Ok(()) } else { write(event.at_ms - offset_ms, &event.data) },
        )?;
        let length_ms = self.length_ms();
        if offset_ms > 0 {
            let seam_ms = length_ms.saturating_sub(offset_ms);
            write(seam_ms, &Data::Resize(size))?;
            write(seam_ms, &Data::Output("\x1bc".into()))?;
            self.play(
                |event| if is_early(&event) { write(seam_ms + event.at_ms, &event.data) } else { Ok(()) },
            )?;
        }
        // A player stays on the last screen until this.
        write(length_ms, &Data::Output("\x1b[m".into()))
    }

    fn played(&self, ms: u64) -> u64 {
        (ms as f64 / self.speed) as u64
    }

    fn play(&self, mut show: impl FnMut(Event) -> Result<()>) -> Result<Viewer> {
        let (header, events) = self.source.shareable_events()?;
        let mut viewer = Viewer { replay: self.source.replay(&header), clock: Clock::default(), scroll: 0 };
        if self.cues.iter().any(|(_, cue)| matches!(cue, Cue::Scroll(_))) {
            viewer.replay.keep_scrollback();
        }
        let mut events = events
            .take_while(|event| !event.as_ref().is_ok_and(|event| event.at_ms > self.end_ms))
            .peekable();
        let mut shown_size = header.size;

        for cue in self.cues.iter().map(Some).chain([None]) {
            // Output of the very millisecond of a cue counts as hidden.
            let until_ms = cue.map_or(u64::MAX, |(at_ms, cue)| at_ms + u64::from(!matches!(cue, Cue::Hide)));
            while let Some(event) =
                events.next_if(|event| !event.as_ref().is_ok_and(|event| event.at_ms >= until_ms))
            {
                let Event { at_ms, data } = event?;
                viewer.replay.apply(&data, |_| {});
                if viewer.clock.hidden_since.is_none() {
                    shown_size = viewer.replay.size();
                    let data = if viewer.scroll > 0 && matches!(data, Data::Output(_)) {
                        viewer.repaint()
                    } else {
                        data
                    };
                    show(Event { at_ms: self.played(viewer.clock.time(at_ms)), data })?;
                }
            }

            let Some(&(at_ms, cue)) = cue else { break };
            viewer.take(at_ms, cue);
            if viewer.clock.hidden_since.is_none() {
                let (at_ms, size) = (self.played(viewer.clock.time(at_ms)), viewer.replay.size());
                if std::mem::replace(&mut shown_size, size) != size {
                    show(Event { at_ms, data: Data::Resize(size) })?;
                }
                show(Event { at_ms, data: viewer.repaint() })?;
            }
        }
        Ok(viewer)
    }
}
