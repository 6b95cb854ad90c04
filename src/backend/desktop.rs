//! A real terminal window on the desktop, and a picture of that window alone.
//!
//! X11 is tested with xterm. The macOS path is written from Apple's documentation and is untested.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use x11rb::protocol::xproto::{ConfigureWindowAux, ConnectionExt, ImageFormat, StackMode};

use crate::render::Image;
use crate::terminal::Size;
use crate::{executable, home};

const MACOS: bool = cfg!(target_os = "macos");
/// No event says that another program has finished drawing, so its window is watched until it rests.
const CAPTURE_INTERVAL: Duration = Duration::from_millis(100);
const WINDOW_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum App {
    Ghostty,
    Kitty,
    Iterm,
    Terminal,
    Xterm,
}

impl App {
    fn is_installed(self) -> bool {
        match self {
            Self::Iterm => MACOS && Path::new("/Applications/iTerm.app").exists(),
            Self::Terminal => MACOS,
            _ => !MACOS && executable::is_installed(&self.to_string()),
        }
    }

    /// The app that is asked for, or the first that is installed.
    pub fn choose(wanted: Option<Self>) -> Result<Self> {
        if !MACOS {
            ensure!(
                home::variable("DISPLAY").is_some(),
                "there is no display for a desktop terminal: DISPLAY is not set. Use a desktop, or xvfb-run"
            );
            x11rb::connect(None).context("there is no display at DISPLAY")?;
        }

        let all = [Self::Ghostty, Self::Kitty, Self::Iterm, Self::Terminal, Self::Xterm];
        let found = all
            .into_iter()
            .filter(|app| wanted.is_none_or(|wanted| wanted == *app))
            .find(|app| app.is_installed());
        found.with_context(|| match wanted {
            Some(app) => format!("{app} is not installed, or cannot be captured on this system"),
            None => "no desktop terminal is installed; install xterm, kitty or ghostty".into(),
        })
    }

