//! A frame trace in Termless's layout. It follows the recording, so drawing never holds the program up.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Export, Format};
use crate::backend::View;
use crate::recording::{Backend, Command, Cutter, Frame, Masked, Pace, Source};
use crate::render::{Image, Look, Painter};
use crate::terminal::{Screen, Size};
use crate::{clock, files};

const INDEX: &str = "index.jsonl";

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DumpOptions {
    /// Where the frames go; made if missing
    pub dir: PathBuf,
    /// Milliseconds of quiet that end a frame; default 16
    debounce_ms: Option<f64>,
    /// Default 10000
    max_frames: Option<u64>,
    /// No picture for a screen that was seen before; default true
    dedupe: Option<bool>,
    pub font_path: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct DumpedFrame {
    pub seq: u64,
    pub ts: i64,
    iso: String,
    hash: String,
    duplicate_of: Option<u64>,
    bytes_in_since_last: usize,
    ansi_input_preview: String,
    buffer: Buffer,
    duration_since_prev_ms: i64,
    render_ms: f64,
    pub png: Option<String>,
    /// Into the recording.
    at_ms: u64,
}

#[derive(Serialize, Deserialize)]
struct Buffer {
    cols: u16,
    rows: u16,
    cursor: Place,
}

#[derive(Serialize, Deserialize)]
struct Place {
    row: u16,
    col: u16,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DumpSummary {
    count: u64,
    unique_count: usize,
    duplicate_ratio: f64,
    total_bytes: usize,
    index_file: PathBuf,
    first_ts: Option<i64>,
    last_ts: Option<i64>,
    truncated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

pub struct FrameWriter {
    options: DumpOptions,
    look: Look,
    source: Source,
    started_at: i64,
    events: Masked,
    cutter: Cutter,
    second_view: Option<View>,
    backend: Backend,
    index: File,
    /// The first frame with each hash.
    seen: HashMap<u64, u64>,
    summary: DumpSummary,
}

impl DumpOptions {
    /// Checks the font and readies the folder, so that a mistake shows before anything is started.
    pub fn prepare(&self, look: &Look, size: Size) -> Result<()> {
        Painter::new(&look.fonts, look.metrics(size)?)?;
        let ready = || {
            fs::create_dir_all(&self.dir)?;
            // Only the pictures that an earlier trace lists: the folder may hold the user's own.
            let old =
                read_index(&self.dir.join(INDEX)).into_iter().flatten().filter(|frame| frame.png.is_some());
            for frame in old {
                let _ = fs::remove_file(self.dir.join(picture_name(frame.seq)));
            }
            File::create(self.dir.join(INDEX)).map(drop)
        };
        ready().with_context(|| format!("cannot write the trace in {}", self.dir.display()))
    }
}

fn picture_name(seq: u64) -> String {
    format!("{seq:05}.png")
}

fn read_index(path: &Path) -> io::Result<impl Iterator<Item = DumpedFrame> + use<>> {
    Ok(BufReader::new(File::open(path)?).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()))
}

impl FrameWriter {
    pub fn start(
        options: DumpOptions,
        look: Look,
        source: Source,
        second_view: Option<View>,
    ) -> Result<Self> {
        let events = source.events(0)?;
        let quiet_ms = options.debounce_ms.map_or(16, |ms| ms.max(1.0) as u64);
        let summary = DumpSummary { index_file: options.dir.join(INDEX), ..DumpSummary::default() };
        let writer = Self {
            cutter: Cutter::new(
                source.replay(&events.header),
                Pace { quiet_ms, longest_ms: quiet_ms.saturating_mul(3).max(100) },
            ),
            index: File::create(&summary.index_file)?,
            started_at: source.recording().map_or(0, |recording| recording.meta.started_at),
            seen: HashMap::new(),
            backend: second_view.as_ref().map_or(Backend::Builtin, |view| view.backend),
            options,
            look,
            source,
            events,
            second_view,
            summary,
        };
        writer.write_manifest(None)?;
        Ok(writer)
    }

    /// Writes the frames that are complete. Returns in how many milliseconds the next one will be.
    pub fn catch_up(&mut self) -> Result<Option<u64>> {
        let now_ms = (clock::now_ms() - self.started_at).max(0).cast_unsigned();
        self.write_frames(now_ms)?;
        Ok(self.cutter.due_ms().filter(|_| !self.summary.truncated).map(|due| due.saturating_sub(now_ms)))
    }

    fn write_frames(&mut self, now_ms: u64) -> Result<()> {
        while !self.summary.truncated
            && let Some(event) = self.events.next().transpose()?
        {
            let later = event.at_ms > now_ms;
            for frame in self.cutter.push(event) {
                self.write(frame)?;
            }
            // Endless output must not keep a caller here.
            if later {
                return Ok(());
            }
        }
        self.cutter.cut_at(now_ms).map_or(Ok(()), |frame| self.write(frame))
    }

    /// What the session's backend shows then, unless that has failed.
    fn second_screen(&mut self, at_ms: u64) -> Option<Screen> {
        let screen = self.second_view.as_mut()?.screen_at(at_ms);
        if let Err(error) = &screen {
            let from = self.summary.count + 1;
            self.summary
                .notes
                .push(format!("{error:#}; from seq {from} on, frames are the built-in engine's"));
            self.second_view = None;
        }
        screen.ok()
    }

    fn write(&mut self, Frame { at_ms, screen, bytes, preview, .. }: Frame) -> Result<()> {
        let summary = &mut self.summary;
        summary.truncated = summary.count >= self.options.max_frames.filter(|max| *max > 0).unwrap_or(10_000);
        if summary.truncated {
            return Ok(());
        }

        let screen = self.second_screen(at_ms).unwrap_or(screen);
        let seq = self.summary.count + 1;
        let ts = self.started_at.saturating_add_unsigned(at_ms);
        // Termless names this hash in its traces.
        let mut hasher = fnv::FnvHasher::default();
        screen.hash(&mut hasher);
        let duplicate_of =
            Some(*self.seen.entry(hasher.finish()).or_insert(seq)).filter(|first| *first != seq);

        let began = Instant::now();
        let name = picture_name(seq);
        let wanted = duplicate_of.is_none() || self.options.dedupe == Some(false);
        let drawn = wanted
            && Image::of(&screen, &self.look)
                .and_then(|image| Ok(fs::write(self.options.dir.join(&name), image.png()?)?))
                .is_ok();

        let frame = DumpedFrame {
            seq,
            ts,
            iso: clock::iso(ts),
            hash: format!("fnv1a:{:x}", hasher.finish()),
            duplicate_of,
            bytes_in_since_last: bytes,
            ansi_input_preview: preview
                .chars()
                .take(80)
                .chain(preview.chars().nth(80).map(|_| '…'))
                .collect(),
            buffer: Buffer {
                cols: screen.size.cols,
                rows: screen.size.rows,
                cursor: Place { row: screen.cursor.row, col: screen.cursor.col },
            },
            duration_since_prev_ms: self.summary.last_ts.map_or(0, |last| ts - last),
            render_ms: if wanted { (began.elapsed().as_secs_f64() * 1e5).round() / 100.0 } else { 0.0 },
            png: drawn.then_some(name),
            at_ms,
        };
        self.index.write_all((serde_json::to_string(&frame)? + "\n").as_bytes())?;

        let summary = &mut self.summary;
        summary.count = seq;
        summary.unique_count = self.seen.len();
        summary.total_bytes += bytes;
        summary.first_ts = summary.first_ts.or(Some(ts));
        summary.last_ts = Some(ts);
        summary.duplicate_ratio = 1.0 - summary.unique_count as f64 / seq as f64;
        Ok(())
    }

    /// The frames written so far, and notes on them.
    pub fn frames(&mut self) -> Result<(impl Iterator<Item = DumpedFrame> + use<>, Vec<String>)> {
        self.catch_up()?;
        Ok((read_index(&self.summary.index_file)?, self.summary.notes.clone()))
    }

    /// Writes every frame, once no more output can come.
    pub fn flush(&mut self) -> Result<()> {
        self.write_frames(u64::MAX)
    }

    /// Adds the last frames, the output as a cast, and a page that plays it with the judged `commands`.
    pub fn finish(&mut self, commands: Vec<Command>) -> Result<DumpSummary> {
        self.flush()?;
        let source = self.source.clone().judged(commands);
        let export = Export::new(&source, self.look.clone())?;
        export.save(Format::Cast, &self.options.dir.join("recording.cast"))?;
        export.save(Format::Html, &self.options.dir.join("viewer.html"))?;
        self.write_manifest(Some(self.source.duration_ms()?))?;
        Ok(self.summary.clone())
    }

    fn write_manifest(&self, duration_ms: Option<u64>) -> Result<()> {
        let size = self.events.header.size;
        let palette = &self.look.theme.palette;
        let metrics = self.look.metrics(size)?;
        let member = json!({ "path": INDEX, "type": "frames", "encoding": "trace-index" });

        let mut manifest = json!({
            "ttyVersion": 1,
            "recordingVersion": 1,
            "cols": size.cols,
            "rows": size.rows,
            "durationMicros": duration_ms.unwrap_or(0) * 1000,
            "reproducible": false,
            "fingerprint": {
                "backend": self.backend,
                "fontFamily": self.look.fonts.file.as_ref().map_or("DejaVu Sans Mono".into(), |path| path.to_string_lossy()),
                "fontSize": self.look.font_size,
                "cellSize": { "width": metrics.cell_width, "height": metrics.cell_height },
                "dpr": self.look.scale,
                "theme": { "foreground": palette.foreground.to_string(), "background": palette.background.to_string() },
            },
            "members": [],
        });

        match duration_ms {
            Some(_) => manifest["members"] = json!([member]),
            None => manifest["tail"] = member,
        }

        files::replace(
            &self.options.dir.join("manifest.json"),
            files::SHARED,
            &serde_json::to_vec_pretty(&manifest)?,
        )
    }
}
