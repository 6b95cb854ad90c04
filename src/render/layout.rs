//! Where cells go and which colours they get. PNG, SVG, GIF and the players all draw from this.

use anyhow::{Result, ensure};

use super::metrics::{Metrics, check_sides};
use super::{FontChoice, Theme, Window};
use crate::config::Config;
use crate::terminal::{Attrs, Cursor, CursorShape, Palette, Rgb, Row, Screen, Size, Style, Underline};

#[derive(Clone, Debug)]
pub struct Look {
    pub theme: Theme,
    /// The theme was asked for by name, so a recording's own colours do not replace it.
    pub is_theme_chosen: bool,
    pub window: Window,
    pub fonts: FontChoice,
    /// This and the next three are in pixels before `scale`.
    pub font_size: f32,
    pub cell_width: Option<f32>,
    pub cell_height: Option<f32>,
    pub padding: f32,
    pub scale: f32,
    /// The picture is scaled down until neither side is longer.
    pub longest_side: Option<u32>,
}

impl Look {
    pub fn new(theme: Option<&str>, config: &Config) -> Result<Self> {
        let font =
            config.render.font.as_deref().map(|path| crate::home::resolve(std::path::Path::new("/"), path));
        Ok(Self {
            theme: Theme::named(theme, config)?,
            is_theme_chosen: theme.is_some(),
            window: Window::default(),
            fonts: FontChoice { file: font, family: None, system: config.render.system_fonts },
            font_size: 16.0,
            cell_width: None,
            cell_height: None,
            padding: 10.0,
            scale: 1.0,
            longest_side: None,
        })
    }

    /// Takes the colours that a recording has brought along.
    pub fn adopt(&mut self, palette: Option<Palette>) {
        self.theme = palette.filter(|_| !self.is_theme_chosen).map_or(self.theme, Theme::of);
    }

    pub fn metrics(&self, size: Size) -> Result<Metrics> {
        let width = self.cell_width.unwrap_or(self.font_size * 0.625);
        let height = self.cell_height.unwrap_or(self.font_size * 1.25);
        let sane =
            [self.font_size, width, height, self.scale].iter().all(|value| value.is_finite() && *value > 0.0);
        ensure!(sane, "the font size, cell size and scale must be above 0");

        let sides = (
            width * f32::from(size.cols) + 2.0 * self.padding,
            height * f32::from(size.rows) + 2.0 * self.padding,
        );
        // Rounding a cell up could add a pixel to every column, so a picture near its limit rounds down.
        let fit = self.longest_side.map_or(f32::MAX, |limit| limit as f32 / sides.0.max(sides.1));

        let at = |scale: f32, round: fn(f32) -> f32| {
            let cell_width = round(width * scale).max(1.0);
            let cell_height = round(height * scale).max(1.0);
            let font_size = self.font_size * scale * (cell_width / (width * scale)).min(1.0);
            Metrics {
                cell_width: cell_width as u32,
                cell_height: cell_height as u32,
                padding: (self.padding * scale) as u32,
                font_size,
            }
        };

        let fits = |metrics: &Metrics| {
            self.longest_side.is_none_or(|limit| metrics.sides(size).0.max(metrics.sides(size).1) <= limit)
        };
        let mut metrics = Some(at(self.scale, f32::round))
            .filter(fits)
            .unwrap_or_else(|| at(fit.min(self.scale), f32::floor));
        metrics.padding = if fits(&metrics) { metrics.padding } else { 0 };
        check_sides(metrics.sides(size))?;
        ensure!(
            metrics.font_size <= 2048.0,
            "the font size, times the scale, is over the limit of 2048 pixels"
        );
        Ok(metrics)
    }
}

/// How a cell is drawn, with the theme, inverse, dim and the cursor worked in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ink {
    pub fg: Rgb,
    pub bg: Rgb,
    pub bold: bool,
    pub italic: bool,
    pub strike: bool,
    pub underline: Option<(Underline, Rgb)>,
    /// A cursor that is not a block, which is only a change of colours.
    pub caret: Option<(CursorShape, Rgb)>,
}

impl Ink {
    fn of(style: &Style, palette: &Palette) -> Self {
        let has = |attr| style.attrs.contains(attr);
        let mut fg = style.fg.map_or(palette.foreground, |color| palette.resolve(color));
        let mut bg = style.bg.map_or(palette.background, |color| palette.resolve(color));
        if has(Attrs::INVERSE) {
            std::mem::swap(&mut fg, &mut bg);
        }
        if has(Attrs::DIM) {
            fg = fg.mix(bg, 110);
        }

        let underline_color = style.underline_color.map_or(fg, |color| palette.resolve(color));
        Self {
            fg,
            bg,
            bold: has(Attrs::BOLD),
            italic: has(Attrs::ITALIC),
            strike: has(Attrs::STRIKE),
            underline: style.underline.map(|kind| (kind, underline_color)),
            caret: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Paint<'a> {
    pub col: u16,
    pub width: u8,
    pub text: &'a str,
    pub ink: Ink,
}

/// The cursor, if it shows in row `index`.
pub fn cursor_in(screen: &Screen, index: usize) -> Option<Cursor> {
    Some(screen.cursor).filter(|cursor| cursor.visible && usize::from(cursor.row) == index)
}

/// A row's cells from the left, up to its last one or the cursor.
pub fn paints<'a>(row: &'a Row, cursor: Option<Cursor>, theme: &Theme) -> Vec<Paint<'a>> {
    let paint = row.cells().map(|cell| Paint {
        col: cell.col,
        width: cell.width,
        text: if cell.style.attrs.contains(Attrs::HIDDEN) { " " } else { cell.text },
        ink: Ink::of(&cell.style, &theme.palette),
    });
    let mut paints: Vec<Paint> = paint.collect();
    let Some(cursor) = cursor else { return paints };

    let plain = Ink::of(&Style::default(), &theme.palette);
    let end = paints.last().map_or(0, |last| last.col + u16::from(last.width));
    paints.extend((end..=cursor.col).map(|col| Paint { col, width: 1, text: " ", ink: plain }));
    if let Some(Paint { ink, .. }) = paints.iter_mut().rfind(|paint| paint.col <= cursor.col) {
        match cursor.shape {
            CursorShape::Block if ink.bg == theme.cursor() => std::mem::swap(&mut ink.fg, &mut ink.bg),
            CursorShape::Block => (ink.fg, ink.bg) = (theme.cursor_text(), theme.cursor()),
            shape => ink.caret = Some((shape, theme.cursor())),
        }
    }
    paints
}
