//! The binary that agents' settings name. It must outlive the cache or the project that it is run from.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::home::Home;
use crate::{executable, files};

/// How the folders start in which npx, uvx, pipx, pnpm and bun keep what they may delete.
const CACHES: [&str; 7] = ["_npx", "archive-v", ".cache", "Caches", "dlx", ".pnpm", "bunx-"];

pub struct Binary {
    running: PathBuf,
    /// Where it is copied, if it cannot be counted on to stay.
    pub copy: Option<PathBuf>,
}

fn is_passing(path: &Path) -> bool {
    let is_cache =
        |part: &std::ffi::OsStr| CACHES.iter().any(|name| part.to_string_lossy().starts_with(name));
    // A global install of npm is upgraded in place, which a copy would miss.
    let text = path.to_string_lossy();
    let is_in_project = text.contains("/node_modules/") && !text.contains("/lib/node_modules/");
    // So is the environment that pipx or `uv tool` keeps for termkeep alone.
    let is_shared_venv = |dir: &Path| dir.join("pyvenv.cfg").exists() && !dir.ends_with("termkeep");
    let is_in_venv = path.ancestors().nth(2).is_some_and(is_shared_venv);
    // Cargo's own builds lie wherever their owner wants them.
    let is_built_here = path.with_file_name(".fingerprint").is_dir();
    (is_in_project || is_in_venv || path.iter().any(is_cache)) && !is_built_here
}

impl Binary {
    pub fn find() -> Result<Self> {
        let running = executable::own()?;
        let copy = Home::locate()?.path().join("bin/termkeep");
        Ok(Self { copy: Some(copy).filter(|copy| *copy != running && is_passing(&running)), running })
    }

    pub fn path(&self) -> &Path {
        self.copy.as_ref().unwrap_or(&self.running)
    }

    /// Makes the copy, if it needs one. Processes that run an older copy go on.
    pub fn install(&self) -> Result<()> {
        let Some(copy) = &self.copy else { return Ok(()) };
        files::create_private_dir(copy.parent().context("the data folder has no path")?)?;
        files::replace_with(copy, 0o700, |out| {
            Ok(std::io::copy(&mut File::open(&self.running)?, out).map(drop)?)
        })
    }
}
