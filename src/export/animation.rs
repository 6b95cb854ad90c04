//! An animated GIF. Each distinct row is drawn once, in one palette, and each frame holds only what changed.

use std::collections::HashMap;
use std::io::Write;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::{Export, Tempo};
use crate::recording::Pace;
use crate::render::{self, Look, Metrics, Painter, Placement, Theme};
use crate::terminal::{Cursor, Rgb, Row, Screen, Size};

const PACE: Pace = Pace { quiet_ms: 60, longest_ms: 100 };
/// After a frame with more pixels, steady output goes at half the rate. Scrolling redraws them all.
const HEAVY_PIXELS: usize = 400_000;
const LAST_FRAME_MS: u64 = 2000;
const IDLE_LIMIT_MS: u64 = 2000;
/// Frames are compressed side by side, this many at a time.
const BATCH: usize = 16;
const CACHE_BYTES: usize = 32 << 20;

pub fn gif(export: &Export, out: &mut dyn Write) -> Result<()> {
    let Tempo { speed, idle_limit_ms } = export.tempo.for_recording(&export.source.header()?);
    let period_ms = export.framerate.map(|rate| (1000.0 / rate).max(20.0) as u64);
    let pace = Pace {
        quiet_ms: (period_ms.unwrap_or(PACE.quiet_ms) as f64 * speed) as u64,
        longest_ms: (period_ms.unwrap_or(PACE.longest_ms) as f64 * speed) as u64,
    };

    let (size, colors) = survey(export, pace)?;
    let table: Vec<u8> = colors.iter().flat_map(|Rgb(r, g, b)| [*r, *g, *b]).collect();
    let mut canvas = Canvas::new(&export.look, size, colors)?;
    let side = |pixels: u32| u16::try_from(pixels).context("a GIF is at most 65535 pixels a side");
    let mut encoder =
        gif::Encoder::new(out, side(canvas.placement.width)?, side(canvas.placement.height)?, &table)?;
    encoder.set_repeat(gif::Repeat::Infinite)?;

    let mut batch = Vec::<gif::Frame>::new();
    let mut shown_ms = None;
    let mut owed_ms = 0.0;
    let mut frames = export.source.frames(pace)?.peekable();
    let mut rest_until_ms = 0;
    while let Some(frame) = frames.next().transpose()? {
        (export.progress)(frame.at_ms);
        if frames.peek().is_some_and(|next| next.as_ref().is_ok_and(|next| next.at_ms < rest_until_ms)) {
            continue;
        }
        let Some(next) = canvas.update(&frame.screen, size, shown_ms.is_none()) else { continue };

        if let (Some(before), Some(shown_ms)) = (batch.last_mut(), shown_ms) {
            owed_ms +=
                u64::min(frame.at_ms - shown_ms, idle_limit_ms.unwrap_or(IDLE_LIMIT_MS)) as f64 / speed;
            // Browsers stretch a delay under two hundredths to ten.
            before.delay = ((owed_ms / 10.0) as u16).max(2);
            owed_ms -= f64::from(before.delay) * 10.0;
        }

        if batch.len() == BATCH {
            write_batch(&mut encoder, &mut batch)?;
        }
        if shown_ms.is_some() && next.buffer.len() > HEAVY_PIXELS {
            rest_until_ms = frame.at_ms + pace.longest_ms * 5 / 2;
        }
        batch.push(next);
        shown_ms = Some(frame.at_ms);
    }

    if shown_ms.is_none() {
        batch.extend(canvas.update(&Screen::blank(size), size, true));
    }
    if let Some(last) = batch.last_mut() {
        let rest_ms =
            export.end_ms.map_or(LAST_FRAME_MS, |end_ms| end_ms.saturating_sub(shown_ms.unwrap_or(0)));
        last.delay = u16::try_from(rest_ms / 10).unwrap_or(u16::MAX).max(2);
    }
    write_batch(&mut encoder, &mut batch)?;
    Ok(encoder.into_inner().map(|_| ())?)
}

fn write_batch(encoder: &mut gif::Encoder<&mut dyn Write>, batch: &mut Vec<gif::Frame>) -> Result<()> {
    let share = batch.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(1);
    std::thread::scope(|scope| {
        for frames in batch.chunks_mut(share) {
            scope.spawn(|| frames.iter_mut().for_each(gif::Frame::make_lzw_pre_encoded));
        }
    });
    batch.drain(..).try_for_each(|frame| Ok(encoder.write_lzw_pre_encoded_frame(&frame)?))
}

