//! Keeps a piece of work that fails from stopping termkeep a second time.
//!
//! A process writes the name of what it is about to work on into a file that it has locked: its mark. A mark that
//! holds a name and is not locked tells of a crash. What has failed once, by an error, a panic or a crash, is tried
//! again only by a process that is started for that purpose. What fails there too is set aside.
//!
//! An input that crashes termkeep therefore stops one call at most, and a sound event is not set aside
//! because its process happened to be killed.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::Read;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow, ensure};

use crate::faults::{self, OrLog, Unavailable};
use crate::home::Home;
use crate::memory::Memory;
use crate::{executable, files};

/// The hidden subcommand that makes the second attempts.
pub const RETRY_COMMAND: &str = "retry-intake";
/// The process that makes them has this much time for all that waits.
const RETRY_TIME: Duration = Duration::from_secs(5);
/// It ends itself after this long, so that work that hangs fails too.
const RETRY_LIMIT: Duration = Duration::from_secs(30);
const MAX_FAILURES: u64 = 2;
/// A mark keeps this length, so that writing it again needs no room on the disk.
const MARK_BYTES: usize = 260;

static IS_RETRYING: AtomicBool = AtomicBool::new(false);

/// This process's mark, and what has failed so far. A piece of work is known by a name that suits a file.
pub struct Attempts<'a> {
    home: &'a Home,
    mark: File,
    failures: BTreeMap<String, u64>,
    /// The name in the mark.
    current: Option<String>,
}

/// How often each piece of work has failed. A count is the length of a file, which takes no room on the disk.
fn failures(home: &Home) -> BTreeMap<String, u64> {
    let count = |path: PathBuf| Some((path.file_name()?.to_str()?.into(), path.metadata().ok()?.len()));
    files::entries(failed(home)).filter_map(count).collect()
}

fn failed(home: &Home) -> PathBuf {
    home.intake().join("failed")
}

fn open(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), files::create_private_dir)?;
    let file =
        File::options().read(true).write(true).create(true).truncate(false).mode(files::PRIVATE).open(path);
    file.with_context(|| format!("cannot write {}", path.display()))
}

fn is_now_locked(file: &File) -> Result<bool> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(false),
        locked => Ok(locked.map(|()| true)?),
    }
}

fn write_mark(mark: &File, text: &str) -> Result<()> {
    let written = mark.write_all_at(format!("{text:MARK_BYTES$}").as_bytes(), 0);
    Ok(written
        .map_err(|error| Unavailable { message: format!("cannot mark work: {error}"), is_busy: false })?)
}

/// Notes that the `attempt`, from 1, has failed. Two processes that fail at the same attempt count once.
fn note_failure(home: &Home, name: &str, attempt: u64, error: &Error) -> Result<()> {
    let count = open(&failed(home).join(name))?;
    count.set_len(attempt.max(count.metadata()?.len()))?;
    faults::log(&format!("attempt {attempt} at {name}"), error);
    Ok(())
}

/// Counts the crash that a mark tells of, if it holds a name, and clears it.
fn note_crash(home: &Home, mut mark: &File) -> Result<()> {
    let mut bytes = Vec::new();
    mark.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    if let Some((Ok(attempt), name)) = text.trim_end().split_once('/').map(|(n, name)| (n.parse(), name)) {
        note_failure(home, name, attempt, &anyhow!("its process crashed, or was ended in the middle of it"))?;
        write_mark(mark, "")?;
    }
    Ok(())
}

impl<'a> Attempts<'a> {
    /// Takes the first mark that is free, and counts the crashes that any free one tells of.
    pub fn open(home: &'a Home) -> Result<Self> {
        let (mut own, mut number) = (None, 0);
        loop {
            let path = home.intake().join(format!("mark-{number}"));
            if let Some(mark) = own.take_if(|_| !path.exists()) {
                return Ok(Self { home, mark, failures: failures(home), current: None });
            }
            let mark = open(&path)?;
            if is_now_locked(&mark)? {
                note_crash(home, &mark)?;
                own.get_or_insert(mark);
            }
            number += 1;
        }
    }

