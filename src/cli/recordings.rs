//! Commands for recordings. Each takes a session or an asciicast file.

use std::io::{self, BufRead};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::json;

use super::output::{self, Output};
use super::{Which, replay};
use crate::export::{Comparison, Export, Format, Scan, Tempo};
use crate::files;
use crate::recording::Backend;
use crate::recording::cast::Version;
use crate::render::{Bar, Look, Window};
use crate::terminal::Rgb;
use crate::tools::{self, ImageFormat, Shot, Toolbox};

#[derive(Subcommand)]
pub enum Verb {
    /// Save a PNG or SVG of a session, now or at any past moment
    #[command(after_help = "Example:\n  termkeep screenshot editor -o editor.png --at-ms 1500 --theme light")]
    Screenshot {
        #[command(flatten)]
        which: Which,
        /// The file to write. Default: screenshot.png
        #[arg(short = 'o', long, visible_alias = "output")]
        path: Option<PathBuf>,
        /// Default: by the extension
        #[arg(long)]
        format: Option<ImageFormat>,
        /// A past moment, from the start
        #[arg(long, value_name = "MS")]
        at_ms: Option<u64>,
        #[command(flatten)]
        look: LookArgs,
    },
    /// Play a recording in this terminal. Space pauses, . steps, and q quits
    #[command(after_help = "Example:\n  termkeep replay build --speed 2 --idle-limit 1")]
    Replay {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        tempo: Tempo,
    },
    /// Write a recording as text, a page, a video or a tape
    #[command(after_help = "Example:\n  termkeep export build -o build.gif")]
    Export {
        #[command(flatten)]
        which: Which,
        /// The file to write; its extension gives the format
        #[arg(short, long)]
        output: PathBuf,
        /// The format, whatever the extension. With it, `-o -` writes to standard output
        #[arg(long)]
        format: Option<Format>,
        /// The asciicast version
        #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(2..=3), value_name = "2|3")]
        cast_version: u8,
        #[command(flatten)]
        tempo: Tempo,
        #[command(flatten)]
        look: LookArgs,
    },
    /// Show where two emulators disagree about a recording
    #[command(after_help = "Example:\n  termkeep compare editor --backend builtin,ghostty -o diff.png")]
    Compare {
        #[command(flatten)]
        which: Which,
        /// The two emulators
        #[arg(short, long, value_delimiter = ',', default_value = "builtin,xtermjs", value_name = "A,B")]
        backend: Vec<Backend>,
        /// Also save both side by side, as PNG or SVG
        #[arg(short, long)]
        output: Option<PathBuf>,
        /// A past moment, from the start
        #[arg(long, value_name = "MS")]
        at_ms: Option<u64>,
        #[command(flatten)]
        look: LookArgs,
    },
    /// Report the kinds of secret in a recording
    #[command(after_help = "Example:\n  termkeep scan demo.cast --strict")]
    Scan {
        #[command(flatten)]
        which: Which,
        /// Exit with 1 if a secret can be read in it
        #[arg(long)]
        strict: bool,
    },
    /// List or install the other emulators that can view a session
    #[command(after_help = "Example:\n  termkeep backends install")]
    Backends {
        /// `install` fetches xtermjs and ghostty with npm
        #[arg(value_parser = ["list", "install"])]
        action: Option<String>,
    },
    /// What a peekaboo window runs
    #[command(hide = true)]
    Mirror { session: String, progress: PathBuf, until_ms: Option<u64> },
}

#[derive(Args)]
pub struct LookArgs {
    /// dark, light, dracula, nord, gruvbox, catppuccin-mocha and more, or one from the config
    #[arg(long)]
    theme: Option<String>,
    /// A TrueType or OpenType file to use first
    #[arg(long, value_name = "FILE")]
    font: Option<PathBuf>,
    /// In pixels
    #[arg(long, default_value_t = 16.0, value_name = "PX")]
    font_size: f32,
    /// 2 for a high-density display
    #[arg(long, default_value_t = 1.0)]
    scale: f32,
    /// Use installed fonts for colour emoji and CJK
    #[arg(long)]
    system_fonts: bool,
    /// The space around the cells
    #[arg(long, default_value_t = 10, value_name = "PX")]
    padding: u16,
    /// The space around the window
    #[arg(long, default_value_t = 0, value_name = "PX")]
    margin: u16,
    /// The colour of that space
    #[arg(long, value_name = "COLOUR")]
    margin_fill: Option<Rgb>,
    /// A bar with buttons at the top
    #[arg(long, value_enum, default_value_t, ignore_case = true, value_name = "STYLE")]
    window_bar: Bar,
    /// Its height. Default: 30
    #[arg(long, value_name = "PX")]
    window_bar_size: Option<u16>,
    /// Its text
    #[arg(long, value_name = "TEXT")]
    window_title: Option<String>,
    /// Round the window's corners
    #[arg(long, default_value_t = 0, value_name = "PX")]
    border_radius: u16,
}

