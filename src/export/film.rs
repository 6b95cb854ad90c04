//! Frames as `player.js` plays them. They are whole screens, so they have passed both layers of
//! redaction, and a page needs no emulator to seek in them.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use crate::recording::cast::Data;
use crate::recording::{Pace, Source};
use crate::render::{self, Ink, Theme};
use crate::terminal::{CursorShape, Screen, Underline};

pub const PLAYER_JS: &str = include_str!("player.js");
pub const PLAYER_CSS: &str = include_str!("player.css");
const GAP: &str = "[output before this is left out: the recording reached its size cap]";
/// A longer recording gets fewer frames a second.
const MAX_FRAMES: u64 = 20_000;

/// Text, an index into the styles, and a width in columns.
type Span = (String, usize, u16);

#[derive(Default, Serialize)]
pub struct Film {
    title: String,
    background: String,
    duration: u64,
    styles: Vec<String>,
    /// Every distinct row.
    rows: Vec<Vec<Span>>,
    /// The time, the width in columns, and an index into `rows` for each row.
    frames: Vec<(u64, u16, Vec<usize>)>,
    chapters: Vec<Chapter>,
    #[serde(skip)]
    style_index: HashMap<(Ink, Option<char>), usize>,
    #[serde(skip)]
    row_index: HashMap<Vec<Span>, usize>,
}

#[derive(Serialize)]
struct Chapter {
    at: u64,
    end: u64,
    label: String,
    exit: Option<i32>,
}

impl Film {
    pub fn still(screen: &Screen, theme: &Theme) -> Self {
        let mut film = Self { background: theme.palette.background.to_string(), ..Self::default() };
        film.add(0, screen, theme);
        film
    }

    pub fn of(source: &Source, theme: &Theme, progress: &dyn Fn(u64)) -> Result<Self> {
        let source = &source.previewed()?;
        let duration = source.duration_ms()?;
        let events = source.events(0)?;
        let mut film = Self {
            title: source.title.clone(),
            duration,
            ..Self::still(&Screen::blank(events.header.size), theme)
        };
        let commands = source.commands().into_iter();
        film.chapters = commands
            .map(|command| Chapter {
                at: command.start_ms,
                end: command.end_ms,
                exit: command.status(),
                label: command.text,
            })
            .collect();
        for event in events.take_while(|_| source.recording().is_none()) {
            let event = event?;
            if let Data::Marker(label) = event.data {
                film.chapters.push(Chapter { at: event.at_ms, end: event.at_ms, label, exit: None });
            }
        }
        let gap = |at| Chapter { at, end: at, label: GAP.into(), exit: None };
        film.chapters.extend(source.gap_ms().map(|dropped| gap(dropped.end)));
        film.chapters.sort_by_key(|chapter| chapter.at);
        let mut pace = Pace { quiet_ms: 8, longest_ms: 50 };
        if duration / pace.quiet_ms > MAX_FRAMES
            && source.stored_events(0)?.nth(MAX_FRAMES as usize).is_some()
        {
            pace = Pace {
                quiet_ms: duration / MAX_FRAMES,
                longest_ms: pace.longest_ms.max(duration / MAX_FRAMES),
            };
        }
        for frame in source.frames(pace)? {
            let frame = frame?;
            progress(frame.at_ms);
            film.add(frame.at_ms, &frame.screen, theme);
        }
        Ok(film)
    }

    pub(super) fn retime(&mut self, tempo: super::Tempo) {
        let chapters = self.chapters.iter_mut().flat_map(|chapter| [&mut chapter.at, &mut chapter.end]);
        let frames = self.frames.iter_mut().map(|(at, ..)| at);
        let mut times: Vec<&mut u64> = frames.chain(chapters).chain([&mut self.duration]).collect();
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
        self.frames.push((at_ms, screen.size.cols, rows));
    }

    /// One page that needs nothing else.
    pub fn write_page(&self, out: &mut dyn Write) -> Result<()> {
        // Without `<`, nothing in the data can end its element.
        let title = render::escape(&self.title);
        let data = serde_json::to_string(self)?.replace('<', "\\u003c");
        Ok(write!(
            out,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
             <title>{title}</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>{PLAYER_CSS}</style>\n<body class=\"player-page\">\n<h1>{title}</h1>\n\
             <script type=\"application/json\" id=\"film\">{data}</script>\n<script type=\"module\">{PLAYER_JS}\n\
             document.body.append(player(JSON.parse(document.getElementById(\"film\").textContent)).element);</script>\n</body>\n</html>\n"
        )?)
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
