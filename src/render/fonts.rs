//! Finds a font for a cluster and draws it. The embedded fonts cover everything without the system's.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use swash::FontRef;
use swash::scale::image::Content;
use swash::scale::{Render, ScaleContext, Source, StrikeWith};
use swash::shape::ShapeContext;
use swash::zeno::{Angle, Transform, Vector};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_width::UnicodeWidthChar;

use super::metrics::{Bitmap, Metrics};
use super::unifont::Unifont;

/// Fonts beyond the embedded ones, which make pictures differ between machines.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FontChoice {
    pub file: Option<PathBuf>,
    /// A CSS list of installed families.
    pub family: Option<String>,
    /// Use installed fonts for colour emoji and CJK.
    pub system: bool,
}

const EMOJI_FAMILIES: [&str; 3] = ["Noto Color Emoji", "Apple Color Emoji", "Twemoji"];
const CJK_FAMILIES: [&str; 5] = [
    "Noto Sans Mono CJK SC",
    "Noto Sans CJK SC",
    "WenQuanYi Micro Hei",
    "PingFang SC",
    "Symbols Nerd Font Mono",
];

struct Face {
    data: Cow<'static, [u8]>,
    index: usize,
}

impl Face {
    fn embedded(data: &'static [u8]) -> Self {
        Self { data: data.into(), index: 0 }
    }

    fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        ensure!(path.is_file(), "cannot read the font {name}: there is no such file");
        let data = std::fs::read(path).with_context(|| format!("cannot read the font {name}"))?;

        let face = Self { data: data.into(), index: 0 };
        let has_glyphs = face.font().is_some_and(|font| font.metrics(&[]).glyph_count > 0);
        ensure!(has_glyphs, "the font {name} is not a TrueType or OpenType file");
        Ok(face)
    }

    fn installed(fonts: &fontdb::Database, name: &str) -> Option<Self> {
        let id =
            fonts.query(&fontdb::Query { families: &[fontdb::Family::Name(name)], ..Default::default() })?;
        fonts.with_face_data(id, |data, index| Self { data: data.to_vec().into(), index: index as usize })
    }

    /// From a CSS list of families. `None` stands for the built-in one.
    fn first_installed(fonts: &fontdb::Database, list: &str) -> Result<Option<Self>> {
        let mut names = list.split(',').map(|name| name.trim().trim_matches(['"', '\'']));
        let found = names.clone().find_map(|name| Self::installed(fonts, name));
        let is_builtin = |name: &str| {
            ["monospace", "DejaVu Sans Mono"].iter().any(|known| known.eq_ignore_ascii_case(name))
        };
        ensure!(
            found.is_some() || names.any(is_builtin),
            "the font family {list:?} is not installed; add `, monospace` to fall back to the built-in one"
        );
        Ok(found)
    }

    fn font(&self) -> Option<FontRef<'_>> {
        FontRef::from_index(&self.data, self.index)
    }

    /// Such a font has no outlines, and so nothing for a symbol that stands as text in one column.
    fn is_pictorial(&self) -> bool {
        self.font().is_some_and(|font| font.color_strikes().next().is_some())
    }

    fn covers(&self, c: char) -> bool {
        self.font().is_some_and(|font| font.charmap().map(c) != 0)
    }
}

pub struct Fonts {
    chosen: Option<Face>,
    /// Regular, bold, italic, and both.
    mono: [Face; 4],
    /// Tried first for what is two columns wide.
    wide: Vec<Face>,
    symbols: [Face; 3],
    unifont: Unifont,
    scaler: ScaleContext,
    shaper: ShapeContext,
}

impl Fonts {
    pub fn load(choice: &FontChoice) -> Result<Self> {
        let mut installed = fontdb::Database::new();
        if choice.system || choice.family.is_some() {
            installed.load_system_fonts();
        }

        let chosen = match (&choice.file, &choice.family) {
            (Some(path), _) => Some(Face::read(path)?),
            (None, Some(list)) => Face::first_installed(&installed, list)?,
            (None, None) => None,
        };
        let families = EMOJI_FAMILIES.into_iter().chain(CJK_FAMILIES).filter(|_| choice.system);
        let mut wide: Vec<Face> = families.filter_map(|name| Face::installed(&installed, name)).collect();
        wide.push(Face::embedded(epaint_default_fonts::NOTO_EMOJI_REGULAR));

        use dejavu::sans_mono as mono;
        Ok(Self {
            chosen,
            mono: [mono::regular(), mono::bold(), mono::oblique(), mono::bold_oblique()].map(Face::embedded),
            wide,
            symbols: [
                epaint_default_fonts::HACK_REGULAR,
                dejavu::sans::regular(),
                epaint_default_fonts::NOTO_EMOJI_REGULAR,
            ]
            .map(Face::embedded),
            unifont: Unifont::default(),
            scaler: ScaleContext::new(),
            shaper: ShapeContext::new(),
        })
    }

