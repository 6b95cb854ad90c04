//! Named and custom colour themes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use crate::config::Config;
use crate::terminal::{Palette, Rgb};

/// Other names that themes go by.
const ALIASES: [(&str, &str); 7] = [
    ("GruvboxDark", "gruvbox"),
    ("Builtin Solarized Dark", "solarized-dark"),
    ("Builtin Solarized Light", "solarized-light"),
    ("iTerm2 Solarized Dark", "solarized-dark"),
    ("iTerm2 Solarized Light", "solarized-light"),
    ("Monokai Remastered", "monokai"),
    ("Github", "light"),
];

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
    ("tokyo-night", Palette::DEFAULT),
    ("catppuccin-mocha", Palette::new(0xcdd6f4, 0x1e1e2e, [
        0x45475a, 0xf38ba8, 0xa6e3a1, 0xf9e2af, 0x89b4fa, 0xf5c2e7, 0x94e2d5, 0xbac2de,
        0x585b70, 0xf38ba8, 0xa6e3a1, 0xf9e2af, 0x89b4fa, 0xf5c2e7, 0x94e2d5, 0xa6adc8])),
    ("catppuccin-macchiato", Palette::new(0xcad3f5, 0x24273a, [
        0x494d64, 0xed8796, 0xa6da95, 0xeed49f, 0x8aadf4, 0xf5bde6, 0x8bd5ca, 0xb8c0e0,
        0x5b6078, 0xed8796, 0xa6da95, 0xeed49f, 0x8aadf4, 0xf5bde6, 0x8bd5ca, 0xa5adcb])),
    ("catppuccin-frappe", Palette::new(0xc6d0f5, 0x303446, [
        0x51576d, 0xe78284, 0xa6d189, 0xe5c890, 0x8caaee, 0xf4b8e4, 0x81c8be, 0xb5bfe2,
        0x626880, 0xe78284, 0xa6d189, 0xe5c890, 0x8caaee, 0xf4b8e4, 0x81c8be, 0xa5adce])),
    ("catppuccin-latte", Palette::new(0x4c4f69, 0xeff1f5, [
        0x5c5f77, 0xd20f39, 0x40a02b, 0xdf8e1d, 0x1e66f5, 0xea76cb, 0x179299, 0xacb0be,
        0x6c6f85, 0xd20f39, 0x40a02b, 0xdf8e1d, 0x1e66f5, 0xea76cb, 0x179299, 0xbcc0cc])),
    ("github-dark", Palette::new(0x8b949e, 0x101216, [
        0x000000, 0xf78166, 0x56d364, 0xe3b341, 0x6ca4f8, 0xdb61a2, 0x2b7489, 0xffffff,
        0x4d4d4d, 0xf78166, 0x56d364, 0xe3b341, 0x6ca4f8, 0xdb61a2, 0x2b7489, 0xffffff])),
    ("monokai", Palette::new(0xd9d9d9, 0x0c0c0c, [
        0x1a1a1a, 0xf4005f, 0x98e024, 0xfd971f, 0x9d65ff, 0xf4005f, 0x58d1eb, 0xc4c5b5,
        0x625e4c, 0xf4005f, 0x98e024, 0xe0d561, 0x9d65ff, 0xf4005f, 0x58d1eb, 0xf6f6ef])),
    ("one-dark", Palette::new(0xabb2bf, 0x1e2127, [
        0x1e2127, 0xe06c75, 0x98c379, 0xd19a66, 0x61afef, 0xc678dd, 0x56b6c2, 0xabb2bf,
        0x5c6370, 0xe06c75, 0x98c379, 0xd19a66, 0x61afef, 0xc678dd, 0x56b6c2, 0xffffff])),
    ("rose-pine", Palette::new(0xe0def4, 0x191724, [
        0x26233a, 0xeb6f92, 0x9ccfd8, 0xf6c177, 0x31748f, 0xc4a7e7, 0xebbcba, 0xe0def4,
        0x6e6a86, 0xeb6f92, 0x9ccfd8, 0xf6c177, 0x31748f, 0xc4a7e7, 0xebbcba, 0xe0def4])),
    ("vhs", Palette::new(0xdddddd, 0x171717, [
        0x282a2e, 0xd74e6f, 0x31bb71, 0xd3e561, 0x8056ff, 0xed61d7, 0x04d7d7, 0xbfbfbf,
        0x4d4d4d, 0xfe5f86, 0x00d787, 0xebff71, 0x9b79ff, 0xff7aea, 0x00fefe, 0xe6e6e6])),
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

        let letters = |name: &str| name.replace([' ', '-', '_'], "").to_lowercase();
        let alias = ALIASES.iter().find(|(alias, _)| letters(alias) == letters(name));
        let known =
            NAMED.iter().find(|(known, _)| letters(known) == letters(alias.map_or(name, |(_, own)| own)));
        let names = || {
            NAMED
                .iter()
                .map(|(name, _)| *name)
                .chain(config.themes.keys().map(String::as_str))
                .collect::<Vec<_>>()
        };
        let (_, palette) = known
            .with_context(|| format!("unknown theme {name:?}; the themes are {}", names().join(", ")))?;
        Ok(Self::of(*palette))
    }

    pub fn of(palette: Palette) -> Self {
        Self { palette, ..Self::default() }
    }

    /// With the CSS colours given under the keys of an xterm.js theme.
    pub fn with(mut self, colors: &BTreeMap<String, String>) -> Result<Self> {
        for (key, value) in colors.iter().filter(|(key, value)| !value.is_empty() && *key != "name") {
            let color: Rgb = value
                .parse()
                .ok()
                .with_context(|| format!("the theme's {key} is {value:?}; write a colour as #rrggbb"))?;
            let name = key.replace(['_', '-'], "").to_lowercase().replace("purple", "magenta");
            let (base, offset) = name.strip_prefix("bright").map_or((name.as_str(), 0), |base| (base, 8));
            match (name.as_str(), Palette::NAMES.iter().position(|known| *known == base)) {
                (_, Some(index)) => self.palette.ansi[offset + index] = color,
                ("foreground", _) => self.palette.foreground = color,
                ("background", _) => self.palette.background = color,
                ("cursor" | "cursorcolor", _) => self.cursor = Some(color),
                ("cursoraccent", _) => self.cursor_text = Some(color),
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
