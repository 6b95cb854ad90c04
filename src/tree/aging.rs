//! Which objects of the store are still wanted, and the sweep that removes the rest.
//!
//! Lists of hashes protect objects. A checkpoint holds its list for as long as its folder exists. Any other list is a
//! mark, which also protects the contents of its trees, and lasts for some days from when it was last made. Whoever
//! writes to the store shares a lock, which the sweep takes for itself while it removes.
//!
//! The store has no commits, refs or packs, and `git gc` is never run on it. A tree may name contents that
//! were never saved, which `git gc` refuses, and a purge must be able to remove one loose object alone.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};

use super::snapshot::worktree_of;
use super::{History, ObjectId, USUAL_TIME, is_env_file, store};
use crate::config::Storage;
use crate::home::Home;
use crate::project::Timeout;
use crate::{digest, executable, files};

/// This hidden command sweeps the store.
pub const SWEEP_COMMAND: &str = "sweep-trees";
/// A sweep is due this long after the last. Each MiB that is saved brings it a minute nearer.
const BETWEEN_SWEEPS: Duration = Duration::from_secs(3600);
/// A checkpoint's lists have this extension.
const HELD: &str = "held";
/// The file of an empty content has at most this many bytes.
const EMPTY_BYTES: u64 = 18;

fn lines(ids: impl IntoIterator<Item = ObjectId>) -> String {
    ids.into_iter().map(|id| format!("{id}\n")).collect()
}

/// Protects objects for as long as the checkpoint in `dir` exists, in place of its earlier list of that `name`.
pub fn hold(dir: &Path, name: &str, ids: impl IntoIterator<Item = ObjectId>) -> Result<()> {
    files::replace(&dir.join(name).with_extension(HELD), files::PRIVATE, lines(ids).as_bytes())
}

