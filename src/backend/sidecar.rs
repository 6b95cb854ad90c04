//! The Node process that runs the other emulators, and views of a recording through it.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::recording::cast::{Data, Event};
use crate::recording::{Backend, Masked, Source, view};
use crate::redact::Redactor;
use crate::terminal::{Cursor, Palette, Rgb, Row, Screen, Size, Style};

const SCRIPT: &str = include_str!("sidecar.mjs");
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Request<'a> {
    /// `palette` is the foreground, the background and the 16 colours.
    Open {
        id: u64,
        backend: Backend,
        cols: u16,
        rows: u16,
        palette: Vec<u32>,
    },
    Write {
        id: u64,
        text: &'a str,
    },
    Resize {
        id: u64,
        cols: u16,
        rows: u16,
    },
    Screen {
        id: u64,
    },
    Close {
        id: u64,
    },
}

#[derive(Deserialize)]
struct WireScreen {
    rows: Vec<WireRow>,
    cursor: Cursor,
    alternate: bool,
}

#[derive(Deserialize)]
struct WireRow {
    cells: Vec<(String, u8, Style)>,
    wrapped: bool,
}

pub struct Sidecar {
    child: Child,
    input: BufWriter<UnixStream>,
    answers: mpsc::Receiver<String>,
}

impl Sidecar {
    pub fn start(dir: &Path) -> Result<Self> {
        let script = dir.join("sidecar.mjs");
        if std::fs::read(&script).ok().as_deref() != Some(SCRIPT.as_bytes()) {
            files::replace(&script, files::PRIVATE, SCRIPT.as_bytes())?;
        }

        // Unlike a pipe, a socket can give up on a reader that has hung.
        let (input, theirs) = UnixStream::pair()?;
        input.set_write_timeout(Some(ANSWER_TIMEOUT))?;
        let mut child = Command::new("node")
            .arg(script)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run node")?;

        let output = child.stdout.take().context("node has no pipe")?;
        let (sender, answers) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Ok(Self { child, input: BufWriter::new(input), answers })
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    fn send(&mut self, request: &Request) -> Result<()> {
        serde_json::to_writer(&mut self.input, request)?;
        Ok(self.input.write_all(b"\n")?)
    }

    fn end(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        self.end();
    }
}

/// One emulator in the sidecar, fed from a recording. It only goes forwards.
pub struct View {
    sidecar: Arc<Mutex<Sidecar>>,
    id: u64,
    pub backend: Backend,
    events: Masked,
    /// An event that was read too early.
    ahead: Option<Event>,
    size: Size,
    redactor: Redactor,
}

impl View {
    pub fn open(
        sidecar: Arc<Mutex<Sidecar>>,
        backend: Backend,
        source: &Source,
        from_ms: u64,
    ) -> Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        let events = source.events(from_ms)?;
        let Palette { foreground, background, ansi } = Palette::DEFAULT;
        let palette = [foreground, background]
            .iter()
            .chain(&ansi)
            .map(|Rgb(r, g, b)| u32::from_be_bytes([0, *r, *g, *b]))
            .collect();
        let size = events.header.size;
        sidecar.lock().send(&Request::Open { id, backend, cols: size.cols, rows: size.rows, palette })?;
        Ok(Self { sidecar, id, backend, events, ahead: None, size, redactor: source.redactor.clone() })
    }

    pub fn screen_at(&mut self, at_ms: u64) -> Result<Screen> {
        let id = self.id;
        let mut sidecar = self.sidecar.lock();
        let mut sent = Ok(());
        while sent.is_ok()
            && let Some(event) = self.ahead.take().map(Ok).or_else(|| self.events.next()).transpose()?
        {
            if event.at_ms > at_ms {
                self.ahead = Some(event);
                break;
            }
            match event.data {
                Data::Output(text) => sent = sidecar.send(&Request::Write { id, text: &text }),
                Data::Resize(size) => {
                    self.size = size;
                    sent = sidecar.send(&Request::Resize { id, cols: size.cols, rows: size.rows });
                }
                Data::Marker(_) | Data::Exit(_) => {}
            }
        }

        let answer = sent.and_then(|()| {
            sidecar.send(&Request::Screen { id })?;
            sidecar.input.flush()?;
            Ok(sidecar.answers.recv_timeout(ANSWER_TIMEOUT)?)
        });
        let Ok(answer) = answer else {
            sidecar.end();
            return Err(anyhow!("the sidecar that runs the {} backend died", self.backend));
        };

        let wire: WireScreen = serde_json::from_str(&answer)
            .with_context(|| format!("the {} backend gave a screen that cannot be read", self.backend))?;
        let screen = Screen {
            size: self.size,
            rows: wire.rows.into_iter().map(row).collect(),
            cursor: wire.cursor,
            alternate: wire.alternate,
        };
        Ok(view::masked_after("", screen, &self.redactor, Default::default()))
    }
}

impl Drop for View {
    fn drop(&mut self) {
        let _ = self.sidecar.lock().send(&Request::Close { id: self.id });
    }
}

fn row(WireRow { mut cells, wrapped }: WireRow) -> Row {
    while cells.pop_if(|(text, _, style)| !wrapped && text == " " && !style.shows_on_blank()).is_some() {}
    let mut row = Row::default();
    row.wrapped = wrapped;
    for (text, width, style) in &cells {
        row.push(text, *width, *style);
    }
    row
}
