//! Forgets a record, and says where its text still stands.

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Places, Target, purge};
use crate::excerpt;
use crate::memory::model::Memo;
use crate::redact::Phrase;
use crate::store::Record;
use crate::work::{Forgotten, Work};

/// Every copy of a text holds its start, so no more of it is looked for.
const SOUGHT_BYTES: usize = 1 << 10;

#[derive(Serialize)]
pub struct Remains {
    #[serde(flatten)]
    pub forgotten: Forgotten,
    /// A purge would find the record's text in these places.
    pub copies: Places,
}

/// Forgets a record, unless it is a memory that fails the `check`.
pub fn forget(
    work: Work,
    reference: &str,
    check: impl FnOnce(&Record<Memo>) -> Result<()>,
) -> Result<Remains> {
    let mut forgotten = work.forget(reference, check)?;
    // A text that is too short to purge stands everywhere.
    let phrase = |text: &String| {
        Phrase::new(excerpt::head(text, SOUGHT_BYTES).trim_end().trim_end_matches(['…', '.', '!'])).ok()
    };
    let target = Target::Phrases(forgotten.texts.iter().filter_map(phrase).collect());
    let copies = purge(work, &target, false)
        .with_context(|| format!("{} is forgotten, but its copies could not be looked for", forgotten.id))?;
    forgotten.remaining.retain(|id| !copies.records.contains(id));
    forgotten.remaining.splice(0..0, copies.records.iter().copied());
    Ok(Remains { forgotten, copies })
}
