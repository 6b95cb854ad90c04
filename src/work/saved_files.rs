//! The files of checkpoints that are not in the history of working trees. Each content is stored once, under its hash, and
//! a checkpoint has a list of those that it holds. Only a purge writes them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::home::Home;
use crate::tree::{Mode, NewFile};
use crate::{digest, files};

const OBJECTS: &str = "objects";
const LIST: &str = "files";
/// Where version 1 of a checkpoint has copies of its untracked files.
const COPIES: &str = "untracked";
/// Stands in a list for the mode of a link, whose content is its target.
const LINK: u32 = 0o120_000;

pub struct SavedFile {
    /// From the top of the working tree.
    pub path: PathBuf,
    pub mode: u32,
    /// None for a tracked file, of which the patches hold all but the mode.
    pub content: Option<PathBuf>,
}

impl SavedFile {
    pub fn bytes(&self) -> io::Result<Vec<u8>> {
        self.content.as_deref().map_or(Ok(Vec::new()), content_of)
    }

    pub fn is_same_as(&self, file: &Path) -> bool {
        file.is_symlink() == (self.mode == LINK)
            && self.bytes().is_ok_and(|own| content_of(file).is_ok_and(|its| its == own))
    }

    pub fn restored(&self) -> io::Result<NewFile> {
        let mode = if self.mode == LINK { Mode::Link } else { Mode::File };
        Ok(NewFile { mode, permissions: Some(self.mode), content: self.bytes()? })
    }
}

/// Reads a file's content, which for a link is its target.
pub fn content_of(path: &Path) -> io::Result<Vec<u8>> {
    fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes()).or_else(|_| fs::read(path))
}

/// Fills the folder of one checkpoint. While it lives, nothing is collected.
pub struct Saver {
    objects: PathBuf,
    dir: PathBuf,
    /// For each file its mode, its hash or `-`, and its path, which ends with a zero.
    list: Vec<u8>,
    _lock: File,
}

impl Saver {
    pub fn new(home: &Home, dir: PathBuf) -> Result<Self> {
        let objects = home.snapshots().join(OBJECTS);
        files::create_private_dir(&objects)?;
        let lock = File::open(&objects)?;
        lock.lock_shared()?;
        Ok(Self { objects, dir, list: Vec::new(), _lock: lock })
    }

    fn keep(&self, bytes: &[u8]) -> Result<String> {
        let hash = digest::of([bytes]);
        if fs::metadata(self.objects.join(&hash)).is_ok_and(|meta| meta.len() == bytes.len() as u64) {
            return Ok(hash);
        }
        files::replace(&self.objects.join(&hash), files::PRIVATE, bytes).map(|()| hash)
    }

    /// A file in its folder, which is another name of the shared content where the disk allows that.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        files::create_private_dir(&self.dir)?;
        fs::hard_link(self.objects.join(self.keep(bytes)?), path)
            .or_else(|_| files::replace(path, files::PRIVATE, bytes))
    }

    /// Adds a file that was saved before, with a new `content` if one is given.
    pub fn add_again(&mut self, file: &SavedFile, content: Option<Vec<u8>>) -> Result<()> {
        let object = file.content.as_ref().map(|path| path.strip_prefix(&self.objects));
        let hash = match (content, object) {
            (Some(bytes), _) => self.keep(&bytes)?,
            (None, Some(Ok(hash))) => hash.to_string_lossy().into(),
            (None, Some(Err(_))) => self.keep(&file.bytes()?)?,
            (None, None) => "-".into(),
        };
        self.list(file.mode, &hash, &file.path)
    }

    fn list(&mut self, mode: u32, hash: &str, path: &Path) -> Result<()> {
        write!(self.list, "{mode:o} {hash} ")?;
        self.list.extend(path.as_os_str().as_bytes().iter().chain(&[0]));
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        if self.list.is_empty() { Ok(()) } else { self.write(&self.dir.join(LIST), &self.list) }
    }
}

/// Those of the checkpoint in `dir`.
pub fn read(dir: &Path) -> Vec<SavedFile> {
    let (objects, copies) = (dir.with_file_name(OBJECTS), dir.join(COPIES));
    let listed = |entry: &[u8]| {
        let mut fields = entry.splitn(3, |byte| *byte == b' ');
        let mode = u32::from_str_radix(str::from_utf8(fields.next()?).ok()?, 8).ok()?;
        let content = Some(fields.next()?)
            .filter(|hash| *hash != b"-")
            .map(|hash| objects.join(OsStr::from_bytes(hash)));
        Some(SavedFile { path: OsStr::from_bytes(fields.next()?).into(), mode, content })
    };

    let copied = |copy: PathBuf| {
        let meta = copy.symlink_metadata().ok()?;
        let mode = if meta.mode() & 0o100 == 0 { 0o644 } else { 0o755 };
        let path = copy.strip_prefix(&copies).ok()?.into();
        Some(SavedFile { path, mode: if meta.is_symlink() { LINK } else { mode }, content: Some(copy) })
    };
    match fs::read(dir.join(LIST)) {
        Ok(list) => list.split(|byte| *byte == 0).filter_map(listed).collect(),
        Err(_) => files::all_under(&copies).into_iter().filter_map(copied).collect(),
    }
}

/// What the checkpoint in `dir` takes that is not among the shared contents.
pub fn own_bytes(dir: &Path) -> u64 {
    let files = files::all_under(dir).into_iter().filter_map(|path| path.symlink_metadata().ok());
    files.filter(|meta| meta.nlink() == 1).map(|meta| meta.len()).sum()
}

/// The folders of checkpoints. It waits for those that are being filled.
pub fn folders(home: &Home) -> Result<Vec<PathBuf>> {
    let lock = File::open(home.snapshots().join(OBJECTS)).ok();
    lock.as_ref().map(File::lock).transpose()?;
    Ok(files::entries(home.snapshots()).filter(|dir| dir.is_dir() && !dir.ends_with(OBJECTS)).collect())
}

/// Removes the contents that no checkpoint holds, and says how many bytes that has freed.
pub fn collect(home: &Home) -> Result<u64> {
    let objects = home.snapshots().join(OBJECTS);
    let Ok(lock) = File::open(&objects) else { return Ok(0) };
    lock.lock()?;
    // A purge gives a checkpoint of version 1 a list, which replaces its copies.
    for dir in
        files::entries(home.snapshots()).filter(|dir| dir.join(LIST).exists() && dir.join(COPIES).exists())
    {
        fs::remove_dir_all(dir.join(COPIES))?;
    }
    let held: HashSet<PathBuf> =
        files::entries(home.snapshots()).flat_map(|dir| read(&dir)).filter_map(|file| file.content).collect();
    let mut freed = 0;
    for path in files::entries(&objects).filter(|path| !held.contains(path)) {
        if let Some(meta) = path.metadata().ok().filter(|meta| meta.nlink() == 1) {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            freed += meta.len();
        }
    }
    Ok(freed)
}
