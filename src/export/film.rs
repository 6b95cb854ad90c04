//! Frames as the player plays them. They are whole screens, so they have passed both layers of
//! redaction, and a page needs no emulator to seek in them.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use serde::Serialize;

use crate::recording::cast::Data;
use crate::recording::{Command, Conclusion, Moments, Pace, Source};
use crate::render::{self, Ink, Theme};
use crate::terminal::{CursorShape, Screen, Underline};

const GAP: &str =
    "[output before this is left out: the recording reached its size cap or could not be written]";
/// A longer recording gets fewer frames a second.
const MAX_FRAMES: u64 = 20_000;
/// A full-screen program leaves no more lines than this behind.
const LEFT_BEHIND: usize = 3;

/// Text, an index into the styles, and a width in columns.
type Span = (String, usize, u16);

#[derive(Default, Serialize)]
pub struct Film {
    pub(super) title: String,
    background: String,
    duration: u64,
    /// The end, or the last picture of a program that has taken it along.
    opens_at: u64,
    styles: Vec<String>,
    /// Every distinct row.
    rows: Vec<Vec<Span>>,
    /// A frame has its time, its width in columns, an index into `rows` for each row, and whether a full-screen program drew it.
    frames: Vec<(u64, u16, Vec<usize>, bool)>,
    /// Each entry is a line of the log and the time at which it and the lines up to the next entry appeared.
    moments: Vec<(u64, u64)>,
    chapters: Vec<Chapter>,
    #[serde(skip)]
    style_index: HashMap<(Ink, Option<char>), usize>,
    #[serde(skip)]
    row_index: HashMap<Vec<Span>, usize>,
}

#[derive(Default, Serialize)]
pub struct Chapter {
    at: u64,
    end: u64,
    label: String,
    exit: Option<i32>,
    /// A marker has no ending, and neither has a command that is running.
    ending: Option<Conclusion>,
    /// Its output in the log. A marker has none.
    lines: Option<Range<u64>>,
    is_running: bool,
}

impl Chapter {
    /// The text of `command` must be redacted.
    pub fn of(command: Command) -> Self {
        Self {
            at: command.start_ms,
            end: command.end_ms,
            exit: command.status(),
            ending: command.conclusion(),
            is_running: command.exit.is_none(),
            lines: Some(command.lines),
            label: command.text,
        }
    }

    fn marker(at: u64, label: String) -> Self {
        Self { at, end: at, label, ..Self::default() }
    }

    fn all_in(source: &Source) -> Result<Vec<Self>> {
        let mut chapters: Vec<Self> = source.commands().into_iter().map(Self::of).collect();
        for event in source.events(0)?.take_while(|_| source.recording().is_none()) {
            let event = event?;
            if let Data::Marker(label) = event.data {
                chapters.push(Self::marker(event.at_ms, label));
            }
        }
        chapters.extend(source.gaps_ms().into_iter().map(|dropped| Self::marker(dropped.end, GAP.into())));
        chapters.sort_by_key(|chapter| chapter.at);
        Ok(chapters)
    }
}

fn pace(source: &Source, duration: u64) -> Result<Pace> {
    let usual = Pace { quiet_ms: 8, longest_ms: 50 };
    let least_ms = duration / MAX_FRAMES;
    if least_ms <= usual.quiet_ms || source.stored_events(0)?.nth(MAX_FRAMES as usize).is_none() {
        return Ok(usual);
    }
    Ok(Pace { quiet_ms: least_ms, longest_ms: usual.longest_ms.max(least_ms) })
}

impl Film {
    pub fn still(screen: &Screen, theme: &Theme) -> Self {
        let mut film = Self { background: theme.palette.background.to_string(), ..Self::default() };
        film.add(0, screen, theme);
        film
    }

    /// Whether a recording that ends on this screen opens on an earlier one, if it has a picture.
    pub fn opens_before(source: &Source, last: &Screen) -> bool {
        let lines = last.lines().iter().filter(|line| !line.is_empty()).count();
        let is_shell = source.recording().is_some_and(|recording| recording.meta.shell.is_some());
        lines == 0 || (lines <= LEFT_BEHIND && !is_shell && !last.alternate)
    }

    /// What a film is made from.
    pub fn previewed(source: &Source) -> Result<Source> {
        source.skimmed(pace(source, source.duration_ms()?)?).previewed()
    }

