//! The whole outputs of checks in the data folder. Each is a log in a folder of its own, and the oldest go by themselves.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::armed;
use super::results::{self, open_plain};
use crate::home::Home;
use crate::limits::{KEPT_OUTPUT_BYTES, KEPT_OUTPUT_DAYS, KEPT_OUTPUTS, OUTPUT_BYTES};
use crate::recording::{Log, LogWriter, OutputId};
use crate::{clock, files};

pub fn folder(home: &Home, id: &OutputId) -> Option<PathBuf> {
    id.time_and_size().map(|_| home.outputs().join(id.to_string()))
}

/// Opens a check's output, unless that has aged out.
pub fn output(home: &Home, id: &OutputId) -> Option<Log> {
    Log::written_in(&folder(home, id)?)
}

/// Copies the log in an observer's slot into the data folder, if the slot has one.
pub fn adopt(home: &Home, slot: &Path) -> Result<Option<OutputId>> {
    let parts = LogWriter::files(slot);
    if parts.is_empty() {
        return Ok(None);
    }
    let sizes = parts.iter().filter_map(|part| fs::symlink_metadata(part).ok()).map(|meta| meta.len());
    // Masks can be longer than what they hide.
    let mut room = sizes.sum::<u64>().min(4 * OUTPUT_BYTES as u64);
    let id = OutputId::new(clock::now_ms(), room);
    let dir = home.outputs().join(id.to_string());
    files::create_private_dir(&dir)?;

    for part in parts {
        let (Ok(from), Some(name)) = (open_plain(&part), part.file_name()) else { continue };
        room -= io::copy(&mut from.take(room), &mut files::append_private(&dir.join(name))?)?;
    }
    Ok(Some(id))
}

pub fn remove(home: &Home, id: &OutputId) -> Result<()> {
    let Some(dir) = folder(home, id).filter(|dir| dir.exists()) else { return Ok(()) };
    fs::remove_dir_all(&dir).with_context(|| format!("cannot remove {}", dir.display()))
}

/// Lists the folders that hold what checks have printed, with those that have not been collected.
pub fn stored(home: &Home) -> Vec<PathBuf> {
    let waiting = results::all(home, &[]).into_iter().flat_map(|(_, results)| results.entries());
    files::entries(home.outputs()).chain(waiting.map(|(_, slot)| slot)).collect()
}

/// Removes all that has expired, and the outputs from before the time `oldest`.
pub fn sweep(home: &Home, oldest: i64) {
    armed::disarm(home, "");
    results::all(home, &[]);
    age(home, oldest);
}

/// Removes the outputs that are past the limits of age, number and size, or older than `oldest`.
pub fn age(home: &Home, oldest: i64) {
    let read = |dir: PathBuf| Some((OutputId::named(dir.file_name()?.to_str()?).time_and_size()?, dir));
    let mut outputs: Vec<_> = files::entries(home.outputs()).filter_map(read).collect();
    outputs.sort_unstable();

    let oldest = oldest.max(clock::now_ms() - KEPT_OUTPUT_DAYS * 86_400_000);
    let mut total = 0u64;
    for (newer, ((at, bytes), dir)) in outputs.into_iter().rev().enumerate() {
        total = total.saturating_add(bytes);
        if at < oldest || newer >= KEPT_OUTPUTS || total > KEPT_OUTPUT_BYTES {
            let _ = fs::remove_dir_all(dir);
        }
    }
}
