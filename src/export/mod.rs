//! Files made from recordings.

mod animation;
mod compare;
mod film;
mod scan;
mod text;
mod trace;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
pub use compare::Comparison;
pub use film::{Film, PLAYER_CSS, PLAYER_JS};
pub use scan::Scan;
pub use trace::{TraceFrame, TraceOptions, Tracer};

use crate::recording::Source;
use crate::recording::cast::{Encoder, Version};
use crate::render::Look;
use crate::{executable, files};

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
            Format::Mp4 => self.mp4(out),
        }
    }

    fn cast(&self, out: &mut dyn Write) -> Result<()> {
        let ((header, events), mut buffer) = (self.source.shareable_events()?, Vec::new());
        let mut encoder = Encoder::start(self.cast_version, header, &mut buffer);
        for event in events {
            let event = event?;
            (self.progress)(event.at_ms);
            encoder.event(event.at_ms, &event.data, &mut buffer);
            out.write_all(&std::mem::take(&mut buffer))?;
        }
        Ok(out.write_all(&buffer)?)
    }

    fn mp4(&self, out: &mut dyn Write) -> Result<()> {
        ensure!(
            executable::is_installed("ffmpeg"),
            "an MP4 needs ffmpeg, which is not on PATH; install it, or export a GIF"
        );
        let scratch = tempfile::tempdir()?;
        self.save(Format::Gif, &scratch.path().join("in.gif"))?;
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.current_dir(&scratch).stdin(Stdio::null()).args([
            "-v",
            "error",
            "-i",
            "in.gif",
            "-vf",
            "fps=15,pad=ceil(iw/2)*2:ceil(ih/2)*2",
        ]);
        let output = ffmpeg
            .args(["-pix_fmt", "yuv420p", "-movflags", "+faststart", "out.mp4"])
            .output()
            .context("cannot run ffmpeg")?;
        ensure!(output.status.success(), "ffmpeg failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        std::io::copy(
            &mut std::fs::File::open(scratch.path().join("out.mp4")).context("ffmpeg wrote nothing")?,
            out,
        )?;
        Ok(())
    }
}

/// `text` as a Markdown code block, fenced so that nothing in it can end the block.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

/// `text` on one line, with nothing in it that Markdown would act on.
pub fn inline(text: &str) -> String {
    let line = crate::excerpt::line(text, 500);
    line.chars().flat_map(|c| "\\`*_[]<>#|&".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
