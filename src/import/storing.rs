//! One thread stores traces while another reads and prepares the next.

use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::thread;

use anyhow::{Context, Result};

use super::Tally;
use crate::memory::{Added, Arrival, Capture, Memory, Places, add_traces};
use crate::store::Db;

/// A transaction takes traces up to one of these. Commits are dear, and other writers wait for them.
const BATCH_TRACES: usize = 4000;
const BATCH_BYTES: usize = 2 << 20;
/// With this many it need not be full, if the storing thread has nothing else to do.
const EARLY_TRACES: usize = 250;

/// What one transaction stores.
#[derive(Default)]
struct Batch {
    arrivals: Vec<Arrival>,
    bytes: usize,
    /// Sources of traces, and how far each has been read with these.
    cursors: Vec<(String, u64)>,
}

impl Batch {
    fn is_full(&self) -> bool {
        self.arrivals.len() >= BATCH_TRACES || self.bytes >= BATCH_BYTES
    }

    fn is_large(&self) -> bool {
        self.is_full() || self.arrivals.len() >= EARLY_TRACES
    }
}

/// The reading side.
pub struct Storing<'a> {
    memory: &'a Memory,
    places: Places,
    waiting: Batch,
    batches: SyncSender<Batch>,
}

impl<'a> Storing<'a> {
    /// Stores all that `read` adds, and counts it into the tally that `read` returns.
    pub fn run(memory: &'a Memory, read: impl FnOnce(&mut Self) -> Result<Tally>) -> Result<Tally> {
        let (batches, incoming) = mpsc::sync_channel(0);
        thread::scope(|scope| {
            let storer = scope.spawn(|| store_all(memory, incoming));
            let mut storing = Self { memory, places: Places::default(), waiting: Batch::default(), batches };
            let tally = read(&mut storing).and_then(|tally| storing.flush().map(|()| tally));
            drop(storing);

            // If storing has failed, the reader knows only that it has stopped.
            let (offered, new) = storer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            let mut tally = tally?;
            tally.stored(offered, new);
            Ok(tally)
        })
    }

    pub fn add(&mut self, capture: Capture) -> Result<()> {
        let arrival = self.memory.prepare(&mut self.places, capture)?;
        self.waiting.bytes += arrival.bytes();
        self.waiting.arrivals.push(arrival);
        if self.waiting.is_full() {
            return self.flush();
        }
        if self.waiting.is_large()
            && let Err(TrySendError::Full(batch) | TrySendError::Disconnected(batch)) =
                self.batches.try_send(std::mem::take(&mut self.waiting))
        {
            self.waiting = batch;
        }
        Ok(())
    }

    /// The cursor moves only once all that has been added is stored.
    pub fn note_read(&mut self, source: String, position: u64) {
        self.waiting.cursors.push((source, position));
    }

    pub fn flush(&mut self) -> Result<()> {
        self.batches.send(std::mem::take(&mut self.waiting)).ok().context("traces are no longer being stored")
    }
}

/// Gives how many traces were offered, and how many of them were new.
fn store_all(memory: &Memory, batches: Receiver<Batch>) -> Result<(usize, usize)> {
    let (mut offered, mut new) = (0, 0);
    for batch in batches.iter().filter(|batch| !batch.arrivals.is_empty() || !batch.cursors.is_empty()) {
        let is_large = batch.is_large();
        let store = |db: &Db| {
            batch.cursors.iter().try_for_each(|(source, position)| db.set_cursor(source, *position))?;
            add_traces(db, batch.arrivals)
        };
        let added = if is_large { memory.write_bulk(store)? } else { memory.write(store)? };
        offered += added.len();
        new += added.iter().filter(|added| matches!(added, Added::News(..))).count();
    }
    Ok((offered, new))
}
