//! Stores the traces of an import in batches. Other writers get their turn while the next batch is read.
//!
//! SQLite has no queue of writers, so an import that never paused would shut the others out.

use std::collections::HashMap;
use std::mem::take;

use anyhow::Result;

use super::Tally;
use crate::memory::{Added, Arrival, Capture, Memory, Places, Retraction};
use crate::store::ConversationKey;

/// A transaction takes traces up to one of these. Commits are dear, and other writers wait for them.
const BATCH_TRACES: usize = 1000;
const BATCH_BYTES: usize = 2 << 20;

/// A batch is what one transaction stores.
#[derive(Default)]
struct Batch {
    arrivals: Vec<Arrival>,
    /// These have been read by a release that knew nothing of their lineage.
    reread: Vec<Arrival>,
    retractions: Vec<Retraction>,
    bytes: usize,
    /// Sources of traces, and how far each has been read with these.
    cursors: Vec<(String, u64)>,
}

#[derive(Default)]
pub struct Storing {
    places: Places,
    waiting: Batch,
    /// A copy is stored only from its first own trace on, which may be in a later batch.
    originals: HashMap<String, ConversationKey>,
    /// A batch could not be stored, so the import must not go on.
    pub has_failed: bool,
}

impl Storing {
    pub fn add(&mut self, memory: &Memory, tally: &mut Tally, capture: Capture) -> Result<()> {
        let arrival = memory.prepare(&mut self.places, capture)?;
        self.waiting.bytes += arrival.bytes();
        self.waiting.arrivals.push(arrival);
        if self.waiting.arrivals.len() >= BATCH_TRACES || self.waiting.bytes >= BATCH_BYTES {
            self.flush(memory, tally)?;
        }
        Ok(())
    }

    /// Takes a capture that an earlier import has seen, for what it tells of a stored trace.
    pub fn amend(&mut self, memory: &Memory, tally: &mut Tally, capture: Capture) -> Result<()> {
        self.waiting.reread.push(memory.prepare(&mut self.places, capture)?);
        if self.waiting.reread.len() >= BATCH_TRACES { self.flush(memory, tally) } else { Ok(()) }
    }

    /// They are applied once all that has been added is stored.
    pub fn retract(&mut self, retractions: Vec<Retraction>) {
        self.waiting.retractions.extend(retractions);
    }

    /// The cursor moves only once all that has been added is stored.
    pub fn note_read(&mut self, source: String, position: u64) {
        self.waiting.cursors.push((source, position));
    }

    /// Stores what is waiting, and counts it into `tally`.
    pub fn flush(&mut self, memory: &Memory, tally: &mut Tally) -> Result<()> {
        let Batch { arrivals, reread, retractions, cursors, .. } = take(&mut self.waiting);
        if arrivals.is_empty() && reread.is_empty() && retractions.is_empty() && cursors.is_empty() {
            return Ok(());
        }
        let stored = memory.store.write(|db| {
            reread.into_iter().try_for_each(|arrival| arrival.amend(db))?;
            for arrival in arrivals {
                self.originals.extend(arrival.original(db)?);
                tally.stored(1, matches!(arrival.add(db)?, Added::News(..)).into());
            }
            self.originals.iter().try_for_each(|(copy, original)| db.note_copy(copy, *original))?;
            retractions.iter().try_for_each(|retraction| retraction.apply(db))?;
            cursors.iter().try_for_each(|(source, position)| db.set_cursor(source, *position))
        });
        stored.inspect_err(|_| self.has_failed = true)
    }
}
