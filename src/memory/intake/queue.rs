//! The queue of events that are not records yet: one file for each, named so that they sort by their arrival.
//!
//! An event's number is one more than the highest in the queue, so the order depends on no clock and needs no
//! lock.

use std::fs;
use std::io::ErrorKind;
use std::ops::Range;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};

use super::{Added, Arrival, Attempts, Capture};
use crate::faults::OrLog;
use crate::memory::{Memory, Places};
use crate::recording::{Recording, SessionId};
use crate::{digest, files};

/// A transaction takes this many events, which are few enough for a hook to store between two calls of its agent.
const BATCH: usize = 16;
/// Earlier releases moved the events that they could not read into this folder.
const UNREADABLE: &str = ".unreadable";

/// A command that a terminal has finished. Its file is empty, since its name says where its recording has it.
pub struct Finished {
    pub session: SessionId,
    /// Where its line is in the session's list of commands.
    pub bytes: Range<u64>,
}

impl Finished {
    fn name(&self, number: u128) -> String {
        format!("{number:020}-{}.{}.{}.command", self.session, self.bytes.start, self.bytes.end)
    }

    /// The commands of one session among the `names` of events.
    pub fn among(names: &[String], session: &SessionId) -> impl Iterator<Item = Self> {
        names.iter().filter_map(|name| Self::of_name(name)).filter(move |command| command.session == *session)
    }

    fn of_name(name: &str) -> Option<Self> {
        let parts: Vec<&str> = name.split_once('-')?.1.split('.').collect();
        let [session, start, end, "command"] = parts[..] else { return None };
        Some(Self { session: SessionId::parse(session)?, bytes: start.parse().ok()?..end.parse().ok()? })
    }
}

fn cursor_name(session: &SessionId) -> String {
    format!("terminal {session}")
}

/// The number that puts an event behind all that are `queued`. Events that come at the same moment may share one.
fn next_number(queued: &[String]) -> u128 {
    let numbers = queued.iter().filter_map(|name| name.split_once('-')?.0.parse::<u64>().ok());
    numbers.max().map_or(0, u128::from) + 1
}

/// The error quotes nothing of the event, since it goes to the log of faults.
fn parse(bytes: &[u8]) -> Result<Capture> {
    serde_json::from_slice(bytes)
        .map_err(|error| anyhow!("this version cannot read it, from column {} on", error.column()))
}

impl Memory {
    /// The names of the events in the queue, in order. Those that are set aside are among them.
    pub fn queued(&self) -> Vec<String> {
        let dir = self.caller.home.spool();
        for path in files::entries(dir.join(UNREADABLE)) {
            let _ = fs::rename(&path, dir.join(path.file_name().unwrap_or_default()));
            let _ = fs::remove_dir(dir.join(UNREADABLE));
        }
        let paths = files::entries(&dir).filter(|path| !files::is_hidden(path));
        let mut names: Vec<String> =
            paths.filter_map(|path| Some(path.file_name()?.to_str()?.into())).collect();
        names.sort();
        names
    }

    /// The names of the events that are still to be stored, in order.
    pub fn waiting(&self) -> Vec<String> {
        let (mut names, set_aside) = (self.queued(), self.set_aside());
        names.retain(|name| !set_aside.contains(name));
        names
    }

    /// Queues a hook's event, which needs no lock and no database. Gives it back masked and cut, even if the disk has
    /// no room for it.
    pub fn spool(&self, mut capture: Capture) -> Capture {
        capture.tidy(&self.caller);
        let dir = self.caller.home.spool();
        let path = dir.join(format!("{:020}-{}.json", next_number(&self.queued()), digest::random(6)));
        files::create_private_dir(&dir)
            .and_then(|()| files::replace(&path, files::PRIVATE, &serde_json::to_vec(&capture)?))
            .or_log("queueing a hook's event");
        capture
    }

    /// Queues the commands that a session has finished, and that are neither stored nor queued.
    pub fn spool_commands(&self, recording: &Recording) -> Result<()> {
        let (session, dir) = (&recording.meta.id, self.caller.home.spool());
        // The queue is read first, since a command leaves it only after the cursor has passed it.
        let queued = self.queued();
        let stored = self.store.read(|db| db.cursor(&cursor_name(session)))?;
        let done = Finished::among(&queued, session).map(|command| command.bytes.end).fold(stored, u64::max);
        for (number, (bytes, _)) in (next_number(&queued)..).zip(recording.commands_after(done)) {
            let path = dir.join(Finished { session: session.clone(), bytes }.name(number));
            files::create_private_dir(&dir)?;
            files::append_private(&path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    /// Stores the events that wait, in order, for as long as there is time. A file is removed only after its trace is
    /// stored, and storing it twice adds nothing.
    ///
    /// `read` makes a command's trace, if it is to have one. What it gives beside that comes back with the result.
    pub fn take_in<T>(
        &self,
        until: Instant,
        mut read: impl FnMut(&Finished) -> Result<Option<(Arrival, T)>>,
    ) -> Result<Vec<(T, Added)>> {
        let mut attempts = Attempts::after_retry(&self.caller.home, until)?;
        let (mut places, mut commands, mut names) = (Places::default(), Vec::new(), self.queued());
        names.retain(|name| attempts.may_try(name));
        for batch in names.chunks(BATCH) {
            // A database that cannot be opened is no event's fault.
            self.store.read(|_| Ok(()))?;
            // An event that fails drops out of the batch, and the others are stored without it.
            commands.extend(loop {
                let store =
                    |attempts: &mut _| self.store_batch(attempts, batch, &mut places, until, &mut read);
                if let Some(stored) = attempts.guard(store)? {
                    break stored;
                }
            });
            if Instant::now() > until {
                break;
            }
        }
        Ok(commands)
    }

    fn store_batch<T>(
        &self,
        attempts: &mut Attempts,
        batch: &[String],
        places: &mut Places,
        until: Instant,
        read: &mut impl FnMut(&Finished) -> Result<Option<(Arrival, T)>>,
    ) -> Result<Vec<(T, Added)>> {
        let dir = self.caller.home.spool();
        let names: Vec<&String> = batch.iter().filter(|name| attempts.may_try(name)).collect();
        let mut prepare = |name: &str| match Finished::of_name(name) {
            Some(command) => Ok(read(&command)?.map(|(arrival, beside)| (arrival, Some(beside)))),
            None => match fs::read(dir.join(name)) {
                // Another process has stored it.
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                bytes => Ok(Some((self.prepare(places, parse(&bytes?)?)?, None))),
            },
        };
        let prepared: Vec<_> =
            names.iter().map(|name| attempts.marked(name, || prepare(name))).collect::<Result<_>>()?;

        let added = self.store.write_by(until, |db| {
            let mut added = Vec::new();
            for (name, prepared) in names.iter().zip(prepared) {
                if let Some((arrival, beside)) = prepared {
                    added.push((beside, attempts.marked(name, || arrival.add(db))?));
                }
                if let Some(Finished { session, bytes }) = Finished::of_name(name) {
                    let cursor = cursor_name(&session);
                    db.set_cursor(&cursor, bytes.end.max(db.cursor(&cursor)?))?;
                }
            }
            Ok(added)
        })?;
        for name in names {
            let _ = fs::remove_file(dir.join(name));
        }
        for (_, added) in &added {
            if let Added::News(_, follow_up) = added {
                self.complete_fixes(follow_up);
            }
        }
        Ok(added.into_iter().filter_map(|(beside, added)| Some((beside?, added))).collect())
    }
}