impl LookArgs {
    fn look(self, tools: &Toolbox) -> Result<Look> {
        let window = Window {
            margin: self.margin.into(),
            margin_fill: self.margin_fill,
            bar: self.window_bar,
            bar_size: self.window_bar_size.map(Into::into),
            title: self.window_title.unwrap_or_default(),
            radius: self.border_radius.into(),
            ..Window::default()
        };

        let mut look = Look {
            window,
            padding: self.padding.into(),
            font_size: self.font_size,
            scale: self.scale,
            ..Look::new(self.theme.as_deref(), &tools.caller.config)?
        };
        look.fonts.file = self.font.or(look.fonts.file);
        look.fonts.system = look.fonts.system || self.system_fonts;
        Ok(look)
    }
}

impl Verb {
    pub fn run(self, tools: &Toolbox, out: Output) -> Result<ExitCode> {
        let subject = |which: Which| tools.subject(Some(&which.reference()));
        match self {
            Self::Screenshot { which, path, format, at_ms, look } => {
                let format = ImageFormat::choose(format, path.as_deref())?;
                let path = Some(path.unwrap_or_else(|| format!("screenshot.{format}").into()));
                out.show(&tools.shoot(
                    &subject(which)?,
                    Shot { look: look.look(tools)?, format, at_ms, cols: None, rows: None, path },
                )?)
            }
            Self::Replay { which, tempo } => replay::play(&subject(which)?.source()?, tempo),
            Self::Export { which, output, format, cast_version, tempo, look } => {
                let format = format.map_or_else(|| Format::of(&output), Ok)?;
                let source = subject(which)?.source()?;
                let bar = output::progress("exporting", source.duration_ms()?);
                let export = Export {
                    cast_version: if cast_version == 2 { Version::V2 } else { Version::V3 },
                    tempo,
                    progress: &|at_ms| bar.set_position(at_ms),
                    ..Export::new(&source, look.look(tools)?)?
                };
                if output.as_os_str() == "-" {
                    return export.write(format, &mut io::stdout().lock()).map(|()| ExitCode::SUCCESS);
                }

                export.save(format, &output)?;
                bar.finish_and_clear();
                if format == Format::Tape && !std::fs::read_to_string(&output)?.contains("\nExpect") {
                    output::remark(
                        "no wait matched, so this tape checks nothing yet; add Expect or Snapshot lines",
                    );
                }
                let saved =
                    json!({ "path": output, "format": format.to_string(), "bytes": files::size_of(&output) });
                out.print(&saved, |_| output.display().to_string())
            }
            Self::Compare { which, backend, output, at_ms, look } => {
                let [a, b] = backend[..] else {
                    anyhow::bail!("name two backends, as in --backend builtin,xtermjs")
                };
                let source = subject(which)?.source()?;
                let screen = |backend| {
                    tools.sessions.backends().screen_at(backend, &source, at_ms.unwrap_or(u64::MAX))
                };
                let comparison = Comparison::new([a, b], [screen(a)?, screen(b)?]);
                if let Some(path) = output {
                    let picture = tools::draw(
                        &comparison.side_by_side(),
                        &look.look(tools)?,
                        ImageFormat::choose(None, Some(&path))?,
                    )?;
                    files::replace(&path, files::SHARED, &picture)?;
                }
                out.show(&comparison)
            }
            Self::Scan { which, strict } => {
                ensure!(tools.caller.config.redact.enabled, "a scan needs redaction, which is turned off");
                let scan = Scan::of(&subject(which)?.source()?)?;
                out.show(&scan).map(|success| {
                    if strict && !scan.exposed.is_empty() { ExitCode::FAILURE } else { success }
                })
            }
            Self::Backends { action } => {
                if action.as_deref() == Some("install") {
                    tools.sessions.backends().install()?;
                }
                out.print(&tools.sessions.backends().list(), |list| {
                    let rows = list.iter().map(|backend| {
                        [
                            backend.name.to_string(),
                            backend.engine.clone(),
                            backend.problem.clone().unwrap_or("ready".into()),
                        ]
                    });
                    output::table(["BACKEND", "ENGINE", "STATE"], rows)
                })
            }
            Self::Mirror { session, progress, until_ms } => {
                let _raw = super::raw_mode::RawMode::enter();
                let mut input = io::stdin().lock();
                tools.sessions.find(&session)?.mirror_in_window(
                    until_ms,
                    &progress,
                    (&mut input, &mut io::stdout()),
                )?;
                // A past moment stays on show until its window is closed or q is pressed.
                let _ = until_ms.map(|_| input.skip_until(b'q'));
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