/// Waits for the store's lock, which is `shared` or not.
pub(super) fn lock(home: &Home, shared: bool, time: Duration) -> Result<File> {
    let (lock, until) = (File::open(home.trees())?, Instant::now() + time);
    loop {
        match if shared { lock.try_lock_shared() } else { lock.try_lock() } {
            Err(TryLockError::WouldBlock) => ensure!(Instant::now() < until, Timeout::Slow),
            other => return Ok(other.map(|()| lock)?),
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn left(until: Instant) -> Duration {
    until.saturating_duration_since(Instant::now())
}

fn modified(path: &Path) -> SystemTime {
    path.metadata().and_then(|meta| meta.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
}

impl History {
    /// Keeps trees and contents from ageing out for the next days.
    pub fn mark(&self, ids: impl IntoIterator<Item = ObjectId>) -> Result<()> {
        let (list, marks) = (lines(ids), self.home.trees().join("marks"));
        if list.is_empty() {
            return Ok(());
        }
        files::create_private_dir(&marks)?;
        files::replace(&marks.join(&digest::of([&list])[..24]), files::PRIVATE, list.as_bytes())
    }

    /// Notes that `bytes` were saved, and starts a sweep in a process of its own if one is due.
    pub(super) fn sweep_if_due(&self, bytes: u64) -> Result<()> {
        let path = self.home.trees().join("swept");
        let stamp = files::append_private(&path)?;
        let last = stamp.metadata()?.modified()? - Duration::from_secs(60 * (bytes >> 20));
        if last.elapsed().unwrap_or_else(|ahead| ahead.duration()) < BETWEEN_SWEEPS {
            return Ok(stamp.set_modified(last)?);
        }
        stamp.set_modified(SystemTime::now())?;
        self.start(SWEEP_COMMAND, Stdio::null())
    }

    /// Starts a hidden command, which may outlive this process.
    pub(super) fn start(&self, word: &str, input: Stdio) -> Result<()> {
        let mut command = Command::new(executable::own()?);
        command.arg(word).env("TERMKEEP_HOME", self.home.path()).current_dir(self.root()).process_group(0);
        let mut child = command.stdin(input).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        std::thread::spawn(move || child.wait());
        Ok(())
    }
}

/// Lists the file of each object by its hash. What a git that was cut off has left is among them.
pub(super) fn objects(home: &Home) -> HashMap<String, PathBuf> {
    let folder = home.trees().join("git/objects");
    let hash = |path: &Path| path.strip_prefix(&folder).unwrap_or(path).to_string_lossy().replace('/', "");
    files::all_under(&folder).into_iter().map(|path| (hash(&path), path)).collect()
}

/// Lists the JSON files that others keep beside the store, each about some snapshots.
pub(super) fn records(home: &Home) -> impl Iterator<Item = PathBuf> {
    let is_ours = |dir: &PathBuf| ["git", "marks", "worktrees"].iter().any(|own| dir.ends_with(own));
    let all =
        files::entries(home.trees()).filter(move |dir| !is_ours(dir)).flat_map(|dir| files::all_under(&dir));
    all.filter(|path| path.extension().is_some_and(|end| end == "json"))
}

fn bytes_of(path: &Path) -> u64 {
    path.metadata().map_or(0, |meta| meta.len())
}

/// The lists that protect objects.
#[derive(PartialEq)]
struct Roots {
    held: String,
    /// Each mark has its file and its list. The newest comes first.
    marks: Vec<(PathBuf, String)>,
}

impl Roots {
    fn read(home: &Home, oldest: SystemTime) -> Result<Self> {
        let list = |path: &Path| match fs::read_to_string(path) {
            Err(_) if !path.exists() => Ok(String::new()),
            read => read.with_context(|| format!("cannot read {}", path.display())),
        };
        let lists = files::entries(home.snapshots()).flat_map(files::entries);
        let held =
            lists.filter(|path| path.extension().is_some_and(|end| end == HELD)).map(|path| list(&path));
        let held = held.collect::<Result<_>>()?;
        let mut marks: Vec<_> =
            files::entries(home.trees().join("marks")).map(|path| (modified(&path), path)).collect();
        marks.retain(|(at, path)| *at > oldest && !files::is_hidden(path));
        marks.sort_by(|a, b| b.cmp(a));
        let marks = marks.into_iter().map(|(_, path)| list(&path).map(|list| (path, list)));
        Ok(Self { held, marks: marks.collect::<Result<_>>()? })
    }

    /// Gives the objects that checkpoints hold. Of a tree those are the names, and not the contents.
    fn held(&self, home: &Home, until: Instant) -> Result<HashSet<String>> {
        Ok(reached(home, &self.held, &["--filter=blob:none"], until)?.into_iter().map(|(id, _)| id).collect())
    }

    /// Gives the objects that are held, and those of the newest marks as far as they fit into `room`.
    fn wanted(&self, home: &Home, room: u64, until: Instant) -> Result<[HashSet<String>; 2]> {
        let (stored, held, mut wanted) = (objects(home), self.held(home, until)?, HashSet::new());
        let marked: String = self.marks.iter().map(|(_, list)| list.as_str()).collect();
        let (mut used, mut latest) = (0, Vec::new());
        for (id, name) in reached(home, &marked, &[], until)? {
            // Only a root has no name. A tree stays whole or not at all.
            if name.is_empty() {
                wanted.extend(latest.drain(..));
            }
            let bytes = stored.get(&id).map_or(0, |path| bytes_of(path));
            // A snapshot names a file of variables, but only a checkpoint keeps its content.
            let is_secret = is_env_file(Path::new(&name)) && bytes > EMPTY_BYTES && !is_tree(stored.get(&id));
            if !is_secret {
                used += if held.contains(&id) { 0 } else { bytes };
                latest.push(id);
            }
            if used > room {
                return Ok([held, wanted]);
            }
        }
        wanted.extend(latest);
        Ok([held, wanted])
    }
}

fn is_tree(object: Option<&PathBuf>) -> bool {
    object.and_then(|path| super::purge::inflated(path).ok()).is_some_and(|bytes| bytes.starts_with(b"tree "))
}

/// Lists the objects that the roots lead to, in the order of the roots, each with its path.
fn reached(home: &Home, roots: &str, flags: &[&str], until: Instant) -> Result<Vec<(String, String)>> {
    let is_hash = |line: &&str| ObjectId::try_from((*line).to_owned()).is_ok() && line.len() == 40;
    let roots: String = roots.lines().filter(is_hash).flat_map(|line| [line, "\n"]).collect();
    if roots.is_empty() {
        return Ok(Vec::new());
    }
    // A pipe needs no room on a disk that may be full.
    let (input, mut writer) = std::io::pipe()?;
    std::thread::spawn(move || writer.write_all(roots.as_bytes()));
    let git =
        store(home).args(["rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin"]);
    let listing = git.args(flags).input(OwnedFd::from(input).into()).within(left(until)).text()?;
    let object = |line: &str| {
        line.split_once(' ').map_or((line.into(), String::new()), |(id, name)| (id.into(), name.into()))
    };
    Ok(listing.lines().map(object).collect())
}

/// Gives the bytes of the store that checkpoints hold.
pub fn held_bytes(home: &Home) -> u64 {
    let held =
        Roots::read(home, SystemTime::now()).and_then(|roots| roots.held(home, Instant::now() + USUAL_TIME));
    let stored = objects(home);
    held.unwrap_or_default().iter().filter_map(|id| stored.get(id)).map(|path| bytes_of(path)).sum()
}

/// Removes what has aged out or is over the cap, and gives the bytes of those objects. Finding them, and waiting
/// for the snapshots that are being taken, has to be done within `time`.
pub fn sweep(home: &Home, caps: &Storage, time: Duration) -> Result<u64> {
    if !home.trees().join("git/HEAD").exists() {
        return Ok(0);
    }
    let until = Instant::now() + time;
    let age = Duration::from_secs(caps.snapshot_days.min(caps.max_age_days).saturating_mul(86_400));
    let oldest = SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH);
    // The slow part comes before the lock, and again only if a snapshot has come between.
    let early = Roots::read(home, oldest)?;
    let mut wanted = early.wanted(home, caps.snapshots_bytes(), until)?;
    let _lock = lock(home, false, left(until)).context("a snapshot is being taken; try again later")?;
    let roots = Roots::read(home, oldest)?;
    if roots != early {
        wanted = roots.wanted(home, caps.snapshots_bytes(), until)?;
    }

    let [held, wanted] = wanted;

    // An index goes before its objects, since git would not save those again.
    for folder in files::entries(home.trees().join("worktrees")) {
        let git =
            store(home).env("GIT_INDEX_FILE", folder.join("index")).args(["write-tree", "--missing-ok"]);
        let is_used = worktree_of(&folder).is_some_and(|root| root.exists())
            && git.within(left(until)).text().is_ok_and(|tree| wanted.contains(&tree));
        let mut unused = if is_used { files::entries(&folder).collect() } else { vec![folder] };
        unused.retain(|path| path.is_dir());
        unused.iter().try_for_each(fs::remove_dir_all)?;
    }
    let useful = roots.marks.iter().filter(|(_, list)| list.lines().any(|id| wanted.contains(id)));
    let useful: HashSet<&PathBuf> = useful.map(|(path, _)| path).collect();
    let marks = files::entries(home.trees().join("marks")).filter(|path| !useful.contains(path));
    for path in marks
        .filter(|path| !files::is_hidden(path))
        .chain(records(home).filter(|path| modified(path) <= oldest))
    {
        fs::remove_file(path)?;
    }
    let mut freed = 0;
    for (_, path) in objects(home).into_iter().filter(|(id, _)| !wanted.contains(id) && !held.contains(id)) {
        freed += bytes_of(&path);
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(freed)
}
