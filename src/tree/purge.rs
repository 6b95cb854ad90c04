//! Takes a text out of the store. An object is named by its content and cannot be masked, so it is removed.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::aging::{lock, objects, records};
use super::store;
use crate::files;
use crate::home::Home;

const PATIENCE: Duration = Duration::from_secs(120);

/// Reads an object, which begins with its kind, its size and a zero. Of a damaged one, it gives what can be read.
pub(super) fn inflated(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let _ = flate2::read::ZlibDecoder::new(File::open(path)?).read_to_end(&mut bytes);
    Ok(bytes)
}

/// Gives what an object holds of the user's: a file's content, or the names in a folder.
fn text_of(object: &[u8]) -> Vec<u8> {
    let mut rest = memchr::memchr(0, object).map_or(&[][..], |end| &object[end + 1..]);
    if !object.starts_with(b"tree ") {
        return rest.into();
    }
    let mut names = Vec::new();
    // Each entry is a mode, a space, a name, a zero and 20 bytes of hash.
    while let Some(end) = memchr::memchr(0, rest) {
        names.extend(rest[..end].splitn(2, |byte| *byte == b' ').skip(1).flatten().chain(b"\n"));
        rest = rest.get(end + 21..).unwrap_or_default();
    }
    names
}

/// Counts the contents, folders and notes that `holds` finds a text in, and with `writes` removes them.
pub fn purge(home: &Home, holds: impl Fn(&[u8]) -> bool, writes: bool) -> Result<usize> {
    if !home.trees().exists() {
        return Ok(0);
    }
    let _lock = writes.then(|| lock(home, false, PATIENCE)).transpose();
    let _lock = _lock.context("a snapshot is being taken; purge again later")?;
    let is_in = |path: &Path| fs::read(path).is_ok_and(|bytes| holds(&bytes));
    let mut found: Vec<_> = objects(home).into_values().collect();
    found.retain(|path| inflated(path).is_ok_and(|object| holds(&text_of(&object))));
    found.extend(records(home).filter(|path| is_in(path)));

    let worktrees = home.trees().join("worktrees");
    let has_name = |folder: &Path| {
        let names = store(home).env("GIT_INDEX_FILE", folder.join("index")).args(["ls-files"]).run();
        names.is_ok_and(|names| holds(&names)) || is_in(&folder.join("notes.json"))
    };
    let count = found.len().max(files::entries(&worktrees).filter(|folder| has_name(folder)).count());
    if writes && count > 0 {
        // The indexes go first, since git would not save again what they name.
        files::entries(&worktrees).try_for_each(fs::remove_dir_all)?;
        for path in found {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
    }
    Ok(count)
}
