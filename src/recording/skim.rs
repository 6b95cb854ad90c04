//! Leaves out the middle of a flood: the lines that scroll past between two frames, and are in neither.
//! Their line ends stay, so that the lines after them keep their numbers.
//!
//! The time to make a film then depends on the number of its screens, and not on the size of the output. The
//! skipped lines are still in the log.

use std::collections::VecDeque;
use std::iter::Peekable;

use anyhow::Result;

use super::Pace;
use super::cast::{Data, Event};
use crate::ansi::{self, Sequence};

/// A stretch with few line ends is passed on at this size.
const MAX_KEPT_BYTES: usize = 4 << 20;

/// After each of its events, a terminal shows what it would after all events up to that time.
pub struct Skim<I: Iterator> {
    events: Peekable<I>,
    pace: Pace,
    rows: usize,
    ready: VecDeque<Event>,
}

/// Output that only writes lines, in whatever colours.
#[derive(Default)]
struct Stretch {
    /// Up to its first line ends, which may complete what was on screen.
    head: Vec<Event>,
    head_lines: usize,
    /// What sets the style that the dropped part has left, if one was dropped.
    dropped: Option<String>,
    dropped_lines: usize,
    /// With the number of line ends in each.
    tail: VecDeque<(Event, usize)>,
    tail_lines: usize,
    tail_bytes: usize,
}

fn text(event: &Event) -> &str {
    if let Data::Output(text) = &event.data { text } else { "" }
}

fn only_writes_lines(event: &Event) -> bool {
    let Data::Output(text) = &event.data else { return false };
    let is_harmless = |kind| match kind {
        Sequence::Csi { params, action: b'm' | b'K' } => params.first().is_none_or(|first| *first <= b';'),
        _ => false,
    };
    // Shift Out and Shift In change the character set.
    memchr::memchr2(0x0e, 0x0f, text.as_bytes()).is_none()
        && ansi::sequences(text).all(|(kind, _)| is_harmless(kind))
}

impl Stretch {
    /// It keeps the last `needed` line ends.
    fn push(&mut self, event: Event, needed: usize) {
        let lines = memchr::memmem::find_iter(text(&event).as_bytes(), b"\r\n").count();
        self.tail_bytes += text(&event).len();
        if self.head_lines < 2 {
            self.head_lines += lines;
            return self.head.push(event);
        }

        self.tail_lines += lines;
        self.tail.push_back((event, lines));
        while let Some((old, lines)) = self.tail.pop_front_if(|(_, lines)| self.tail_lines - *lines >= needed)
        {
            self.tail_lines -= lines;
            self.tail_bytes -= text(&old).len();
            self.dropped_lines += memchr::memchr_iter(b'\n', text(&old).as_bytes()).count();
            ansi::follow_style(self.dropped.get_or_insert_default(), text(&old));
        }
    }

    /// With a part dropped it is one event, since no screen in the middle of it would be true.
    fn into_events(self) -> VecDeque<Event> {
        let tail = self.tail.into_iter().map(|(event, _)| event);
        let Some(style) = self.dropped else { return self.head.into_iter().chain(tail).collect() };

        let line_ends = "\r\n".repeat(self.dropped_lines);
        let mut joined: String =
            self.head.iter().map(text).chain([line_ends.as_str(), style.as_str()]).collect();
        let mut at_ms = 0;
        for event in tail {
            joined += text(&event);
            at_ms = event.at_ms;
        }
        [Event { at_ms, data: Data::Output(joined) }].into()
    }
}

impl<I: Iterator<Item = Result<Event>>> Skim<I> {
    pub fn new(events: I, rows: u16, pace: Pace) -> Self {
        Self { events: events.peekable(), pace, rows: rows.into(), ready: VecDeque::new() }
    }

    fn stretch_from(&mut self, first: Event) -> Stretch {
        // One screenful brings the cursor to the bottom, and the next scrolls all older text away.
        let needed = 2 * self.rows + 2;
        let (began_ms, mut last_ms) = (first.at_ms, first.at_ms);
        let Pace { quiet_ms, longest_ms } = self.pace;
        let mut stretch = Stretch::default();
        stretch.push(first, needed);

        while stretch.tail_bytes < MAX_KEPT_BYTES {
            let is_in_frame = |event: &Event| {
                event.at_ms.saturating_sub(last_ms) < quiet_ms
                    && event.at_ms.saturating_sub(began_ms) < longest_ms
            };
            let goes_on = |next: &Result<Event>| {
                next.as_ref().is_ok_and(|next| is_in_frame(next) && only_writes_lines(next))
            };
            let Some(Ok(event)) = self.events.next_if(goes_on) else { break };
            last_ms = event.at_ms;
            stretch.push(event, needed);
        }
        stretch
    }
}

impl<I: Iterator<Item = Result<Event>>> Iterator for Skim<I> {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ready.is_empty() {
            match self.events.next()? {
                Ok(event) if only_writes_lines(&event) => self.ready = self.stretch_from(event).into_events(),
                Ok(Event { at_ms, data: Data::Resize(size) }) => {
                    self.rows = size.rows.into();
                    return Some(Ok(Event { at_ms, data: Data::Resize(size) }));
                }
                other => return Some(other),
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::recording::Replay;
    use crate::redact::Redactor;
    use crate::terminal::Size;

    const PIECES: [&str; 9] = [
        "a\r\n",
        "\r\n\r\n",
        "longer than a row\r\n",
        "b",
        "\r",
        "\x1b[31m",
        "\x1b[1;44m",
        "\x1b[0m",
        "\x1b[K",
    ];
    const PACE: Pace = Pace { quiet_ms: 8, longest_ms: 50 };

    fn output(at_ms: u64, text: &str) -> Result<Event> {
        Ok(Event { at_ms, data: Data::Output(text.into()) })
    }

    #[test]
    fn a_flood_shrinks_to_its_ends() {
        let flood = (0..1000).map(|number| output(0, &format!("{number}\r\n")));
        let kept: Vec<Event> = Skim::new(flood, 1, PACE).map(Result::unwrap).collect();
        let ends = format!("0\r\n1\r\n{}996\r\n997\r\n998\r\n999\r\n", "\r\n".repeat(994));
        assert_eq!(kept, [output(0, &ends).unwrap()]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_screen_that_is_left_is_true(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..150)) {
            let events = || {
                let old = output(0, "old text\r\nmore of it\r\nand more\x1b[H");
                [old].into_iter().chain((1..).zip(&pieces).map(|(at_ms, piece)| output(at_ms, piece)))
            };
            let fresh = || Replay::new(Size { cols: 10, rows: 3 }, Redactor::off());
            let mut skimmed = fresh();
            for event in Skim::new(events(), 3, PACE).map(Result::unwrap) {
                skimmed.apply(&event.data, |_| {});
                prop_assert_eq!(skimmed.screen(), fresh().until(events(), event.at_ms).unwrap().screen());
            }
        }
    }
}
