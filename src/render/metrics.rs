//! The measures of a picture, and a glyph within them.

use anyhow::{Result, ensure};

use crate::limits;
use crate::terminal::Size;

/// Whole pixels, so that neighbouring cells meet exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Metrics {
    pub cell_width: u32,
    pub cell_height: u32,
    pub padding: u32,
    pub font_size: f32,
}

/// Coverage, or colour with alpha, placed from the top left of its cell.
#[derive(Default)]
pub struct Bitmap {
    pub left: i32,
    pub top: i32,
    pub width: usize,
    /// 1 or 4.
    pub channels: usize,
    pub data: Vec<u8>,
}

pub(super) fn check_sides((width, height): (u32, u32)) -> Result<()> {
    ensure!(
        u64::from(width) * u64::from(height) <= limits::IMAGE_PIXELS,
        "a picture of {width} x {height} is over the limit of 64 Mi pixels; use a smaller font size or scale"
    );
    Ok(())
}

impl Metrics {
    pub fn sides(&self, size: Size) -> (u32, u32) {
        let side = |cell: u32, count: u16| {
            cell.saturating_mul(count.into()).saturating_add(self.padding.saturating_mul(2))
        };
        (side(self.cell_width, size.cols), side(self.cell_height, size.rows))
    }

    pub fn left(&self, col: u16) -> u32 {
        self.padding + u32::from(col) * self.cell_width
    }

    pub fn top(&self, row: usize) -> u32 {
        self.padding + row as u32 * self.cell_height
    }

    /// From the top of a cell.
    pub fn baseline(&self) -> f32 {
        (self.cell_height as f32 / 2.0 + self.font_size * 0.33).round()
    }

    /// The thickness of a light line.
    pub fn stroke(&self) -> f32 {
        (self.cell_width as f32 / 10.0).round().max(1.0)
    }
}
