//! Pictures as pixels, read by cell.

use std::io::Cursor;
use std::path::Path;

use base64::Engine;

use crate::support::Reply;

pub type Color = [u8; 3];

pub const FOREGROUND: Color = [0xc0, 0xca, 0xf5];
pub const BACKGROUND: Color = [0x1a, 0x1b, 0x26];
/// The default layout.
pub const CELL: (usize, usize) = (10, 20);
pub const PADDING: usize = 10;

#[derive(Clone, PartialEq)]
pub struct Pixels {
    pub width: usize,
    pub height: usize,
    pub data: Vec<Color>,
}

impl Pixels {
    pub fn of_png(bytes: &[u8]) -> Self {
        let mut reader = png::Decoder::new(Cursor::new(bytes)).read_info().unwrap();
        let mut buffer = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut buffer).unwrap();
        let data = buffer.chunks(info.color_type.samples()).map(|pixel| [pixel[0], pixel[1], pixel[2]]);
        Self { width: info.width as usize, height: info.height as usize, data: data.collect() }
    }

    pub fn open(path: impl AsRef<Path>) -> Self {
        Self::of_png(&std::fs::read(path).unwrap())
    }

    /// The image block of a tool's result.
    pub fn inline(reply: &Reply) -> Self {
        let blocks = reply.result["content"].as_array().unwrap();
        let image = blocks.iter().find(|block| block["mimeType"] == "image/png").expect("an image block");
        Self::of_base64(image["data"].as_str().unwrap())
    }

    pub fn of_base64(text: &str) -> Self {
        Self::of_png(&base64::engine::general_purpose::STANDARD.decode(text).unwrap())
    }

    /// Each frame of a GIF as it shows, and for how many milliseconds.
    pub fn of_gif(path: impl AsRef<Path>) -> Vec<(Self, u32)> {
        let mut options = gif::DecodeOptions::new();
        options.set_color_output(gif::ColorOutput::RGBA);
        let mut decoder = options.read_info(std::fs::File::open(path).unwrap()).unwrap();
        let (width, height) = (usize::from(decoder.width()), usize::from(decoder.height()));
        let mut canvas = Self { width, height, data: vec![[0; 3]; width * height] };
        let mut frames = Vec::new();
        while let Some(frame) = decoder.read_next_frame().unwrap() {
            let [left, top, columns] = [frame.left, frame.top, frame.width].map(usize::from);
            for (at, pixel) in frame.buffer.chunks(4).enumerate().filter(|(_, pixel)| pixel[3] > 0) {
                canvas.data[(top + at / columns) * width + left + at % columns] =
                    [pixel[0], pixel[1], pixel[2]];
            }
            frames.push((canvas.clone(), u32::from(frame.delay) * 10));
        }
        frames
    }

    pub fn size(&self) -> (usize, usize) {
        (self.width, self.height)
    }

    pub fn at(&self, x: usize, y: usize) -> Color {
        self.data[y * self.width + x]
    }

    /// A block of cells in the default layout, counted from 0.
    pub fn cells(&self, (col, row): (usize, usize), (cols, rows): (usize, usize)) -> Self {
        let (left, top) = (PADDING + col * CELL.0, PADDING + row * CELL.1);
        let (width, height) = (cols * CELL.0, rows * CELL.1);
        let data = (0..width * height).map(|at| self.at(left + at % width, top + at / width));
        Self { width, height, data: data.collect() }
    }

    pub fn cell(&self, col: usize, row: usize) -> Self {
        self.cells((col, row), (1, 1))
    }

    pub fn count(&self, color: Color) -> usize {
        self.data.iter().filter(|pixel| **pixel == color).count()
    }

    pub fn is_all(&self, color: Color) -> bool {
        self.count(color) == self.data.len()
    }

    /// How many pixels differ by more than `tolerance` in a channel.
    pub fn differences(&self, other: &Self, tolerance: u8) -> usize {
        assert_eq!(self.size(), other.size());
        let far =
            |(a, b): &(&Color, &Color)| (0..3).any(|channel| a[channel].abs_diff(b[channel]) > tolerance);
        self.data.iter().zip(&other.data).filter(far).count()
    }
}

impl std::fmt::Debug for Pixels {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "{} x {} pixels, {} of them inked",
            self.width,
            self.height,
            self.data.len() - self.count(BACKGROUND)
        )
    }
}
