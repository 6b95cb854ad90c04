//! Where termkeep keeps its data.

pub mod disk;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The data folder. It never derives from `XDG_*`, which some clients strip from a server's environment.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn locate() -> Result<Self> {
        let path = match variable("TERMKEEP_HOME") {
            Some(path) => path,
            None => user_home()?.join(".termkeep"),
        };
        Ok(Self(std::path::absolute(path)?))
    }

    pub fn at(path: &Path) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn config(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("termkeep.db")
    }

    pub fn sessions(&self) -> PathBuf {
        self.0.join("sessions")
    }

    pub fn snapshots(&self) -> PathBuf {
        self.0.join("snapshots")
    }

    /// Gives the folder with the history of working trees.
    pub fn trees(&self) -> PathBuf {
        self.0.join("trees")
    }

    /// Sockets of live sessions.
    pub fn run(&self) -> PathBuf {
        self.0.join("run")
    }

    /// Which session each name of each project last meant.
    pub fn names(&self) -> PathBuf {
        self.0.join("names")
    }

    /// Gives the folder with an empty file for each session whose commands may not all be in memory yet.
    pub fn pending(&self) -> PathBuf {
        self.0.join("pending")
    }

    /// Gives the folder with an empty file for each session that is watched for errors.
    pub fn watched(&self) -> PathBuf {
        self.0.join("watched")
    }

    /// Locked by an import while it runs.
    pub fn import_lock(&self) -> PathBuf {
        self.0.join("import.lock")
    }

    /// The marks of the work that is going on, and the counts of what has failed.
    pub fn intake(&self) -> PathBuf {
        self.0.join("intake")
    }

    /// The log of faults outside a host.
    pub fn faults(&self) -> PathBuf {
        self.0.join("faults.log")
    }

    /// Gives the queue of the events that are not in the database yet. A hook's event is a JSON file, and a
    /// terminal's command is an empty file whose name points into its session's `commands.jsonl`.
    pub fn spool(&self) -> PathBuf {
        self.0.join("spool")
    }

    /// Earlier releases have left masked copies of files here. The folder is only ever cleared.
    pub fn before(&self) -> PathBuf {
        self.0.join("before")
    }

    /// Gives the folder of the calls that are armed, and of what their observers have seen so far. Leftovers are
    /// cleared after a day.
    pub fn observed(&self) -> PathBuf {
        self.0.join("observed")
    }

    /// Gives the folder of the whole outputs of checks.
    pub fn outputs(&self) -> PathBuf {
        self.0.join("outputs")
    }

    /// When each agent's hook last ran.
    pub fn heard(&self) -> PathBuf {
        self.0.join("heard")
    }

    /// Gives the folder of the state that a conversation's hooks pass to each other, which is cleared after 30 days.
    pub fn conversations(&self) -> PathBuf {
        self.0.join("conversations")
    }

    /// The notes of what agents have been told wait here for the database.
    pub fn helped(&self) -> PathBuf {
        self.0.join("helped")
    }

    /// The files of the embedding model.
    pub fn model(&self) -> PathBuf {
        self.0.join("model")
    }

    /// A bare repository for each remote that memory is shared through.
    pub fn shared(&self) -> PathBuf {
        self.0.join("shared")
    }

    /// Gives the folder of the base runs: their results, and their copies while they run.
    pub fn baselines(&self) -> PathBuf {
        self.path().join("baselines")
    }

    pub fn backends(&self) -> PathBuf {
        self.0.join("backends")
    }
}

pub fn user_home() -> Result<PathBuf> {
    env::home_dir().context("there is no home directory; set HOME or TERMKEEP_HOME")
}

/// A path from the environment; empty counts as unset.
pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Resolves a path that no shell has seen: `~` is the user's home, and a relative path starts at `base`.
pub fn resolve(base: &Path, path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(path).components().collect(),
    }
}
