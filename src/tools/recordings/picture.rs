//! Screenshots.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::backend::App;
use crate::recording::{Backend, Source};
use crate::render::{self, Image, Look, Placement};
use crate::session::Session;
use crate::terminal::Screen;
use crate::tools::report::BODY_BYTES;
use crate::tools::status_line::StatusLine;
use crate::tools::{State, Toolbox, given};
use crate::work::endings;
use crate::{digest, files};

/// A longer side has broken clients' conversations for good.
const INLINE_SIDE: u32 = 2000;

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
    session: Option<String>,
    /// Save it here instead of returning it
    path: Option<PathBuf>,
    format: Option<ImageFormat>,
    /// dark, light, dracula, nord, ...
    theme: Option<String>,
    /// From the session's start
    at_ms: Option<u64>,
}

/// What a recording tool is pointed at.
pub enum Subject {
    Session(Box<Session>),
    File(Box<Source>),
}

impl Subject {
    pub fn source(&self) -> Result<Source> {
        match self {
            Self::Session(session) => endings::source(session),
            Self::File(source) => Ok(*source.clone()),
        }
    }
}

pub struct Shot {
    pub look: Look,
    pub format: ImageFormat,
    pub at_ms: Option<u64>,
    /// To crop or pad to.
    pub cols: Option<i64>,
    pub rows: Option<i64>,
    /// Where it is saved. Without one it is kept small enough to be returned.
    pub path: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Picture {
    session: String,
    state: Option<State>,
    pub format: ImageFormat,
    width: u32,
    height: u32,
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
        let subject = self.subject(args.session.as_deref())?;
        let look = Look::new(args.theme.as_deref(), &self.caller.config)?;
        let format = ImageFormat::choose(args.format, args.path.as_deref())?;
        let mut picture = self.shoot(
            &subject,
            Shot { look, format, at_ms: given(args.at_ms), cols: None, rows: None, path: args.path },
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
                shot.look.adopt(source.header()?.palette);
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
                let screen = past.unwrap_or(outcome.screen);
                (session.name().into(), Some(outcome.status), screen)
            }
        };
        screen.size = screen.size.with(shot.cols, shot.rows)?;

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
                let Placement { width, height, .. } = shot.look.place(screen.size)?;
                (draw(&screen, &shot.look, shot.format)?, (width, height))
            }
        };

        let path = shot.path.map(|path| self.caller.path(path));
        if let Some(path) = &path {
            files::replace(path, files::SHARED, &bytes)?;
        }

        let state = status.as_ref().map(State::of);
        let mut notes = status.map(|status| status.notes).unwrap_or_default();
        if let Some(at_ms) = shot.at_ms
            && let Some(gap) =
                subject.source()?.gaps_ms().into_iter().find(|gap| gap.start < at_ms && at_ms < gap.end)
        {
            notes.push(format!(
                "the size cap dropped the output from {} to {} ms, or it could not be written; this is the last screen before that",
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
