//! Whether a disk has room, and what it lacks if it has none.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// A disk has room if it takes this many bytes and files, which is about what opening the database and one write need.
const ROOM_BYTES: usize = 128 << 10;
const ROOM_FILES: u64 = 3;

#[derive(Clone, Copy, strum::Display)]
pub enum Shortage {
    #[strum(to_string = "the disk is full")]
    Space,
    #[strum(to_string = "the disk is full: it is out of inodes")]
    Inodes,
    #[strum(to_string = "the disk is full for this user: the quota is used up")]
    Quota,
}

/// Tries real writes in `dir` or its nearest ancestor, since the free space that a disk reports leaves out quotas.
pub fn try_room(dir: &Path) -> io::Result<()> {
    let dir = existing(dir);
    let mut files = (0..ROOM_FILES).map(|_| tempfile::tempfile_in(dir)).collect::<io::Result<Vec<_>>>()?;
    files[0].write_all(&vec![0; ROOM_BYTES])
}

/// Says what the disk of `dir` lacks, which SQLite's errors do not tell. A folder that cannot be written for
/// another reason has no shortage.
pub fn shortage(dir: &Path) -> Option<Shortage> {
    let lacks_inodes = || {
        rustix::fs::statvfs(existing(dir)).is_ok_and(|disk| disk.f_files > 0 && disk.f_favail < ROOM_FILES)
    };
    match try_room(dir).err()?.kind() {
        ErrorKind::StorageFull if lacks_inodes() => Some(Shortage::Inodes),
        ErrorKind::StorageFull => Some(Shortage::Space),
        ErrorKind::QuotaExceeded => Some(Shortage::Quota),
        _ => None,
    }
}

pub fn free_bytes(dir: &Path) -> u64 {
    rustix::fs::statvfs(existing(dir)).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

pub fn existing(dir: &Path) -> &Path {
    dir.ancestors().find(|dir| dir.exists()).unwrap_or(dir)
}
