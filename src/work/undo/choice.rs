//! Picks what an undo without an id is for.

use std::collections::HashSet;

use super::{Cause, Undo};
use crate::store::Record;

/// Gives the discards that no standing undo has brought back: first those that were announced, and the latest first.
/// The `records` start with the newest.
pub fn outstanding(records: &[Record<Undo>]) -> Vec<&Record<Undo>> {
    let (mut undone, mut discards) = (HashSet::new(), Vec::new());
    for record in records {
        match record.body.cause {
            _ if undone.contains(&record.id) => {}
            Cause::Undo if !record.body.is_partial => undone.extend(record.body.undid),
            Cause::Discard => discards.push(record),
            Cause::Undo | Cause::Prompt => {}
        }
    }
    discards.sort_by_key(|record| record.body.is_quiet);
    discards
}

/// Gives the records to try, in their order. Right after an undo, those are the other discards since the start of the
/// turn that it has gone back to, and then that undo itself.
pub fn candidates(records: &[Record<Undo>]) -> Vec<&Record<Undo>> {
    let last = records.iter().find(|record| record.body.cause != Cause::Prompt);
    let Some(undo) = last.filter(|last| last.body.cause == Cause::Undo) else { return outstanding(records) };
    let mut origin = undo.id;
    let mut is_reached = false;
    let turn = records.iter().take_while(|record| {
        if record.id == origin {
            is_reached = record.body.undid.is_none();
            origin = record.body.undid.unwrap_or(origin);
        }
        !(is_reached && record.body.cause == Cause::Prompt)
    });
    let mut candidates = outstanding(&records[..turn.count()]);
    candidates.push(undo);
    candidates
}
