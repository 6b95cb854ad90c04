//! An MP4 or a WebM, which the user's own ffmpeg makes from the GIF.

use std::fs::File;
use std::io::{self, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::{Export, Format};
use crate::executable;

/// H.264 needs even sides.
const EVEN_SIDES: &str = "pad=ceil(iw/2)*2:ceil(ih/2)*2";

pub fn write(export: &Export, format: Format, out: &mut dyn Write) -> Result<()> {
    let (name, options) = match format {
        Format::Webm => ("a WebM", ["-crf", "30", "-b:v", "0", "-cpu-used", "4"].as_slice()),
        _ => ("an MP4", ["-movflags", "+faststart"].as_slice()),
    };
    ensure!(
        executable::is_installed("ffmpeg"),
        "{name} needs ffmpeg, which is not on PATH; install it, or export a GIF"
    );
    let (file, filters) =
        (format!("out.{format}"), format!("fps={},{EVEN_SIDES}", export.framerate.unwrap_or(15.0)));
    let scratch = tempfile::tempdir()?;
    export.save(Format::Gif, &scratch.path().join("in.gif"))?;

    let output = Command::new("ffmpeg")
        .args(["-v", "error", "-i", "in.gif", "-vf", &filters, "-pix_fmt", "yuv420p"])
        .args(options)
        .arg(&file)
        .current_dir(&scratch)
        .stdin(Stdio::null())
        .output()
        .context("cannot run ffmpeg")?;
    ensure!(output.status.success(), "ffmpeg failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    let mut video = File::open(scratch.path().join(file)).context("ffmpeg wrote nothing")?;
    io::copy(&mut video, out)?;
    Ok(())
}