/// The largest size that the terminal had, and a palette for what it showed, background first.
fn survey(export: &Export, pace: Pace) -> Result<(Size, Vec<Rgb>)> {
    let theme = &export.look.theme;
    let mut size = export.source.events(0)?.header.size;
    let mut uses = HashMap::new();
    let mut before = Vec::new();
    uses.insert((theme.palette.foreground, theme.palette.background), usize::MAX / 2);
    uses.insert((theme.cursor_text(), theme.cursor()), usize::MAX / 4);
    uses.extend(
        export.look.place(size)?.colors().map(|color| ((color, theme.palette.background), usize::MAX / 8)),
    );

    for frame in export.source.frames(pace)? {
        let screen = frame?.screen;
        size = Size { cols: size.cols.max(screen.size.cols), rows: size.rows.max(screen.size.rows) };
        for row in screen.rows.iter().filter(|row| !before.contains(*row)) {
            for run in render::paints(row, None, theme).chunk_by(|a, b| a.ink == b.ink) {
                *uses.entry((run[0].ink.fg, run[0].ink.bg)).or_insert(0) += run.len();
            }
        }
        before = screen.rows;
    }

    let mut pairs: Vec<_> = uses.into_iter().collect();
    pairs.sort_by_key(|((fg, bg), count)| (std::cmp::Reverse(*count), fg.0, fg.1, fg.2, bg.0, bg.1, bg.2));
    // The colours themselves, then ever finer steps between each ink and its paper for the edges of glyphs.
    let solid = pairs.iter().flat_map(|((fg, bg), _)| [*bg, *fg]);
    let edges = [&[85, 170][..], &[42, 128, 212]].into_iter().flat_map(|steps| {
        pairs.iter().flat_map(move |((fg, bg), _)| steps.iter().map(|step| bg.mix(*fg, *step)))
    });
    let mut colors = Vec::new();
    let apart = if pairs.len() > 200 { 400 } else { 12 };
    for color in solid.chain(edges) {
        if colors.len() < 256 && colors.iter().all(|known| distance(*known, color) > apart) {
            colors.push(color);
        }
    }
    Ok((size, colors))
}

fn distance(a: Rgb, b: Rgb) -> u32 {
    [(a.0, b.0), (a.1, b.1), (a.2, b.2)].into_iter().map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
}

struct Indexer {
    colors: Vec<Rgb>,
    /// The palette index for each colour of six bits a channel that has come up.
    nearest: Vec<Option<u8>>,
}

impl Indexer {
    fn index(&mut self, [r, g, b]: [u8; 3]) -> u8 {
        let slot =
            &mut self.nearest[usize::from(r >> 2) << 12 | usize::from(g >> 2) << 6 | usize::from(b >> 2)];
        *slot.get_or_insert_with(|| {
            (0..=u8::MAX)
                .zip(&self.colors)
                .min_by_key(|(_, known)| distance(**known, Rgb(r, g, b)))
                .map_or(0, |(index, _)| index)
        })
    }
}

struct Canvas {
    painter: Painter,
    theme: Theme,
    metrics: Metrics,
    placement: Placement,
    palette: Indexer,
    strips: HashMap<(Row, Option<Cursor>), Rc<[u8]>>,
    pixels: Vec<u8>,
}

impl Canvas {
    fn new(look: &Look, size: Size, colors: Vec<Rgb>) -> Result<Self> {
        let (metrics, placement) = (look.metrics(size)?, look.place(size)?);
        let mut palette = Indexer { nearest: vec![None; 1 << 18], colors };
        let pixels = placement.backdrop(look)?.pixels.into_iter().map(|pixel| palette.index(pixel)).collect();

        let painter = Painter::new(&look.fonts, metrics)?;
        Ok(Self { painter, theme: look.theme, metrics, placement, palette, strips: HashMap::new(), pixels })
    }

    fn strip(&mut self, row: Row, cursor: Option<Cursor>, width: usize) -> Rc<[u8]> {
        let key = (row, cursor.map(|cursor| Cursor { row: 0, ..cursor }));
        let len = width * self.metrics.cell_height as usize;
        if let Some(strip) = self.strips.get(&key) {
            return strip.clone();
        }

        let mut drawn = vec![[0; 3]; len];
        self.painter.draw_row(
            &render::paints(&key.0, cursor, &self.theme),
            self.theme.palette.background,
            &mut drawn,
        );
        let strip: Rc<[u8]> = drawn.into_iter().map(|pixel| self.palette.index(pixel)).collect();
        if self.strips.len() * len > CACHE_BYTES {
            self.strips.clear();
        }
        self.strips.insert(key, strip.clone());
        strip
    }

    /// Draws `screen`, and returns the rectangle that changed, or all of it if `whole`.
    fn update(&mut self, screen: &Screen, size: Size, whole: bool) -> Option<gif::Frame<'static>> {
        let (width, strip_width) = (self.placement.width as usize, self.metrics.sides(size).0 as usize);
        let mut changed = whole.then(|| [0, 0, width, self.pixels.len() / width]);
        for index in 0..usize::from(size.rows) {
            let row = screen.rows.get(index).cloned().unwrap_or_default();
            let strip = self.strip(row, render::cursor_in(screen, index), strip_width);
            for (y, line) in (self.metrics.top(index)..).zip(strip.chunks(strip_width)) {
                let (at, part) = self.placement.line(y, strip_width);
                let (old, new) = (&mut self.pixels[at..][..part.len()], &line[part]);
                if old != new {
                    let (start, y) = (at % width, at / width);
                    let differs = |x: &usize| old[x - start] != new[x - start];
                    let [left, top, right, bottom] = changed.unwrap_or([width, y, 0, 0]);
                    let left = (start..left.min(start + new.len())).find(differs).unwrap_or(left);
                    let right = (right.max(start)..start + new.len()).rfind(differs).map_or(right, |x| x + 1);
                    changed = Some([left, top, right, bottom.max(y + 1)]);
                    old.copy_from_slice(new);
                }
            }
        }

        let [left, top, right, bottom] = changed?;
        let buffer: Vec<u8> =
            (top..bottom).map(|y| &self.pixels[y * width..][left..right]).collect::<Vec<_>>().concat();
        let (left, top, width, height) =
            (left as u16, top as u16, (right - left) as u16, (bottom - top) as u16);
        Some(gif::Frame {
            left,
            top,
            width,
            height,
            buffer: buffer.into(),
            dispose: gif::DisposalMethod::Keep,
            ..gif::Frame::default()
        })
    }
}