    pub fn version(self) -> Option<String> {
        let output = Command::new(self.to_string())
            .arg(if self == Self::Xterm { "-version" } else { "--version" })
            .output()
            .ok()?;
        String::from_utf8(output.stdout).ok()?.lines().next().map(Into::into)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Window {
    app: App,
    id: u32,
}

impl Window {
    /// Opens a window that runs a shell line, and closes when that ends.
    pub fn open(app: App, size: Size, line: &str) -> Result<Self> {
        if MACOS {
            let id = osascript(&opening_script(app, size), line)?
                .parse()
                .context("the terminal gave no window")?;
            return Ok(Self { app, id });
        }

        let mut command = x11_command(app, size);
        let note = tempfile::NamedTempFile::new()?;
        command.args(["/bin/sh", "-c", &format!("echo \"$WINDOWID\" > \"$0\"; {line}")]).arg(note.path());
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .with_context(|| format!("cannot run {app}"))?;

        let began = Instant::now();
        loop {
            if let Ok(id) = std::fs::read_to_string(&note)?.trim().parse() {
                std::thread::spawn(move || child.wait());
                return Ok(Self { app, id });
            }
            if child.try_wait()?.is_some() || began.elapsed() > WINDOW_TIMEOUT {
                let _ = child.kill().and_then(|()| child.wait());
                bail!("{app} opened no X11 window");
            }
            std::thread::sleep(CAPTURE_INTERVAL / 5);
        }
    }

    pub fn is_open(&self) -> bool {
        let exists = || anyhow::Ok(x11rb::connect(None)?.0.get_geometry(self.id)?.reply()?);
        MACOS || exists().is_ok()
    }

    /// Its contents once they have stopped changing. There is no fallback to the whole desktop.
    pub fn capture(&self) -> Result<Image> {
        let began = Instant::now();
        let mut last = None;
        loop {
            std::thread::sleep(CAPTURE_INTERVAL);
            let image = if MACOS { self.capture_macos() } else { self.capture_x11() };
            match image {
                Ok(image) if last.as_ref() == Some(&image) || began.elapsed() > WINDOW_TIMEOUT / 4 => {
                    return Ok(image);
                }
                Err(error) if began.elapsed() > WINDOW_TIMEOUT / 4 => return Err(error),
                image => last = image.ok(),
            }
        }
    }

    fn capture_x11(&self) -> Result<Image> {
        let (display, _) = x11rb::connect(None)?;
        // What covers a window would be in its picture.
        display
            .configure_window(self.id, &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE))?
            .check()
            .context("the window is closed")?;

        let area = display.get_geometry(self.id)?.reply()?;
        let image = display
            .get_image(ImageFormat::Z_PIXMAP, self.id, 0, 0, area.width, area.height, u32::MAX)?
            .reply();
        let data = image
            .context(
                "cannot capture the window; it must be whole on the screen, so try fewer columns or rows",
            )?
            .data;
        ensure!(
            data.len() == usize::from(area.width) * usize::from(area.height) * 4,
            "the display must have 24-bit colour"
        );
        let pixels = data.as_chunks().0.iter().map(|[b, g, r, _]| [*r, *g, *b]).collect();
        Ok(Image { width: area.width.into(), height: area.height.into(), pixels })
    }

    fn capture_macos(&self) -> Result<Image> {
        let file = tempfile::Builder::new().suffix(".png").tempfile()?;
        let status = Command::new("screencapture")
            .args(["-x", "-o", &format!("-l{}", self.id)])
            .arg(file.path())
            .status()?;
        ensure!(status.success(), "screencapture failed; allow Screen Recording in System Settings");
        Image::from_png(&std::fs::read(file)?)
    }

    pub fn close(self) {
        if MACOS {
            let app = if self.app == App::Iterm { "iTerm" } else { "Terminal" };
            let _ = osascript(&format!("tell app \"{app}\" to close window id {}", self.id), "");
        } else if let Ok((display, _)) = x11rb::connect(None) {
            let _ = display.kill_client(self.id).map(|request| request.check());
        }
    }
}

fn osascript(script: &str, argument: &str) -> Result<String> {
    let output = Command::new("osascript")
        .args(["-e", &format!("on run argv\n{script}\nend run"), argument])
        .output()?;
    ensure!(
        output.status.success(),
        "there is no display, or termkeep may not control the terminal: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// AppleScript that opens a window on its argument, and gives its id.
fn opening_script(app: App, Size { cols, rows }: Size) -> String {
    match app {
        App::Iterm => format!(
            "tell app \"iTerm\"\nset w to create window with default profile command (\"/bin/sh -c \" & quoted form of item 1 of argv)\n\
             tell current session of w to set {{columns, rows}} to {{{cols}, {rows}}}\nid of w\nend tell"
        ),
        _ => format!(
            "tell app \"Terminal\"\nset t to do script (\"clear; \" & item 1 of argv & \"; exit\")\nset number of columns of t to {cols}\n\
             set number of rows of t to {rows}\nid of first window whose tabs contains t\nend tell"
        ),
    }
}

/// It wants the program to run as its last arguments.
fn x11_command(app: App, Size { cols, rows }: Size) -> Command {
    let mut command = Command::new(app.to_string());
    match app {
        App::Kitty => command
            .args(["-o", "remember_window_size=no", "-o", "linux_display_server=x11"])
            .args([format!("-oinitial_window_width={cols}c"), format!("-oinitial_window_height={rows}c")]),
        App::Ghostty => command.env("GDK_BACKEND", "x11").args([
            format!("--window-width={cols}"),
            format!("--window-height={rows}"),
            "-e".into(),
        ]),
        _ => {
            command.env("LC_CTYPE", "C.UTF-8").args(["-u8", "-geometry", &format!("{cols}x{rows}+0+0"), "-e"])
        }
    };
    command
}
