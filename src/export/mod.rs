//! Files made from recordings.

mod animation;
mod compare;
mod film;
pub mod markdown;
mod scan;
mod text;
mod trace;
mod video;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
pub use compare::Comparison;
pub use film::{Film, PLAYER_CSS, PLAYER_JS};
pub use scan::Scan;
pub use trace::{TraceFrame, TraceOptions, Tracer};

use crate::files;
use crate::recording::Source;
use crate::recording::cast::{Encoder, Version};
use crate::render::Look;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum, serde::Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Cast,
    Md,
    Json,
    Txt,
    Sh,
    Html,
    Gif,
    Mp4,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let known: Vec<String> = Self::value_variants().iter().map(Self::to_string).collect();
        Self::from_str(&extension, true).ok().with_context(|| {
            format!("unknown extension {extension:?}; the known ones are {}", known.join(", "))
        })
    }
}

pub struct Export<'a> {
    pub source: &'a Source,
    pub look: Look,
    pub cast_version: Version,
    /// Longer pauses are cut to this in a GIF or a video.
    pub idle_limit_ms: u64,
    pub speed: f64,
    /// Told how far into the recording the work is.
    pub progress: &'a dyn Fn(u64),
}

impl<'a> Export<'a> {
    pub fn new(source: &'a Source, look: Look) -> Self {
        Self { source, look, cast_version: Version::V3, idle_limit_ms: 2000, speed: 1.0, progress: &|_| {} }
    }

    /// Replaces `path` only once the whole export has succeeded.
    pub fn save(&self, format: Format, path: &Path) -> Result<()> {
        files::replace_with(path, if format == Format::Sh { 0o755 } else { files::SHARED }, |out| {
            self.write(format, out)
        })
    }

    pub fn write(&self, format: Format, out: &mut dyn Write) -> Result<()> {
        match format {
            Format::Cast => self.cast(out),
            Format::Md => text::markdown(self.source, out),
            Format::Json => text::json(self.source, out),
            Format::Txt => text::plain(self.source, out),
            Format::Sh => text::script(self.source, out),
            Format::Html => Film::of(self.source, &self.look.theme, self.progress)?.write_page(out),
            Format::Gif => animation::gif(
                &Export { source: &self.source.previewed()?, look: self.look.clone(), ..*self },
                out,
            ),
            Format::Mp4 => video::mp4(self, out),
        }
    }

    fn cast(&self, out: &mut dyn Write) -> Result<()> {
        let (header, events) = self.source.shareable_events()?;
        let mut buffer = Vec::new();
        let mut encoder = Encoder::start(self.cast_version, header, &mut buffer);
        for event in events {
            let event = event?;
            (self.progress)(event.at_ms);
            encoder.event(event.at_ms, &event.data, &mut buffer);
            out.write_all(&std::mem::take(&mut buffer))?;
        }
        Ok(out.write_all(&buffer)?)
    }
}
