//! Where a screen stands in its window, and the drawing of all around it.

use std::fmt::Write;
use std::ops::Range;

use anyhow::Result;
use unicode_width::UnicodeWidthChar;

use super::{Bar, Image, Look, escape, metrics};
use crate::terminal::{Rgb, Screen, Size, Terminal};

const BUTTONS: [Rgb; 3] = [Rgb(0xff, 0x5f, 0x57), Rgb(0xfe, 0xbc, 0x2e), Rgb(0x28, 0xc8, 0x40)];
/// The size of the title's font, over that of the bar.
const TITLE_SIZE: f32 = 0.45;

/// Where the parts of a picture go.
#[derive(Clone, Debug)]
pub struct Placement {
    pub width: u32,
    pub height: u32,
    /// Of the terminal with its padding.
    pub left: u32,
    pub top: u32,
    margin: u32,
    bar: u32,
    radius: f32,
    fill: Rgb,
    background: Rgb,
    buttons: Vec<Button>,
}

#[derive(Clone, Debug)]
struct Button {
    x: f32,
    y: f32,
    radius: f32,
    /// The radius of the hole in a ring.
    hole: f32,
    color: Rgb,
}

impl Look {
    pub fn place(&self, size: Size) -> Result<Placement> {
        let (window, palette) = (&self.window, &self.theme.palette);
        let inner = self.metrics(size)?.sides(size);
        let [margin, bar] = [window.margin, window.bar_height()].map(|length| (length * self.scale) as u32);
        let needed = (
            inner.0.saturating_add(margin.saturating_mul(2)),
            inner.1.saturating_add(margin.saturating_mul(2)).saturating_add(bar),
        );
        let (width, height) = (needed.0.max(window.least_sides.0), needed.1.max(window.least_sides.1));
        metrics::check_sides((width, height))?;

        let radius = bar as f32 / 5.0;
        let button = |(index, color): (usize, Rgb)| {
            let from_edge = |index: usize| margin as f32 + radius * (3.0 + 3.4 * index as f32);
            let is_right = matches!(window.bar, Bar::ColorfulRight | Bar::RingsRight);
            let x = if is_right { width as f32 - from_edge(2 - index) } else { from_edge(index) };
            let is_ring = matches!(window.bar, Bar::Rings | Bar::RingsRight);
            let (hole, color) = if is_ring {
                (radius * 0.75, palette.background.mix(palette.foreground, 85))
            } else {
                (0.0, color)
            };
            Button { x, y: margin as f32 + bar as f32 / 2.0, radius, hole, color }
        };

        Ok(Placement {
            width,
            height,
            left: margin + (width - needed.0) / 2,
            top: margin + bar + (height - needed.1) / 2,
            margin,
            bar,
            radius: (window.radius * self.scale).min((width.min(height) - 2 * margin) as f32 / 2.0),
            fill: window.margin_fill.unwrap_or(palette.background.mix(palette.foreground, 85)),
            background: palette.background,
            buttons: BUTTONS
                .into_iter()
                .enumerate()
                .map(button)
                .filter(|_| window.bar != Bar::None)
                .collect(),
        })
    }
}

impl Placement {
    /// How much of a pixel lies in the window, from 0 to 1.
    fn coverage(&self, x: u32, y: u32) -> f32 {
        let beyond = |at: u32, side: u32| {
            let from_middle = (at as f32 + 0.5 - side as f32 / 2.0).abs();
            from_middle - (side as f32 / 2.0 - self.margin as f32 - self.radius)
        };
        let (across, down) = (beyond(x, self.width), beyond(y, self.height));
        let outside = across.max(0.0).hypot(down.max(0.0)) + across.max(down).min(0.0);
        (self.radius + 0.5 - outside).clamp(0.0, 1.0)
    }

    /// Where the terminal's line `y` goes among the picture's pixels, and the part of it that the corners leave.
    pub fn line(&self, y: u32, len: usize) -> (usize, Range<usize>) {
        let y = y + self.top;
        let cut = (0..self.width / 2).find(|x| self.coverage(x + self.left, y) >= 1.0).unwrap_or(0) as usize;
        let cut = cut.min(len / 2);
        (y as usize * self.width as usize + self.left as usize + cut, cut..len - cut)
    }