    /// The pictures that make up a cluster `width` columns wide.
    pub fn draw(
        &mut self,
        cluster: &str,
        width: u8,
        bold: bool,
        italic: bool,
        metrics: &Metrics,
    ) -> Vec<Bitmap> {
        let text: String = cluster.chars().filter(|c| !matches!(c, '\u{fe0e}' | '\u{fe0f}')).nfc().collect();
        let Some(base) = text.chars().next() else { return Vec::new() };

        let styled = &self.mono[usize::from(bold) + 2 * usize::from(italic)];
        let wide = self.wide.iter().filter(|_| width > 1);
        let faces = || {
            self.chosen
                .iter()
                .chain(wide.clone())
                .chain([styled, &self.mono[0]])
                .chain(&self.symbols)
                .chain(self.wide.iter().filter(|face| !face.is_pictorial()))
        };

        let whole = faces().find(|face| text.chars().all(|c| c == '\u{200d}' || face.covers(c)));
        let room = (metrics.cell_width * u32::from(width)) as f32;
        let Some((face, font)) = whole
            .or_else(|| faces().find(|face| face.covers(base)))
            .and_then(|face| Some((face, face.font()?)))
        else {
            let marks = text.chars().skip(1).filter(|c| is_combining_mark(*c));
            return std::iter::once(base)
                .chain(marks)
                .map(|c| self.unifont.draw(c, room, bold, metrics))
                .collect();
        };

        let (glyphs, advance) = shape(&mut self.shaper, font, &text);
        // Emoji fill their whole advance, and would touch each other.
        let size = metrics.font_size.min(room * if width > 1 { 0.92 } else { 1.0 } / advance.max(0.01));
        let synthetic = !std::ptr::eq(face, styled) && width == 1;
        let mut scaler = self.scaler.builder(font).size(size).hint(size >= 10.0).build();
        let sources = [Source::ColorOutline(0), Source::ColorBitmap(StrikeWith::BestFit), Source::Outline];
        let mut render = Render::new(&sources[if width > 1 { 0 } else { 2 }..]);
        render.embolden(if synthetic && bold { size / 40.0 } else { 0.0 });
        render.transform(
            (synthetic && italic).then(|| Transform::skew(Angle::from_degrees(12.0), Angle::ZERO)),
        );

        let left = ((room - advance * size) / 2.0).floor();
        let draw = |(id, x, y): (u16, f32, f32)| {
            let image = render.offset(Vector::new((x * size).fract(), 0.0)).render(&mut scaler, id)?;
            Some(Bitmap {
                left: (left + (x * size).trunc()) as i32 + image.placement.left,
                top: (metrics.baseline() - y * size) as i32 - image.placement.top,
                width: image.placement.width as usize,
                channels: if image.content == Content::Mask { 1 } else { 4 },
                data: image.data,
            })
        };
        let mut bitmaps: Vec<Bitmap> = glyphs.into_iter().filter_map(draw).collect();
        let missing = text.chars().filter(|c| !face.covers(*c) && is_combining_mark(*c));
        bitmaps.extend(missing.map(|mark| self.unifont.draw(mark, room, bold, metrics)));
        bitmaps
    }
}

/// The glyphs of one cluster with their places, and its width, at a size of 1.
fn shape(context: &mut ShapeContext, font: FontRef, text: &str) -> (Vec<(u16, f32, f32)>, f32) {
    // Some fonts do not declare their overlays as marks, and give them a width.
    let is_marked = text.chars().skip(1).all(|c| c.width() == Some(0) && is_combining_mark(c));
    // A font without the ligature for a joined emoji would draw every part of it.
    let is_joined = text.chars().any(|c| c == '\u{200d}' || ('🏻'..='🏿').contains(&c));
    let mut shaper = context.builder(font).size(1.0).build();
    shaper.add_str(text);

    let (mut glyphs, mut advance) = (Vec::new(), 0.0);
    shaper.shape_with(|cluster| {
        for glyph in cluster.glyphs.iter().filter(|glyph| glyph.id != 0) {
            let is_mark = glyph.info.is_mark() || glyph.advance == 0.0 || (is_marked && !glyphs.is_empty());
            if is_mark || glyphs.is_empty() || !is_joined {
                // A monospace font gives its marks the width of a cell, and means them for the cell before.
                let x = if is_mark && glyph.advance > 0.0 { 0.0 } else { advance + glyph.x };
                glyphs.push((glyph.id, x, glyph.y));
                advance += if is_mark { 0.0 } else { glyph.advance };
            }
        }
    });
    (glyphs, advance)
}
