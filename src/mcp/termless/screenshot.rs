//! Termless's screenshots and frame traces.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc;

use anyhow::{Context, Result};
use base64::Engine;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{entry, find, millis, wait_for};
use crate::backend::App;
use crate::export::{TraceFrame, TraceOptions, Tracer};
use crate::mcp::Half::Terminal;
use crate::mcp::tool::Effect::{Destroys, Reads, Runs};
use crate::mcp::tool::{Cx, Reply, Tool};
use crate::render::Look;
use crate::session::{Cancel, Name, Program, Session, Start, Wait};
use crate::terminal::Size;
use crate::tools::{ImageFormat, Shot, Subject};
use crate::{digest, files};

/// How many frames one call gives, without their pictures and with them.
const PAGE: (usize, usize) = (200, 20);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ScreenshotArgs {
    session_id: String,
    /// Save it here instead of returning it
    output_path: Option<PathBuf>,
    /// Default png, or svg for a path that ends so
    format: Option<ImageFormat>,
    /// A .ttf or .otf file
    font_path: Option<PathBuf>,
    /// Installed families, as in CSS
    font_family: Option<String>,
    /// Default 16
    font_size: Option<f32>,
    /// Crop or pad to this many columns
    cols: Option<i64>,
    rows: Option<i64>,
    /// Pixels to a point in a PNG; default 2
    dpr: Option<f32>,
    cell_width: Option<f32>,
    cell_height: Option<f32>,
    /// Colours under foreground, background, cursor, black to white, brightBlack to brightWhite
    #[serde(default)]
    theme: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TraceArgs {
    session_id: String,
    /// Frames after this seq
    since: Option<f64>,
    /// Or frames from this time, in epoch milliseconds
    since_ts: Option<f64>,
    #[serde(default)]
    include_png_bytes: bool,
    /// Default 200, or 20 with pictures; nextSince continues
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CompatArgs {
    /// A shell line
    cmd: String,
    /// Default: the first that is installed
    terminal: Option<App>,
    /// Default: a temporary file
    output_path: Option<PathBuf>,
    /// Default 120
    cols: Option<i64>,
    /// Default 40
    rows: Option<i64>,
    cwd: Option<PathBuf>,
    /// Text to wait for; default any
    wait_for: Option<String>,
    /// Default 10000
    wait_timeout_ms: Option<f64>,
    /// Leave the window open and the command running
    #[serde(default)]
    keep: bool,
}

#[derive(Serialize)]
struct WithPicture {
    #[serde(flatten)]
    frame: TraceFrame,
    #[serde(rename = "pngBytes", skip_serializing_if = "Option::is_none")]
    png_bytes: Option<String>,
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "screenshot",
            (Terminal, Destroys),
            "Get or save a PNG or SVG of a session's screen.",
            screenshot,
        ),
        Tool::new(
            "trace",
            (Terminal, Reads),
            "Get the frames of a session that was started with trace.",
            trace,
        ),
        Tool::new(
            "compat-screenshot",
            (Terminal, Runs),
            "Show a command in a real desktop terminal, and save a picture of that window.",
            compat_screenshot,
        ),
    ]
}

/// As Termless draws: the cells and nothing around them.
fn look(cx: &Cx, font: Option<&PathBuf>) -> Result<Look> {
    let mut look = Look { padding: 0.0, ..Look::new(None, &cx.tools.caller.config)? };
    look.fonts.file = font.map(|path| cx.tools.caller.path(path)).or(look.fonts.file);
    Ok(look)
}

fn screenshot(cx: &Cx, args: ScreenshotArgs) -> Result<Reply> {
    let session = find(cx, &args.session_id)?;
    let format = ImageFormat::choose(args.format, args.output_path.as_deref()).unwrap_or(ImageFormat::Png);
    let (mut look, set) =
        (look(cx, args.font_path.as_ref())?, |value: Option<f32>| value.filter(|value| *value != 0.0));
    look.theme = look.theme.with(&args.theme)?;
    look.fonts.family = args.font_family;
    (look.font_size, look.cell_width, look.cell_height) =
        (set(args.font_size).unwrap_or(16.0), set(args.cell_width), set(args.cell_height));
    look.scale = if format == ImageFormat::Png { set(args.dpr).unwrap_or(2.0) } else { 1.0 };
    let sides = (args.cols.filter(|cols| *cols != 0), args.rows.filter(|rows| *rows != 0));
    let picture = cx.tools.shoot(
        &Subject::Session(session.into()),
        Shot { look, format, at_ms: None, sides, path: args.output_path },
    )?;
    let mime = if format == ImageFormat::Png { "image/png" } else { "image/svg+xml" };
    match (&picture.path, format) {
        (Some(path), _) => {
            Reply::json(json!({ "saved": path, "format": format, "mimeType": mime, "notes": picture.notes }))
        }
        (None, ImageFormat::Png) if picture.notes.is_empty() => Ok(Reply::png(&picture.bytes)),
        (None, ImageFormat::Png) => Ok(Reply::text(&picture).with_png(&picture.bytes)),
        (None, ImageFormat::Svg) => Ok(Reply::text(String::from_utf8(picture.bytes)?)),
    }
}