    /// The colours that it has besides the theme's.
    pub fn colors(&self) -> impl Iterator<Item = Rgb> {
        let fill = (self.margin > 0 || self.radius > 0.0).then_some(self.fill);
        self.buttons.iter().map(|button| button.color).chain(fill)
    }

    /// The title, cut to the room between the buttons.
    fn title(&self, look: &Look) -> String {
        let room = (self.width - 2 * self.margin).saturating_sub(5 * self.bar) as f32;
        let mut columns =
            (room / (self.bar as f32 * TITLE_SIZE * 0.625).round().max(1.0)).min(500.0) as usize;
        let fits =
            |c: &char| columns.checked_sub(c.width().unwrap_or(0)).map(|left| columns = left).is_some();
        look.window.title.chars().filter(|c| !c.is_control()).take_while(fits).collect()
    }

    /// The picture with an empty terminal.
    pub fn backdrop(&self, look: &Look) -> Result<Image> {
        let share = |part: f32| (part.clamp(0.0, 1.0) * 255.0) as u8;
        let pixel = |at: u32| {
            let (x, y) = (at % self.width, at / self.width);
            let mut color = self.fill.mix(self.background, share(self.coverage(x, y)));
            for button in self.buttons.iter().filter(|_| y < self.margin + self.bar) {
                let distance = (x as f32 + 0.5 - button.x).hypot(y as f32 + 0.5 - button.y);
                let past_hole = if button.hole > 0.0 { distance - button.hole + 0.5 } else { 1.0 };
                color = color.mix(button.color, share((button.radius + 0.5 - distance).min(past_hole)));
            }
            [color.0, color.1, color.2]
        };
        let pixels = (0..self.width * self.height).map(pixel).collect();
        let mut image = Image { width: self.width, height: self.height, pixels };

        let title = self.title(look);
        if !title.is_empty() && self.bar >= 8 {
            let font_size = self.bar as f32 * TITLE_SIZE;
            let plain = Look {
                font_size,
                cell_width: None,
                cell_height: None,
                padding: 0.0,
                scale: 1.0,
                ..look.clone()
            };
            let text = Image::of_cells(&title_screen(&title), &plain)?;
            let (left, top) = ((self.width - text.width) / 2, self.margin + (self.bar - text.height) / 2);
            for (y, line) in (top..).zip(text.pixels.chunks(text.width as usize)) {
                image.pixels[(y * self.width + left) as usize..][..line.len()].copy_from_slice(line);
            }
        }
        Ok(image)
    }

    /// The same as elements of an SVG, and a clip path for the terminal with the id `window`.
    pub(super) fn svg(&self, look: &Look) -> Result<String> {
        let Self { width, height, margin, radius, fill, background, .. } = *self;
        let window = format!(
            "<rect x=\"{margin}\" y=\"{margin}\" width=\"{}\" height=\"{}\" rx=\"{radius}\" fill=\"{background}\"/>",
            width - 2 * margin,
            height - 2 * margin
        );
        let mut out = format!(
            "<rect width=\"{width}\" height=\"{height}\" fill=\"{fill}\"/>{window}<clipPath id=\"window\">{window}</clipPath>"
        );
        for Button { x, y, radius, hole, color } in &self.buttons {
            write!(out, "<circle cx=\"{x}\" cy=\"{y}\" r=\"{radius}\" fill=\"{color}\"/>")?;
            write!(out, "<circle cx=\"{x}\" cy=\"{y}\" r=\"{hole}\" fill=\"{background}\"/>")?;
        }

        let size = self.bar as f32 * TITLE_SIZE;
        writeln!(
            out,
            "<text x=\"{}\" y=\"{}\" font-size=\"{size}\" text-anchor=\"middle\" fill=\"{}\">{}</text>",
            width / 2,
            margin as f32 + self.bar as f32 / 2.0 + size * 0.33,
            look.theme.palette.foreground.mix(background, 110),
            escape(&self.title(look))
        )?;
        Ok(out)
    }
}

fn title_screen(title: &str) -> Screen {
    let cols = title.chars().filter_map(UnicodeWidthChar::width).sum::<usize>().max(2) as u16;
    let mut terminal = Terminal::new(Size { cols, rows: 1 });
    terminal.write(&format!("\x1b[?25;7l\x1b[2m{title}"));
    terminal.screen()
}
