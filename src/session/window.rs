//! A session in a real desktop terminal: the `peekaboo` backend.

use std::io::Write;

use anyhow::{Context, Result};

use super::{Call, Cancel, Session, Wait, shell};
use crate::backend::{App, Window};
use crate::recording::cast::Data;
use crate::render::Image;
use crate::{ansi, files, home};

/// The hidden subcommand that such a window runs.
const MIRROR_COMMAND: &str = "mirror";
const WINDOW_FILE: &str = "window.json";

impl Session {
    /// Opens a window that follows the session until it ends, or that `holds` the moment `at_ms`.
    pub fn open_window(&self, app: App, holds: Option<u64>) -> Result<Window> {
        let size = self.source()?.screen_at(holds.unwrap_or(u64::MAX))?.size;
        let (binary, data) = (home::own_binary()?, self.caller.home.path());
        let mut words =
            ["env", &format!("TERMKEEP_HOME={}", data.display()), &binary.to_string_lossy(), MIRROR_COMMAND]
                .map(String::from)
                .to_vec();
        words.extend([self.meta().id.to_string()].into_iter().chain(holds.map(|at_ms| at_ms.to_string())));
        words.extend((!self.caller.config.redact.enabled).then(|| "--no-redact".into()));
        Window::open(app, size, &format!("exec {}", shell::join(&words)))
    }

    pub(super) fn open_own_window(&self) -> Result<()> {
        let window = self.open_window(App::choose(None)?, None)?;
        files::replace(&self.recording.dir.join(WINDOW_FILE), files::PRIVATE, &serde_json::to_vec(&window)?)
    }

    /// A picture from the session's own window, or from one that is opened for it.
    pub fn capture_window(&self, app: App, at_ms: Option<u64>) -> Result<Image> {
        let own = || {
            serde_json::from_slice::<Window>(&std::fs::read(self.recording.dir.join(WINDOW_FILE)).ok()?).ok()
        };
        let current = at_ms.is_none()
            && self.status().is_ok_and(|status| status.exit.is_none() && status.size == self.meta().size);
        if let Some(Ok(image)) = own().filter(|_| current).map(|window| window.capture()) {
            return Ok(image);
        }
        let window = self.open_window(app, Some(at_ms.unwrap_or(u64::MAX)))?;
        let image = window.capture();
        window.close();
        image
    }

    /// Calls `step` whenever the recording has grown, until the program ends or `step` gives `None`.
    /// It returns the milliseconds after which it wants another call anyway.
    pub fn follow(&self, cancel: &Cancel, mut step: impl FnMut() -> Result<Option<u64>>) -> Result<()> {
        let mut status = self.ask_host(Call::default(), cancel)?.status;
        while let Some(timeout_ms) = step()?.filter(|_| status.exit.is_none()) {
            let wait = Wait { changed_after: Some(status.generation), timeout_ms, ..Wait::default() };
            status = self.ask_host(Call { wait, ..Call::default() }, cancel)?.status;
        }
        Ok(())
    }

    /// Writes the recorded bytes to a terminal, up to `until_ms` or else as they come.
    pub fn write_output(&self, until_ms: Option<u64>, out: &mut impl Write) -> Result<()> {
        let (source, limit) = (self.source()?, until_ms.unwrap_or(u64::MAX));
        let mut events = source.events(limit)?;
        let mut replay = source.replay(&events.header);
        self.follow(&Cancel::default(), || {
            while let Some(event) = events.next().transpose()?.filter(|event| event.at_ms <= limit) {
                replay.apply(&event.data, |_| {});
                if let Data::Output(text) = &event.data {
                    out.write_all(ansi::without_queries(text).as_bytes())?;
                }
            }
            out.write_all(replay.cover_up().as_bytes())
                .and_then(|()| out.flush())
                .context("the window has closed")?;
            Ok(until_ms.is_none().then_some(u64::MAX))
        })
    }
}
