//! Backups of the database.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::work::Work;

/// With all that hooks and terminals have left to be stored.
pub fn back_up(work: Work, target: &Path) -> Result<()> {
    work.catch_up(Duration::from_secs(60));
    work.memory.store.back_up(target)
}

/// Gives the file that holds what it has replaced.
pub fn restore(work: Work, source: &Path) -> Result<Option<PathBuf>> {
    work.memory.store.restore(source)
}