    /// As [`Self::open`], once all that has failed once has had its second attempt, so that it keeps its place.
    pub(super) fn after_retry(home: &'a Home, until: Instant) -> Result<Self> {
        let attempts = Self::open(home)?;
        if IS_RETRYING.load(Ordering::Relaxed) || attempts.failures.values().all(|n| *n >= MAX_FAILURES) {
            return Ok(attempts);
        }
        let busy = || Unavailable { message: "an earlier event is being tried again".into(), is_busy: true };
        let lock = open(&home.intake().join("retry.lock"))?;
        while !is_now_locked(&lock)? {
            ensure!(Instant::now() < until, busy());
            thread::sleep(Duration::from_millis(2));
        }
        if let Some(mut child) = start_retry(home, lock).or_log("starting a second attempt") {
            let (done, wait) = mpsc::channel();
            thread::spawn(move || done.send(child.wait()));
            wait.recv_timeout(until.saturating_duration_since(Instant::now())).map_err(|_| busy())??;
        }
        Self::open(home)
    }

    /// How many pieces of work have failed, and so may be passed over.
    pub fn failed(&self) -> usize {
        self.failures.len()
    }

    pub fn may_try(&self, name: &str) -> bool {
        let allowed = if IS_RETRYING.load(Ordering::Relaxed) { MAX_FAILURES } else { 1 };
        self.failures_of(name) < allowed
    }

    fn failures_of(&self, name: &str) -> u64 {
        self.failures.get(name).copied().unwrap_or(0)
    }

    /// Does one piece of `work` under its mark. It belongs inside [`Self::guard`], which deals with its failure.
    pub fn marked<T>(&mut self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        write_mark(&self.mark, &format!("{}/{name}", self.failures_of(name) + 1))?;
        self.current = Some(name.into());
        let value = work()?;
        self.current = None;
        write_mark(&self.mark, "").map(|()| value)
    }

    /// Runs `work`, which marks its pieces. If one of them fails, that is counted against it alone, and the result is
    /// `None`. An error is never the fault of a piece.
    pub fn guard<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        let result = faults::catch(|| work(self));
        let Some(name) = self.current.take() else { return result.map(Some) };
        write_mark(&self.mark, "")?;
        match result {
            Err(error) if !error.is::<Unavailable>() => {
                let attempt = self.failures_of(&name) + 1;
                note_failure(self.home, &name, attempt, &error)?;
                self.failures.insert(name, attempt);
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// Does a piece of work that stands alone. The result is `None` if it fails, or may not be tried.
    pub fn attempt<T>(&mut self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        if self.may_try(name) { self.guard(|attempts| attempts.marked(name, work)) } else { Ok(None) }
    }
}

/// The process holds `lock` as its input, for as long as it lives. A Ctrl-C that ends its parent does not reach it.
fn start_retry(home: &Home, lock: File) -> Result<std::process::Child> {
    let mut command = Command::new(executable::own()?);
    command.arg(RETRY_COMMAND).env("TERMKEEP_HOME", home.path()).current_dir(home.path()).process_group(0);
    Ok(command.stdin(lock).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?)
}

impl Memory {
    /// Makes this process the one for second attempts. `catch_up` works on what waits, and says whether it could.
    pub fn retry(&self, catch_up: impl FnOnce(Duration) -> bool) -> Result<()> {
        let home = &self.caller.home;
        // A wait for another writer must not use up the time.
        self.store.write(|_| Ok(()))?;
        thread::spawn(|| {
            thread::sleep(RETRY_LIMIT);
            std::process::exit(1)
        });
        IS_RETRYING.store(true, Ordering::Relaxed);

        let before = failures(home);
        if catch_up(RETRY_TIME) {
            for (name, _) in
                failures(home).iter().filter(|(name, n)| **n < MAX_FAILURES && before.contains_key(*name))
            {
                fs::remove_file(failed(home).join(name))?;
            }
        }
        Ok(())
    }

    /// The names of all that has failed twice.
    pub fn set_aside(&self) -> Vec<String> {
        failures(&self.caller.home)
            .into_iter()
            .filter(|(_, n)| *n >= MAX_FAILURES)
            .map(|(name, _)| name)
            .collect()
    }

    /// Gives all that is set aside one more attempt.
    pub fn take_back(&self) -> Result<()> {
        let count = |name| open(&failed(&self.caller.home).join(name));
        self.set_aside().into_iter().try_for_each(|name| Ok(count(name)?.set_len(MAX_FAILURES - 1)?))
    }
}
