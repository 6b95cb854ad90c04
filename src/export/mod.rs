//! Files made from recordings.

mod animation;
mod compare;
mod cut;
mod film;
mod frame_dump;
mod lines;
pub mod markdown;
mod page;
mod scan;
mod stills;
mod tape;
mod tempo;
mod text;
mod video;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
pub use compare::Comparison;
pub use cut::{Cue, Cut};
pub use film::{Chapter, Film};
pub use frame_dump::{DumpOptions, DumpSummary, DumpedFrame, FrameWriter};
pub use lines::{Block, Extent, Found, Lines};
pub use page::{PLAYER_CSS, PLAYER_JS};
pub use scan::Scan;
pub use stills::save_frames;
pub use tempo::Tempo;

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
    Webm,
    Tape,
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
    /// Without an idle limit, the recording's own holds.
    pub tempo: Tempo,
    /// The most frames a second of a GIF or a video. Without it, they are fewer and the file smaller.
    pub framerate: Option<f64>,
    /// The last screen stays until then.
    pub end_ms: Option<u64>,
    /// Told how far into the recording the work is.
    pub progress: &'a dyn Fn(u64),
}

impl<'a> Export<'a> {
    pub fn new(source: &'a Source, mut look: Look) -> Result<Self> {
        look.adopt(source.header()?.palette);
        let (cast_version, tempo) = Default::default();
        Ok(Self { source, look, cast_version, tempo, framerate: None, end_ms: None, progress: &|_| {} })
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
            Format::Html => {
                let source = Film::previewed(self.source)?;
                let mut film = Film::of(&source, &self.look.theme, self.progress)?;
                film.retime(self.tempo.for_recording(&self.source.header()?));
                page::write(&film, &Lines::of(&source)?, out)
            }
            Format::Gif => animation::gif(
                &Export { source: &self.source.previewed()?, look: self.look.clone(), ..*self },
                out,
            ),
            Format::Mp4 | Format::Webm => video::write(self, format, out),
            Format::Tape => tape::write(self.source, out),
        }
    }

    fn cast(&self, out: &mut dyn Write) -> Result<()> {
        let (mut header, events) = self.source.shareable_events()?;
        header.idle_limit_ms = header.idle_limit_ms.map(|limit| (limit as f64 / self.tempo.speed) as u64);
        header.palette = self.look.is_theme_chosen.then_some(self.look.theme.palette).or(header.palette);
        let mut clock = self.tempo.clock();
        let mut buffer = Vec::new();
        let mut encoder = Encoder::start(self.cast_version, header, &mut buffer);
        for event in events {
            let event = event?;
            (self.progress)(event.at_ms);
            encoder.event(clock(event.at_ms), &event.data, &mut buffer);
            out.write_all(&std::mem::take(&mut buffer))?;
        }
        Ok(out.write_all(&buffer)?)
    }
}
