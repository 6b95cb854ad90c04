//! A picture in memory, and as a PNG.

use anyhow::Result;

/// RGB pixels, row by row.
#[derive(PartialEq)]
pub struct Image {
    pub width: u32,
    pub height: u32,
    pub pixels: Vec<[u8; 3]>,
}

impl Image {
    pub fn png(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width, self.height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        encoder.write_header()?.write_image_data(self.pixels.as_flattened())?;
        Ok(bytes)
    }

    pub fn from_png(bytes: &[u8]) -> Result<Self> {
        let mut decoder = png::Decoder::new(std::io::Cursor::new(bytes));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info()?;
        let mut data = vec![0; reader.output_buffer_size().unwrap_or(0)];
        let info = reader.next_frame(&mut data)?;
        let pixels = data
            .chunks(info.color_type.samples())
            .map(|pixel| pixel.first_chunk().copied().unwrap_or([pixel[0]; 3]));
        Ok(Self { width: info.width, height: info.height, pixels: pixels.collect() })
    }

    /// Halved until neither side is longer than `side`.
    pub fn within(self, side: u32) -> Self {
        if self.width.max(self.height) <= side {
            return self;
        }
        let (width, height) = (self.width / 2, self.height / 2);
        let mean = |at: u32| {
            let corner = at / width * 2 * self.width + at % width * 2;
            let block =
                [0, 1, self.width, self.width + 1].map(|offset| self.pixels[(corner + offset) as usize]);
            [0, 1, 2]
                .map(|channel| (block.iter().map(|pixel| u32::from(pixel[channel])).sum::<u32>() / 4) as u8)
        };
        Self { width, height, pixels: (0..width * height).map(mean).collect() }.within(side)
    }
}