    /// Of a `source` that is [previewed](Self::previewed).
    pub fn of(source: &Source, theme: &Theme, progress: &dyn Fn(u64)) -> Result<Self> {
        let duration = source.duration_ms()?;
        let mut last = Screen::blank(source.header()?.size);
        let mut film = Self {
            title: source.title.clone(),
            duration,
            chapters: Chapter::all_in(source)?,
            ..Self::still(&last, theme)
        };

        let (mut picture_ms, mut text_ms) = (None, None);
        let mut moments = Moments::default();
        for frame in source.numbered_frames(pace(source, duration)?)? {
            let frame = frame?;
            progress(frame.at_ms);
            if let Some(lines) = frame.lines {
                moments.add_frame(frame.at_ms, lines);
            }
            if frame.screen == last {
                continue;
            }
            film.add(frame.at_ms, &frame.screen, theme);
            if frame.screen.rows.iter().any(|row| !row.text().is_empty()) {
                *(if frame.screen.alternate { &mut picture_ms } else { &mut text_ms }) = Some(frame.at_ms);
            }
            last = frame.screen;
        }
        film.moments = moments.finish();
        film.opens_at =
            picture_ms.or(text_ms).filter(|_| Self::opens_before(source, &last)).unwrap_or(duration);
        Ok(film)
    }

    pub(super) fn retime(&mut self, tempo: super::Tempo) {
        let chapters = self.chapters.iter_mut().flat_map(|chapter| [&mut chapter.at, &mut chapter.end]);
        let frames =
            self.frames.iter_mut().map(|(at, ..)| at).chain(self.moments.iter_mut().map(|(_, at)| at));
        let mut times: Vec<&mut u64> =
            frames.chain(chapters).chain([&mut self.duration, &mut self.opens_at]).collect();
        times.sort();
        let mut clock = tempo.clock();
        times.into_iter().for_each(|time| *time = clock(*time));
    }

    fn add(&mut self, at_ms: u64, screen: &Screen, theme: &Theme) {
        let mut rows = Vec::with_capacity(screen.rows.len());
        for (index, row) in screen.rows.iter().enumerate() {
            let paints = render::paints(row, render::cursor_in(screen, index), theme);
            // Only ASCII and lines are sure to have one width in the page's font; all else gets a box of its own.
            let steady =
                |text: &str| text.chars().all(|c| c.is_ascii() || ('\u{2500}'..='\u{257f}').contains(&c));
            let runs = paints.chunk_by(|a, b| {
                a.ink == b.ink
                    && (steady(a.text) && steady(b.text) || a.text == b.text && tile(a.text).is_some())
            });
            let span = |run: &[render::Paint]| {
                let style =
                    intern(&mut self.style_index, &mut self.styles, (run[0].ink, tile(run[0].text)), css);
                (
                    run.iter().map(|paint| paint.text).collect(),
                    style,
                    run.iter().map(|paint| u16::from(paint.width)).sum(),
                )
            };
            let spans: Vec<Span> = runs.map(span).collect();
            rows.push(intern(&mut self.row_index, &mut self.rows, spans, Vec::clone));
        }
        self.frames.push((at_ms, screen.size.cols, rows, screen.alternate));
    }
}

fn intern<K: std::hash::Hash + Eq, V>(
    index: &mut HashMap<K, usize>,
    values: &mut Vec<V>,
    key: K,
    value: impl FnOnce(&K) -> V,
) -> usize {
    *index.entry(key).or_insert_with_key(|key| {
        values.push(value(key));
        values.len() - 1
    })
}

/// A block or a Powerline arrow. Fonts leave seams between the first and mostly lack the second.
fn tile(text: &str) -> Option<char> {
    text.parse().ok().filter(|c| matches!(c, '\u{2580}'..='\u{259f}' | '\u{e0b0}'..='\u{e0bf}'))
}

fn css((ink, tile): &(Ink, Option<char>)) -> String {
    let mut rules = vec![match tile.and_then(|c| render::tile(c, ink.fg)) {
        Some(svg) => format!(
            "color:transparent;background:url(\"data:image/svg+xml,{}\") 0 0/1ch 100% {}",
            svg.replace('#', "%23"),
            ink.bg
        ),
        None => format!("color:{};background:{}", ink.fg, ink.bg),
    }];
    rules.extend(ink.bold.then(|| "font-weight:bold".into()));
    rules.extend(ink.italic.then(|| "font-style:italic".into()));

    let strike = if ink.strike { "line-through" } else { "" };
    rules.extend(ink.underline.map_or(
        ink.strike.then(|| "text-decoration:line-through".into()),
        |(kind, color)| {
            let style = match kind {
                Underline::Single => "solid",
                Underline::Double => "double",
                Underline::Curly => "wavy",
                Underline::Dotted => "dotted",
                Underline::Dashed => "dashed",
            };
            Some(format!("text-decoration:underline {strike} {style} {color}"))
        },
    ));

    rules.extend(ink.caret.map(|(shape, color)| {
        format!("box-shadow:inset {} {color}", if shape == CursorShape::Bar { "2px 0" } else { "0 -2px" })
    }));
    rules.join(";")
}
