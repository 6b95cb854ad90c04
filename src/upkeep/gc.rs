//! Removes the oldest finished recordings and snapshots, and on request old traces and checkpoints.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{aging, size};
use crate::config::Storage;
use crate::home::disk;
use crate::recording::{Recording, SessionId};
use crate::store::{Id, Kind};
use crate::work::{Work, baseline};
use crate::{clock, excerpt, files, observe, tree};

/// A folder with no session in it yet, or with no checkpoint's record, may be one that is starting.
const STARTING_MS: i64 = 60_000;
/// How many records are deleted while other writers wait.
const BATCH: usize = 1000;
const SWEEPING_TIME: Duration = Duration::from_secs(120);
const CATCH_UP: Duration = Duration::from_secs(600);

#[derive(Default, Serialize)]
pub struct Sweep {
    pub dry_run: bool,
    pub removed: Vec<Removed>,
    pub freed_bytes: u64,
    /// What the recordings that stay take.
    pub kept_bytes: u64,
    /// Due for removal, but their commands could not be stored in memory first.
    pub held_back: usize,
    /// The automatic snapshots that have gone took this much.
    pub snapshot_bytes: u64,
    /// How many old traces go, and which old checkpoints, if that was asked for.
    pub traces: Option<usize>,
    pub checkpoints: Option<Vec<Id>>,
    /// The folders of checkpoints that the database does not know, which go with the old ones.
    pub strays: Vec<PathBuf>,
}

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Extent {
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
    /// Also the traces over the age cap that no memory, task, handoff, fix or open failure cites
    #[arg(long)]
    traces: bool,
    /// Also the checkpoints over the age cap, but for each working tree's latest and those of open tasks
    #[arg(long)]
    checkpoints: bool,
}

#[derive(Serialize)]
pub struct Removed {
    pub id: SessionId,
    pub session: String,
    pub ended_at: i64,
    pub bytes: u64,
    pub reason: Cap,
}

#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Cap {
    Age,
    Size,
}

fn modified_ms(path: &Path) -> i64 {
    let modified = fs::metadata(path).and_then(|meta| meta.modified()).ok();
    modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or(0, |since| since.as_millis() as i64)
}

fn oldest_kept(caps: &Storage) -> i64 {
    clock::now_ms().saturating_sub_unsigned(caps.max_age_days.saturating_mul(86_400_000))
}

pub fn sweep(work: Work, caps: &Storage, Extent { dry_run, traces, checkpoints }: Extent) -> Result<Sweep> {
    let mut sweep = sweep_recordings(work, caps, dry_run)?;
    let memory = work.memory;
    if !dry_run {
        observe::sweep(&memory.caller.home, oldest_kept(caps));
        baseline::sweep(&memory.caller.home, oldest_kept(caps));
    }
    if checkpoints && memory.exists() {
        sweep.checkpoints = Some(aging::checkpoints(memory, oldest_kept(caps))?);
        sweep.strays = work.stray_checkpoints()?;
        sweep.strays.retain(|dir| modified_ms(dir) < clock::now_ms() - STARTING_MS);
    }
    if !dry_run {
        for dir in &sweep.strays {
            fs::remove_dir_all(dir).with_context(|| format!("cannot remove {}", dir.display()))?;
        }
        sweep.snapshot_bytes = tree::sweep(&memory.caller.home, caps, SWEEPING_TIME)?;
        work.delete_checkpoints(sweep.checkpoints.as_deref().unwrap_or_default())?;
    }

    if traces && memory.exists() {
        let old = aging::traces(memory, oldest_kept(caps))?;
        sweep.traces = Some(old.iter().filter(|id| id.kind == Kind::Trace).count());
        if !dry_run && !old.is_empty() {
            for batch in old.chunks(BATCH) {
                memory.store.write(|db| batch.iter().try_for_each(|id| db.delete(*id).map(drop)))?;
            }
            memory.store.shrink()?;
        }
    }
    Ok(sweep)
}

