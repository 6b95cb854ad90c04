//! The history of working trees, by their content.
//!
//! It is a git repository in the data folder, with an index for each working tree. It holds the files' own bytes, with no
//! filter applied. The user's repository is only read. A tree names every file, but the store need not hold them all:
//! what a commit of the user's has is read from there, and what is too large or too secret is known by its hash alone.

mod aging;
pub mod any_path;
mod changes;
mod contents;
mod listing;
mod purge;
mod put;
mod snapshot;
mod state;
mod theirs;
mod uncommitted;

use std::fmt;
use std::fs::{File, Permissions};
use std::io::{Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use aging::{SWEEP_COMMAND, held_bytes, hold, sweep};
use anyhow::Result;
pub use changes::{Change, Entry, Mode};
pub use purge::purge;
pub use put::{NewFile, obstacle, put};
use serde::{Deserialize, Serialize};
pub use snapshot::{Snapshot, WARM_COMMAND, is_env_file};
pub use state::{NewIndex, State};
use tempfile::TempDir;
pub use theirs::{Index, Status};
pub use uncommitted::{Uncommitted, Versions};

use crate::home::Home;
use crate::project::{Git, Project};
use crate::{digest, files};

/// These settings override those of the user's that would make git overlook a change or alter a file.
const CONFIG: &str = "[core]
repositoryformatversion = 0
bare = false
fileMode = true
symlinks = true
trustctime = true
checkStat = default
ignoreStat = false
autocrlf = false
safecrlf = false
sparseCheckout = false
splitIndex = false
untrackedCache = false
protectNTFS = false
sharedRepository = 0600
looseCompression = 1
bigFileThreshold = 2g
[index]
version = 2
[gc]
auto = 0
";
const ATTRIBUTES: &str = "* -text -eol -filter -ident -working-tree-encoding\n";
/// The work may take this long, unless the caller says otherwise.
const USUAL_TIME: Duration = Duration::from_secs(30);

/// The hash of a file's content, or of a whole tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectId(String);

impl TryFrom<String> for ObjectId {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let is_hash = [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        anyhow::ensure!(is_hash, "{text:?} is not the hash of a git object");
        Ok(Self(text))
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn store(home: &Home) -> Git {
    Git::at(&home.trees()).env("GIT_DIR", home.trees().join("git"))
}

/// The history of one working tree. All that is asked of it has to be done by one deadline.
#[derive(Clone)]
pub struct History {
    home: Home,
    checkout: Project,
    until: Instant,
}

impl History {
    pub fn of(home: &Home, checkout: &Project) -> Self {
        Self { home: home.clone(), checkout: checkout.clone(), until: Instant::now() + USUAL_TIME }
    }

    pub fn within(self, time: Duration) -> Self {
        Self { until: Instant::now() + time, ..self }
    }

    fn time_left(&self) -> Duration {
        self.until.saturating_duration_since(Instant::now())
    }

    fn root(&self) -> &Path {
        &self.checkout.root
    }

    /// Gives the repository that all working trees share.
    fn repository(&self) -> PathBuf {
        self.home.trees().join("git")
    }

    /// Gives the folder of this working tree's index and notes.
    fn folder(&self) -> PathBuf {
        self.home
            .trees()
            .join("worktrees")
            .join(&digest::of([self.root().as_os_str().as_encoded_bytes()])[..24])
    }

    fn create(&self) -> Result<()> {
        let repository = self.repository();
        if !repository.join("HEAD").exists() {
            for folder in ["objects", "refs", "info"] {
                files::create_private_dir(&repository.join(folder))?;
            }
            for (name, text) in
                [("config", CONFIG), ("info/attributes", ATTRIBUTES), ("HEAD", "ref: refs/heads/none\n")]
            {
                files::replace(&repository.join(name), files::PRIVATE, text.as_bytes())?;
            }
        }
        files::create_private_dir(&self.folder())
    }

    /// Prepares a call of git on the store alone, which also works once the working tree is gone.
    fn store(&self) -> Git {
        store(&self.home).within(self.time_left())
    }

    /// Keeps the store from being swept for as long as the result lives.
    pub fn share(&self) -> Result<File> {
        files::create_private_dir(&self.home.trees())?;
        let lock = aging::lock(&self.home, true, self.time_left())?;
        self.create().map(|()| lock)
    }

    /// Gives a private folder, and the lock that keeps a sweep from taking it.
    pub fn scratch(&self) -> Result<(File, TempDir)> {
        let lock = self.share()?;
        let private = Permissions::from_mode(0o700);
        Ok((lock, tempfile::Builder::new().permissions(private).tempdir_in(self.folder())?))
    }

    /// Prepares a call of git on the store, with the working tree and one of its indexes.
    fn work(&self, index: &Path) -> Git {
        let git = Git::at(self.root()).env("GIT_DIR", self.repository()).env("GIT_WORK_TREE", self.root());
        git.env("GIT_INDEX_FILE", index).within(self.time_left())
    }

    /// Prepares a call of git that reads the user's own repository.
    fn theirs(&self) -> Git {
        Git::at(self.root()).within(self.time_left())
    }

    /// Gives a file without a name that holds `bytes`, as the input of a call.
    fn input(&self, bytes: &[u8]) -> Result<File> {
        let mut file = tempfile::tempfile_in(self.home.trees())?;
        file.write_all(bytes)?;
        file.rewind()?;
        Ok(file)
    }
}
