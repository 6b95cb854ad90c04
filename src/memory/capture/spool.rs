//! Traces that wait in files of their own, because they came when nothing could wait for the database.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use crate::memory::{Capture, Memory, Places, add_traces};
use crate::{digest, files};

/// Few enough for a hook to store between two calls of its agent.
const BATCH: usize = 16;
const SET_ASIDE: &str = ".unreadable";

impl Memory {
    /// Keeps a trace in a file of its own, which needs no lock and no database. Gives it back masked and cut, even if
    /// the disk has no room for it.
    pub fn spool(&self, mut capture: Capture) -> Capture {
        capture.tidy(&self.caller);
        let _ = self.write_to_spool(&capture);
        capture
    }

    fn write_to_spool(&self, capture: &Capture) -> Result<()> {
        let dir = self.caller.home.spool();
        files::create_private_dir(&dir)?;
        let name = format!("{:020}-{}.json", jiff::Timestamp::now().as_nanosecond(), digest::random(6));
        files::replace(&dir.join(name), files::PRIVATE, &serde_json::to_vec(capture)?)
    }

    pub fn spooled(&self) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> =
            files::entries(self.caller.home.spool()).filter(|path| !files::is_hidden(path)).collect();
        paths.sort();
        paths
    }

    /// The spool files that could not be understood, such as those of a newer version.
    pub fn set_aside(&self) -> Vec<PathBuf> {
        files::entries(self.caller.home.spool().join(SET_ASIDE)).collect()
    }

    /// Stores what is spooled, oldest first, for as long as there is time. A file is removed only
    /// after its trace is stored, and storing it twice adds nothing.
    pub fn drain_spool(&self, until: Instant) -> Result<()> {
        let mut places = Places::default();
        for batch in self.spooled().chunks(BATCH) {
            let (paths, captures): (Vec<_>, Vec<_>) =
                batch.iter().filter_map(|path| Some((path, read(path)?))).unzip();
            let arrivals = captures.into_iter().map(|capture| self.prepare(&mut places, capture));
            let arrivals = arrivals.collect::<Result<_>>()?;
            self.store.write_by(until, |db| add_traces(db, arrivals))?;
            for path in paths {
                let _ = fs::remove_file(path);
            }
            if Instant::now() > until {
                break;
            }
        }
        Ok(())
    }
}

/// A file that cannot be opened now stays for the next time. One that cannot be understood is set aside.
fn read(path: &Path) -> Option<Capture> {
    let capture = serde_json::from_slice(&fs::read(path).ok()?).ok();
    if capture.is_none() {
        let aside = path.with_file_name(SET_ASIDE);
        files::create_private_dir(&aside).ok()?;
        fs::rename(path, aside.join(path.file_name()?)).ok()?;
    }
    capture
}