type Job = Box<dyn FnOnce(&mut Tracer) + Send>;

/// A tracer on a thread of its own, since an emulator cannot move between threads.
#[derive(Clone)]
pub struct Tracing {
    pub dir: PathBuf,
    jobs: mpsc::Sender<Job>,
}

impl Tracing {
    pub fn prepare(cx: &Cx, mut options: TraceOptions, size: Size) -> Result<(TraceOptions, Look)> {
        options.dir = cx.tools.caller.path(&options.dir);
        let look = look(cx, options.font_path.as_ref())?;
        options.prepare(&look, size)?;
        Ok((options, look))
    }

    /// Keeps the trace up to date until the session ends.
    pub fn start(cx: &Cx, session: &Session, (options, look): (TraceOptions, Look)) -> Result<Self> {
        let (source, backend) = (session.source()?, session.meta().backend);
        let view = backend
            .runs_in_node()
            .then(|| cx.tools.sessions.backends().view(backend, &source, 0))
            .transpose()?;
        let ((jobs, queue), (started, outcome)) = (mpsc::channel::<Job>(), mpsc::channel());
        let tracing = Self { dir: options.dir.clone(), jobs };
        std::thread::spawn(move || match Tracer::start(options, look, source, view) {
            Ok(mut tracer) => started.send(Ok(())).map(|()| queue.iter().for_each(|job| job(&mut tracer))),
            Err(error) => started.send(Err(error)),
        });
        outcome.recv()??;
        let (follower, session) = (tracing.clone(), session.clone());
        std::thread::spawn(move || {
            session.follow(&Cancel::default(), || {
                Ok(Some(follower.ask(Tracer::catch_up)?.unwrap_or(u64::MAX)))
            })?;
            follower.ask(Tracer::flush)
        });
        Ok(tracing)
    }

    pub fn ask<T: Send + 'static>(&self, job: fn(&mut Tracer) -> Result<T>) -> Result<T> {
        let (answer, answered) = mpsc::channel();
        let _ = self.jobs.send(Box::new(move |tracer| drop(answer.send(job(tracer)))));
        answered.recv().context("the trace has stopped")?
    }
}

fn trace(cx: &Cx, args: TraceArgs) -> Result<Reply> {
    find(cx, &args.session_id)?;
    let tracing = entry(cx, &args.session_id).and_then(|entry| entry.tracing);
    let tracing = tracing
        .context("this session has no trace; start one with trace: {dir}, or use term_read view=frames")?;
    let wanted = |frame: &TraceFrame| match args.since_ts.filter(|ts| *ts > 0.0) {
        Some(ts) => frame.ts as f64 >= ts,
        None => frame.seq as f64 > args.since.unwrap_or(0.0),
    };
    let (frames, notes) = tracing.ask(Tracer::frames)?;
    let (dir, mut frames) = (&tracing.dir, frames.filter(wanted));
    let limit = args
        .limit
        .filter(|limit| *limit > 0)
        .unwrap_or(if args.include_png_bytes { PAGE.1 } else { PAGE.0 })
        .min(10 * PAGE.0);
    let with_picture = |frame: TraceFrame| {
        let bytes = frame
            .png
            .as_ref()
            .filter(|_| args.include_png_bytes)
            .and_then(|name| std::fs::read(dir.join(name)).ok());
        WithPicture {
            frame,
            png_bytes: bytes.map(|bytes| base64::engine::general_purpose::STANDARD.encode(bytes)),
        }
    };
    let page: Vec<WithPicture> = frames.by_ref().take(limit).map(with_picture).collect();
    let next = frames.next().map(|next| next.seq - 1);
    Reply::json(json!({ "frames": page, "count": page.len(), "nextSince": next, "notes": notes }))
}

fn compat_screenshot(cx: &Cx, args: CompatArgs) -> Result<Reply> {
    let (app, size) = (App::choose(args.terminal)?, Size::DEFAULT.with(args.cols, args.rows)?);
    let start = Start {
        cwd: args.cwd,
        size,
        keep: args.keep,
        ..Start::new(Name::Like("compat".into()), Program::Line(args.cmd))
    };
    let session = cx.tools.sessions.start(start)?;
    let path = cx.tools.caller.path(
        args.output_path
            .unwrap_or_else(|| std::env::temp_dir().join(format!("termkeep-{}.png", digest::random(8)))),
    );
    let capture = || {
        let timeout_ms = millis(args.wait_timeout_ms, 10_000);
        match args.wait_for.filter(|text| !text.is_empty()) {
            Some(text) => wait_for(cx, &session, Wait { text: Some(text), ..Wait::default() }, timeout_ms)?,
            None => super::first_content(cx, &session, timeout_ms)?,
        };
        let image = match args.keep {
            true => session.capture_and_keep_window(app)?,
            false => session.capture_window(app, None)?,
        };
        files::replace(&path, files::SHARED, &image.png()?)
    };
    let captured = capture();
    if captured.is_err() || !args.keep {
        session.stop()?;
    }
    captured?;
    let terminal =
        json!({ "name": app, "version": app.version(), "font": null, "theme": null, "resized": true });
    Reply::json(
        json!({ "path": path, "mimeType": "image/png", "terminal": terminal, "session": session.name() }),
    )
}
