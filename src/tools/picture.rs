//! Seeing a session: screenshots, and frames as text.

use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::read::page;
use super::report::BODY_BYTES;
use super::status_line::StatusLine;
use super::{ReadArgs, Report, Toolbox, given};
use crate::backend::App;
use crate::recording::{Backend, Frame, Pace, Source, view};
use crate::render::{self, Image, Look};
use crate::session::Session;
use crate::terminal::{Color, Row, Screen, Size, Style};
use crate::{digest, files};

/// A longer side has broken clients' conversations for good.
const INLINE_SIDE: u32 = 2000;
/// Short enough to show a flicker that lasts one refresh of a display.
const FLICKER: Pace = Pace { quiet_ms: 4, longest_ms: 50 };

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ImageFormat {
    Png,
    Svg,
}

impl ImageFormat {
    /// The format that is asked for, else the one that the path's extension names.
    pub fn choose(asked: Option<Self>, path: Option<&Path>) -> Result<Self> {
        let extension =
            path.and_then(Path::extension).map(|extension| extension.to_string_lossy().to_lowercase());
        match (asked, extension.as_deref()) {
            (Some(format), _) => Ok(format),
            (None, None | Some("png")) => Ok(Self::Png),
            (None, Some("svg")) => Ok(Self::Svg),
            (None, Some(other)) => bail!("unknown extension {other:?}; a screenshot is png or svg"),
        }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScreenshotArgs {
    /// Or the path of a .cast file
    pub session: Option<String>,
    /// Save it here instead of returning it
    pub path: Option<PathBuf>,
    pub format: Option<ImageFormat>,
    /// dark, light, dracula, nord, ...
    pub theme: Option<String>,
    /// A past moment, from the session's start
    pub at_ms: Option<u64>,
}

/// What a recording tool is pointed at.
pub enum Subject {
    Session(Box<Session>),
    File(Box<Source>),
}

impl Subject {
    pub fn source(&self) -> Result<Source> {
        match self {
            Self::Session(session) => session.source(),
            Self::File(source) => Ok(*source.clone()),
        }
    }
}

pub struct Shot {
    pub look: Look,
    pub format: ImageFormat,
    pub at_ms: Option<u64>,
    /// Columns and rows to crop or pad to.
    pub sides: (Option<i64>, Option<i64>),
    /// Where it is saved. Without one it is kept small enough to be returned.
    pub path: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Picture {
    pub session: String,
    pub state: Option<&'static str>,
    pub format: ImageFormat,
    pub width: u32,
    pub height: u32,
    pub path: Option<PathBuf>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl Toolbox {
    /// A session by its name or id, or else a cast file.
    pub fn subject(&self, reference: Option<&str>) -> Result<Subject> {
        let like_a_path = |text: &&str| self.caller.path(text).is_file() || text.ends_with(".cast");
        match (self.session(reference), reference.filter(like_a_path)) {
            (Err(_), Some(path)) => {
                Ok(Subject::File(Source::file(&self.caller.path(path), self.caller.redactor.clone())?.into()))
            }
            (session, _) => Ok(Subject::Session(session?.into())),
        }
    }

    pub fn screenshot(&self, args: ScreenshotArgs) -> Result<Picture> {
        let (subject, look) =
            (self.subject(args.session.as_deref())?, Look::new(args.theme.as_deref(), &self.caller.config)?);
        let format = ImageFormat::choose(args.format, args.path.as_deref())?;
        let mut picture = self.shoot(
            &subject,
            Shot { look, format, at_ms: given(args.at_ms), sides: (None, None), path: args.path },
        )?;
        if picture.path.is_none() && format == ImageFormat::Svg && picture.bytes.len() > BODY_BYTES {
            let dir = if let Subject::Session(session) = &subject {
                session.recording.dir.clone()
            } else {
                std::env::temp_dir()
            };
            files::replace(
                picture.path.insert(dir.join(format!("screen-{}.svg", digest::random(6)))),
                files::PRIVATE,
                &picture.bytes,
            )?;
            picture.notes.push("the SVG is too large for a result, so it was saved".into());
        }
        Ok(picture)
    }

    pub fn shoot(&self, subject: &Subject, mut shot: Shot) -> Result<Picture> {
        let inline = shot.path.is_none() && shot.format == ImageFormat::Png;
        shot.look.longest_side = inline.then_some(INLINE_SIDE);
        let (name, status, mut screen) = match subject {
            Subject::File(source) => {
                (source.title.clone(), None, source.screen_at(shot.at_ms.unwrap_or(u64::MAX))?)
            }
            Subject::Session(session) => {
                let outcome = session.view(false)?;
                let backend =
                    Some(session.meta().backend).filter(|backend| backend.runs_in_node()).unwrap_or_default();
                let past = shot
                    .at_ms
                    .map(|at_ms| self.sessions.backends().screen_at(backend, &session.source()?, at_ms))
                    .transpose()?;
                // A session that was started unmasked does not cover its own screen.
                let screen = past.unwrap_or_else(|| {
                    view::masked_after("", outcome.screen, &self.caller.redactor, Default::default())
                });
                (session.name().into(), Some(outcome.status), screen)
            }
        };
        if shot.sides != (None, None) {
            screen.size = Size::with(screen.size, shot.sides.0, shot.sides.1)?;
        }
        let (bytes, (width, height)) = match subject {
            Subject::Session(session) if session.meta().backend == Backend::Peekaboo => {
                anyhow::ensure!(
                    shot.format == ImageFormat::Png,
                    "a desktop window can only be captured as a PNG"
                );
                let image = session
                    .capture_window(App::choose(None)?, shot.at_ms)?
                    .within(shot.look.longest_side.unwrap_or(u32::MAX));
                (image.png()?, (image.width, image.height))
            }
            _ => {
                (draw(&screen, &shot.look, shot.format)?, shot.look.metrics(screen.size)?.sides(screen.size))
            }
        };
        let path = shot.path.map(|path| self.caller.path(path));
        path.iter().try_for_each(|path| files::replace(path, files::SHARED, &bytes))?;
        let state = status.as_ref().map(|status| if status.exit.is_some() { "exited" } else { "running" });
        let mut notes = status.map(|status| status.notes).unwrap_or_default();
        if let Some(at_ms) = shot.at_ms
            && let Some(gap) = subject.source()?.gap_ms().filter(|gap| gap.start < at_ms && at_ms < gap.end)
        {
            notes.push(format!(
                "the size cap dropped the output from {} to {} ms; this is the last screen before that",
                gap.start, gap.end
            ));
        }
        Ok(Picture { session: name, state, format: shot.format, width, height, path, notes, bytes })
    }
}

pub fn draw(screen: &Screen, look: &Look, format: ImageFormat) -> Result<Vec<u8>> {
    match format {
        ImageFormat::Png => Image::of(screen, look)?.png(),
        ImageFormat::Svg => render::svg(screen, look).map(String::into_bytes),
    }
}

pub(super) fn count_frames(source: &Source) -> Result<u64> {
    source.frames(FLICKER)?.try_fold(0, |count, frame| frame.map(|_| count + 1))
}

pub(super) fn read_frames(
    report: Report,
    source: &Source,
    args: &ReadArgs,
    pattern: Option<&regex::Regex>,
) -> Result<Report> {
    let total = count_frames(source)?;
    let (range, mut before) = (args.range(total, "frames")?, None::<Screen>);
    let frames = (1..range.end).zip(source.frames(FLICKER)?.map_while(Result::ok));
    let changes = frames.filter_map(|(number, frame)| {
        let change = range.contains(&number).then(|| describe(number, &frame, before.as_ref()));
        before = Some(frame.screen);
        Some((number, change.filter(|change| pattern.is_none_or(|pattern| pattern.is_match(change)))?))
    });
    Ok(page(report, changes, "frames").note(format!(
        "{}; term_screenshot at_ms= shows one",
        crate::excerpt::count(total as usize, "frame")
    )))
}

/// The rows that differ from the frame before, allowing for a scroll.
fn describe(number: u64, Frame { at_ms, screen, .. }: &Frame, before: Option<&Screen>) -> String {
    let blank = Screen::blank(screen.size);
    let before = before.unwrap_or(&blank);
    let kept = |shift: &usize| {
        screen
            .rows
            .iter()
            .zip(before.rows.iter().skip(*shift))
            .filter(|(new, old)| new == old && **new != blank.rows[0])
            .count()
    };
    let shift = (0..before.rows.len().min(60)).rev().max_by_key(kept).unwrap_or(0);
    let line = StatusLine::default().with("frame", number).with("at_ms", at_ms);
    let line = line
        .maybe("size", (screen.size != before.size).then_some(screen.size))
        .maybe("scrolled", given(Some(shift)));
    let cursor = if screen.cursor.visible {
        format!("{},{}", screen.cursor.row + 1, screen.cursor.col + 1)
    } else {
        "hidden".into()
    };
    let mut text = line.maybe("cursor", (screen.cursor != before.cursor).then_some(cursor)).to_string();
    let old_rows = before.rows.iter().skip(shift).chain(blank.rows.iter().cycle());
    for (row, (new, old)) in (1..).zip(screen.rows.iter().zip(old_rows)).filter(|(_, (new, old))| new != old)
    {
        let _ = match new.text() {
            line if line == old.text() => match restyled(new, old) {
                Some(change) if line.is_empty() => write!(text, "\n  row {row} {change}, no text"),
                Some(change) => write!(text, "\n  row {row} {change}: {line}"),
                None => Ok(()),
            },
            line if line.is_empty() => write!(text, "\n  row {row} cleared"),
            line => write!(text, "\n  row {row}: {line}"),
        };
    }
    text
}

/// The columns whose style has changed, and what the first of them has become.
fn restyled(new: &Row, old: &Row) -> Option<String> {
    let styles = |row: &Row| -> Vec<Style> {
        row.cells().flat_map(|cell| std::iter::repeat_n(cell.style, cell.width.into())).collect()
    };
    let (new, old) = (styles(new), styles(old));
    let at = |styles: &[Style], col: usize| styles.get(col).copied().unwrap_or_default();
    let changed: Vec<usize> =
        (0..new.len().max(old.len())).filter(|col| at(&new, *col) != at(&old, *col)).collect();
    let (first, last) = (*changed.first()?, *changed.last()?);
    let style = at(&new, first);
    let color = |side: &str, color: Color| match color {
        Color::Indexed(index) => format!("{side}={index}"),
        Color::Rgb(rgb) => format!("{side}={rgb}"),
    };
    let mut words: Vec<String> = style.attrs.iter_names().map(|(name, _)| name.to_lowercase()).collect();
    words.extend(style.underline.map(|_| "underlined".into()));
    words.extend(style.fg.map(|fg| color("fg", fg)).into_iter().chain(style.bg.map(|bg| color("bg", bg))));
    let words = if words.is_empty() { "plain".into() } else { words.join(" ") };
    let more = if changed.iter().all(|col| at(&new, *col) == style) { "" } else { " and other styles" };
    Some(format!("cols {}-{} now {words}{more}", first + 1, last + 1))
}

impl fmt::Display for Picture {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line = StatusLine::default()
            .with("session", &self.session)
            .maybe("state", self.state)
            .with("format", self.format);
        write!(
            f,
            "{}",
            line.with("width", self.width)
                .with("height", self.height)
                .maybe("path", self.path.as_ref().map(|path| path.display()))
        )?;
        if self.path.is_none() && self.format == ImageFormat::Svg {
            write!(f, "\n{}", String::from_utf8_lossy(&self.bytes).trim_end())?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n[{note}]"))
    }
}
