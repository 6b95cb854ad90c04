//! Backups of the database.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::store::Id;
use crate::work::Work;

/// With all that hooks and terminals have left to be stored.
pub fn back_up(work: Work, target: &Path) -> Result<()> {
    work.catch_up(Duration::from_secs(60));
    work.memory.store.back_up(target)
}

/// The checkpoints whose files are not in the data folder.
pub fn hollow_checkpoints(work: Work) -> Result<Vec<Id>> {
    let with_files = work.all_checkpoints()?.into_iter().filter(|record| {
        record.body.is_in_history || record.body.untracked > 0 || !record.body.patches.is_empty()
    });
    Ok(with_files
        .filter(|record| !work.checkpoint_dir(&record.body).exists())
        .map(|record| record.id)
        .collect())
}
