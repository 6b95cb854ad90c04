//! Traces that wait in files of their own, because they came when nothing could wait for the database.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use super::{Capture, Memory, Places};
use crate::{digest, files};

impl Memory {
    /// Keeps a trace in a file of its own, which needs no lock and no database.
    pub fn spool(&self, mut capture: Capture) -> Result<()> {
        capture.tidy(&self.caller);
        let dir = self.caller.home.spool();
        files::create_private_dir(&dir)?;
        let name = format!("{:020}-{}.json", jiff::Timestamp::now().as_nanosecond(), digest::random(6));
        files::replace(&dir.join(name), files::PRIVATE, &serde_json::to_vec(&capture)?)
    }

    pub fn spooled(&self) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> =
            files::entries(self.caller.home.spool()).filter(|path| !files::is_hidden(path)).collect();
        paths.sort();
        paths
    }

    /// Stores what is spooled, oldest first, for as long as there is time. A file is removed only
    /// after its trace is stored, and storing it twice adds nothing.
    pub fn drain_spool(&self, until: Instant) -> Result<()> {
        let read = |path: &Path| serde_json::from_slice(&fs::read(path).ok()?).ok();
        let mut places = Places::default();
        for batch in self.spooled().chunks(100) {
            let captures: Vec<Capture> = batch.iter().filter_map(|path| read(path)).collect();
            self.find_places(&mut places, &captures)?;
            self.store.write_by(until, |db| self.add_placed(db, &places, captures))?;
            for path in batch {
                let _ = fs::remove_file(path);
            }
            if Instant::now() > until {
                break;
            }
        }
        Ok(())
    }
}
