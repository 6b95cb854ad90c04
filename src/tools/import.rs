//! Bringing in other programs' files.

mod continuing;

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::agents::{Agent, hook};
use crate::import::{self, Progress, Tally};
use crate::tools::Toolbox;
use crate::{files, home};

/// Without a path, from where that program keeps its data.
pub enum Import {
    Transcripts(Agent, Option<PathBuf>),
    Rekord(Option<PathBuf>),
    Traces(PathBuf),
}

fn no_deadline() -> Instant {
    Instant::now() + Duration::from_secs(86_400)
}

impl Toolbox {
    /// For as long as the file is open, other calls leave most deriving to this process. Without it they are only slower.
    pub fn announce_import(&self) -> Option<File> {
        let home = &self.caller.home;
        files::create_private_dir(home.path()).ok()?;
        files::append_private(&home.import_lock()).ok().filter(|lock| lock.try_lock().is_ok())
    }

    pub(super) fn is_import_running(&self) -> bool {
        File::open(self.caller.home.import_lock())
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn import(&self, what: Import, progress: Progress) -> Result<Tally> {
        // What hooks have captured comes first, so that the import finds it.
        self.work().take_in(no_deadline())?;
        match what {
            Import::Transcripts(agent, path) => import::transcripts(&self.memory, agent, path, progress),
            Import::Traces(path) => import::traces(&self.memory, &path, progress),
            Import::Rekord(path) => {
                let moved = home::variable("REKORD_MEMORY_ROOT").filter(|_| path.is_none());
                let root = path.map_or_else(|| home::user_home().map(|home| home.join(".rekord")), Ok)?;
                import::rekord(self.work(), &moved.unwrap_or(root.join("projects")), &root.join("sessions"))
            }
        }
    }

    /// Derives from all traces that are waiting, however long that takes.
    pub fn derive_all(&self) -> Result<()> {
        self.memory.derive(no_deadline())
    }

    /// Gives all that has failed once its second attempt, in a process that was started for this.
    pub fn retry(&self) -> Result<()> {
        self.memory.retry(|time| {
            hook::read_open_turns(&self.memory);
            self.work().catch_up(time)
        })
    }
}
