//! What has been made of a small file that every call needs. Asking whether it has changed is quicker than reading it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

/// It knows one file, the last that it was asked for.
pub struct FileCache<T>(Mutex<Option<(Stamp, T)>>);

#[derive(PartialEq)]
struct Stamp {
    path: PathBuf,
    inode: u64,
    len: u64,
    changed: (i64, i64),
}

impl<T: Clone> FileCache<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// What `read` makes of the file at `path`. `None` if there is no such file.
    pub fn get(&self, path: PathBuf, read: impl FnOnce(&Path) -> Option<T>) -> Option<T> {
        let meta = fs::metadata(&path).ok()?;
        let stamp =
            Stamp { path, inode: meta.ino(), len: meta.len(), changed: (meta.ctime(), meta.ctime_nsec()) };
        if let Some((_, value)) = self.0.lock().as_ref().filter(|(known, _)| *known == stamp) {
            return Some(value.clone());
        }
        let value = read(&stamp.path)?;
        *self.0.lock() = Some((stamp, value.clone()));
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_again_only_once_it_has_changed() {
        let (dir, cache) = (tempfile::tempdir().unwrap(), FileCache::new());
        let path = dir.path().join("file");
        let text = || cache.get(path.clone(), |path| fs::read_to_string(path).ok());

        fs::write(&path, "one").unwrap();
        assert_eq!(text().as_deref(), Some("one"));
        assert_eq!(cache.get(path.clone(), |_| None).as_deref(), Some("one"));
        fs::write(&path, "three").unwrap();
        assert_eq!(text().as_deref(), Some("three"));
        fs::remove_file(&path).unwrap();
        assert_eq!(text(), None);
    }
}
