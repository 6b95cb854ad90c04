//! An MP4, which the user's own ffmpeg makes from the GIF.

use std::fs::File;
use std::io::{self, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::{Export, Format};
use crate::executable;

/// H.264 needs even sides.
const FILTERS: &str = "fps=15,pad=ceil(iw/2)*2:ceil(ih/2)*2";

pub fn mp4(export: &Export, out: &mut dyn Write) -> Result<()> {
    ensure!(
        executable::is_installed("ffmpeg"),
        "an MP4 needs ffmpeg, which is not on PATH; install it, or export a GIF"
    );
    let scratch = tempfile::tempdir()?;
    export.save(Format::Gif, &scratch.path().join("in.gif"))?;
    let output = Command::new("ffmpeg")
        .args(["-v", "error", "-i", "in.gif", "-vf", FILTERS])
        .args(["-pix_fmt", "yuv420p", "-movflags", "+faststart", "out.mp4"])
        .current_dir(&scratch)
        .stdin(Stdio::null())
        .output()
        .context("cannot run ffmpeg")?;
    ensure!(output.status.success(), "ffmpeg failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    let mut video = File::open(scratch.path().join("out.mp4")).context("ffmpeg wrote nothing")?;
    io::copy(&mut video, out)?;
    Ok(())
}
