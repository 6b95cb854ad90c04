//! The last resort: Unifont, which has a 16-pixel picture of nearly every character.
//!
//! Its strokes are one pixel wide, so neighbouring pixels are joined with a round pen. That gives
//! smooth glyphs at any size, as heavy as the text around them.

use super::metrics::{Bitmap, Metrics};

/// The row of a glyph that stands on the baseline.
const BASELINE: f32 = 13.5;

/// Unpacked on first use. Its table of pages is too large to move about on the stack.
#[derive(Default)]
pub struct Unifont(Option<Box<unifont_bitmap::Unifont>>);

impl Unifont {
    /// `c`, centred in `room` pixels.
    pub fn draw(&mut self, c: char, room: f32, bold: bool, metrics: &Metrics) -> Bitmap {
        let glyph =
            self.0.get_or_insert_with(|| unifont_bitmap::Unifont::open().into()).load_bitmap(c.into());
        let (columns, rows): (i32, i32) = glyph.get_dimensions();
        let lit = |x: i32, y: i32| {
            (0..columns).contains(&x)
                && (0..rows).contains(&y)
                && glyph.get_bytes()[(y * columns + x) as usize / 8] << (x % 8) & 0x80 != 0
        };
        // Dense characters blur unless their strokes fall on whole pixels or have several to spare.
        let natural = metrics.font_size / 16.0;
        let scale = if natural < 1.5 { natural } else { natural * 1.125 }.min(room / columns as f32);
        let radius = scale * if bold { 0.78 } else { 0.62 };
        let margin = radius.ceil();
        let side = |pixels: i32| (pixels as f32 * scale + 2.0 * margin).ceil() as usize;
        let (width, height) = (side(columns), side(rows));

        let mut data = vec![0; width * height];
        for (x, y) in (0..rows).flat_map(|y| (0..columns).map(move |x| (x, y))).filter(|(x, y)| lit(*x, *y)) {
            // A diagonal is drawn across a step or a solid block, but not across a corner.
            let joins = |(dx, dy): &(i32, i32)| {
                lit(x + dx, y + dy) && (dx * dy == 0 || lit(x + dx, y) == lit(x, y + dy))
            };
            let from = [x, y].map(|at| (at as f32 + 0.5) * scale + margin);
            for (dx, dy) in [(0, 0), (1, 0), (0, 1), (1, 1), (-1, 1)].into_iter().filter(joins) {
                stroke(&mut data, width, from, [dx, dy].map(|step| step as f32 * scale), radius);
            }
        }

        Bitmap {
            left: ((room - columns as f32 * scale) / 2.0 - margin).floor() as i32,
            top: (metrics.baseline() - BASELINE * scale - margin).round() as i32,
            width,
            channels: 1,
            data,
        }
    }
}

/// Covers what is within `radius` of the line that goes `by` from `from`.
fn stroke(data: &mut [u8], width: usize, from: [f32; 2], by: [f32; 2], radius: f32) {
    let near = |axis: usize, limit: usize| {
        let (low, high) = (from[axis] + by[axis].min(0.0), from[axis] + by[axis].max(0.0));
        (low - radius - 1.0) as usize..limit.min((high + radius + 2.0) as usize)
    };
    for y in near(1, data.len() / width) {
        for x in near(0, width) {
            let (dx, dy) = (x as f32 + 0.5 - from[0], y as f32 + 0.5 - from[1]);
            let along = (dx * by[0] + dy * by[1]) / (by[0] * by[0] + by[1] * by[1]).max(f32::EPSILON);
            let along = along.clamp(0.0, 1.0);
            let distance = (dx - along * by[0]).hypot(dy - along * by[1]);
            let pixel = &mut data[y * width + x];
            *pixel = u8::max(*pixel, ((radius + 0.5 - distance) * 255.0) as u8);
        }
    }
}