/// Each cap that is passed, with the command that removes what is over it.
pub fn passed_caps(work: Work) -> Vec<(String, &'static str)> {
    let (home, caps) = (&work.memory.caller.home, &work.memory.caller.config.storage);
    let due = sweep_recordings(work, caps, true).unwrap_or_default();
    let recordings = (!due.removed.is_empty()).then(|| {
        let count = excerpt::count(due.removed.len(), "recording");
        (format!("{count} over the age or size cap ({})", size(due.freed_bytes)), "termkeep gc")
    });
    let over = |what: &str, used: u64, cap: u64, remedy| {
        (used > cap).then(|| (format!("{what} over the cap of {} ({})", size(cap), size(used)), remedy))
    };
    let database =
        over("a database", files::size_of(&home.database()), caps.database_bytes(), "termkeep gc --traces");
    let checkpoints = over(
        "checkpoints",
        files::size_of(&home.snapshots()) + tree::held_bytes(home),
        caps.checkpoints_bytes(),
        "termkeep gc --checkpoints",
    );
    [recordings, database, checkpoints].into_iter().flatten().collect()
}

fn sweep_recordings(work: Work, caps: &Storage, dry_run: bool) -> Result<Sweep> {
    let home = &work.memory.caller.home;
    let now = clock::now_ms();
    let mut sweep = Sweep { dry_run, ..Sweep::default() };
    let was_full = !dry_run && disk::shortage(home.path()).is_some();
    if !dry_run {
        work.catch_up(CATCH_UP);
        work.sessions.clear_dead_sockets();
    }

    let mut finished = Vec::new();
    for id in SessionId::all_in(&home.sessions()) {
        let dir = home.sessions().join(&id);
        let session = work.sessions.open(&id).ok();
        let bytes = files::size_of(&dir);
        let end = session.as_ref().and_then(|session| Some(session.meta().end.as_ref()?.at));
        let ended_at = end.unwrap_or_else(|| modified_ms(&dir));
        sweep.kept_bytes += bytes;
        if session.as_ref().map_or(now - ended_at > STARTING_MS, |session| !session.is_live()) {
            let session = session.map(|session| session.name().into()).unwrap_or_default();
            finished.push(Removed { id, session, ended_at, bytes, reason: Cap::Age });
        }
    }
    finished.sort_by_key(|old| old.ended_at);
    let oldest = oldest_kept(caps);

    for mut old in finished {
        if old.ended_at > oldest {
            if sweep.kept_bytes <= caps.total_bytes() {
                break;
            }
            old.reason = Cap::Size;
        }

        let dir = home.sessions().join(&old.id);
        if was_full && let Ok(recording) = Recording::open(&dir) {
            store_commands(work, &recording);
        }
        if !dry_run && !old.session.is_empty() && home.pending().join(&old.id).exists() {
            let freed = old.bytes.saturating_sub(files::size_of(&dir));
            sweep.kept_bytes -= freed;
            sweep.freed_bytes += freed;
            sweep.held_back += 1;
            continue;
        }
        if !dry_run {
            remove(&dir)?;
        }
        sweep.kept_bytes -= old.bytes;
        sweep.freed_bytes += old.bytes;
        sweep.removed.push(old);
    }

    if !dry_run {
        work.sessions.clear_dead_names();
    }
    Ok(sweep)
}

/// Stores the commands of a recording that is due, on a disk that was full. If need be, its own files make the room.
fn store_commands(work: Work, recording: &Recording) {
    let home = &work.memory.caller.home;
    let is_pending = || home.pending().join(&recording.meta.id).exists();
    for free in [Recording::drop_cast, Recording::drop_log] {
        if is_pending() {
            work.catch_up(CATCH_UP);
        }
        if !is_pending() || disk::shortage(home.path()).is_none() {
            return;
        }
        free(recording);
    }
    work.catch_up(CATCH_UP);
}

/// A session that was recorded under `--root` is a link to a folder of the same name there.
fn remove(dir: &Path) -> Result<()> {
    let elsewhere =
        fs::read_link(dir).ok().filter(|target| target.file_name() == dir.file_name() && target.exists());
    elsewhere
        .map_or(Ok(()), fs::remove_dir_all)
        .and_then(|()| fs::remove_dir_all(dir))
        .with_context(|| format!("cannot remove {}", dir.display()))
}
