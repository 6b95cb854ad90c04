//! What is drawn around a terminal: a margin, a window's bar and its round corners.

use crate::terminal::Rgb;

const BAR_SIZE: f32 = 30.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Bar {
    #[default]
    None,
    #[value(alias = "macos")]
    Colorful,
    #[value(alias = "colorfulright")]
    ColorfulRight,
    Rings,
    #[value(aliases = ["ringsright", "windows"])]
    RingsRight,
}

/// Its lengths are in pixels before the look's scale.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Window {
    pub margin: f32,
    pub margin_fill: Option<Rgb>,
    pub bar: Bar,
    pub bar_size: Option<f32>,
    pub title: String,
    pub radius: f32,
    /// The picture is filled up to these sides.
    pub least_sides: (u32, u32),
}

impl Window {
    pub fn bar_height(&self) -> f32 {
        if self.bar == Bar::None && self.title.is_empty() { 0.0 } else { self.bar_size.unwrap_or(BAR_SIZE) }
    }
}
