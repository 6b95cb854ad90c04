//! Named and custom colour themes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use crate::config::Config;
use crate::terminal::{Palette, Rgb};

const ANSI_KEYS: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

#[rustfmt::skip]
const NAMED: &[(&str, Palette)] = &[
    ("dark", Palette::DEFAULT),
    ("light", Palette::new(0x24292f, 0xffffff, [
        0x24292f, 0xcf222e, 0x116329, 0x9a6700, 0x0969da, 0x8250df, 0x1b7c83, 0xd0d7de,
        0x6e7781, 0xa40e26, 0x1a7f37, 0xbf8700, 0x218bff, 0xa475f9, 0x3192aa, 0xeaeef2])),
    ("xterm", Palette::new(0xe5e5e5, 0x000000, [
        0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
        0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff])),
    ("dracula", Palette::new(0xf8f8f2, 0x282a36, [
        0x21222c, 0xff5555, 0x50fa7b, 0xf1fa8c, 0xbd93f9, 0xff79c6, 0x8be9fd, 0xf8f8f2,
        0x6272a4, 0xff6e6e, 0x69ff94, 0xffffa5, 0xd6acff, 0xff92df, 0xa4ffff, 0xffffff])),
    ("nord", Palette::new(0xd8dee9, 0x2e3440, [
        0x3b4252, 0xbf616a, 0xa3be8c, 0xebcb8b, 0x81a1c1, 0xb48ead, 0x88c0d0, 0xe5e9f0,
        0x4c566a, 0xbf616a, 0xa3be8c, 0xebcb8b, 0x81a1c1, 0xb48ead, 0x8fbcbb, 0xeceff4])),
    ("gruvbox", Palette::new(0xebdbb2, 0x282828, [
        0x282828, 0xcc241d, 0x98971a, 0xd79921, 0x458588, 0xb16286, 0x689d6a, 0xa89984,
        0x928374, 0xfb4934, 0xb8bb26, 0xfabd2f, 0x83a598, 0xd3869b, 0x8ec07c, 0xebdbb2])),
    ("solarized-dark", Palette::new(0x839496, 0x002b36, SOLARIZED)),
    ("solarized-light", Palette::new(0x657b83, 0xfdf6e3, SOLARIZED)),
];

#[rustfmt::skip]
const SOLARIZED: [u32; 16] = [
    0x073642, 0xdc322f, 0x859900, 0xb58900, 0x268bd2, 0xd33682, 0x2aa198, 0xeee8d5,
    0x586e75, 0xcb4b16, 0x586e75, 0x657b83, 0x839496, 0x6c71c4, 0x93a1a1, 0xfdf6e3,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Theme {
    pub palette: Palette,
    cursor: Option<Rgb>,
    cursor_text: Option<Rgb>,
}

impl Default for Theme {
    fn default() -> Self {
        Self { palette: Palette::DEFAULT, cursor: None, cursor_text: None }
    }
}

impl Theme {
    /// A built-in theme, one of the config's, or a JSON object of colours. `None` is the config's default.
    pub fn named(name: Option<&str>, config: &Config) -> Result<Self> {
        let Some(name) = name.or(config.render.theme.as_deref()).map(str::trim) else {
            return Ok(Self::default());
        };
        if name.starts_with('{') {
            return Self::default().with(
                &serde_json::from_str(name).context("a theme in JSON must be an object of colour strings")?,
            );
        }
        if let Some(colors) = config.themes.get(name) {
            return Self::default().with(colors).with_context(|| format!("theme {name:?}"));
        }
        let known = NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let names = || {
            NAMED
                .iter()
                .map(|(name, _)| *name)
                .chain(config.themes.keys().map(String::as_str))
                .collect::<Vec<_>>()
        };
        let (_, palette) = known
            .with_context(|| format!("unknown theme {name:?}; the themes are {}", names().join(", ")))?;
        Ok(Self { palette: *palette, ..Self::default() })
    }

    /// With the CSS colours given under the keys of an xterm.js theme.
    pub fn with(mut self, colors: &BTreeMap<String, String>) -> Result<Self> {
        for (key, value) in colors.iter().filter(|(_, value)| !value.is_empty()) {
            let parsed = csscolorparser::parse(value)
                .ok()
                .with_context(|| format!("the theme's {key} is {value:?}; write a colour as #rrggbb"))?;
            let [r, g, b, _] = parsed.to_rgba8();
            let name = key.replace(['_', '-'], "").to_lowercase();
            let (base, offset) = name.strip_prefix("bright").map_or((name.as_str(), 0), |base| (base, 8));
            match (name.as_str(), ANSI_KEYS.iter().position(|known| *known == base)) {
                (_, Some(index)) => self.palette.ansi[offset + index] = Rgb(r, g, b),
                ("foreground", _) => self.palette.foreground = Rgb(r, g, b),
                ("background", _) => self.palette.background = Rgb(r, g, b),
                ("cursor", _) => self.cursor = Some(Rgb(r, g, b)),
                ("cursoraccent", _) => self.cursor_text = Some(Rgb(r, g, b)),
                // A picture has no selection.
                _ if name.starts_with("selection") => {}
                _ => bail!(
                    "a theme has no {key:?}; it has foreground, background, cursor, cursorAccent, black to white and brightBlack to brightWhite"
                ),
            }
        }
        Ok(self)
    }

    pub fn cursor(&self) -> Rgb {
        self.cursor.unwrap_or(self.palette.foreground)
    }

    pub fn cursor_text(&self) -> Rgb {
        self.cursor_text.unwrap_or(self.palette.background)
    }
}
