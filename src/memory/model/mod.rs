//! The five kinds of record that search covers.

mod derived;
mod note;
mod trace;

pub use derived::{Episode, Finding, Observation, Outcome, Summary};
pub use note::{Author, Note, Standing, Status, Version};
pub use trace::{EventType, Moment, Run, Trace, strings};

use crate::redact::Redactor;
use crate::store::label;

/// Redacts each text in place.
pub fn redact_all<'a>(redactor: &Redactor, texts: impl IntoIterator<Item = &'a mut String>) {
    for text in texts {
        if let std::borrow::Cow::Owned(redacted) = redactor.text(text) {
            *text = redacted;
        }
    }
}

/// A file is found by its path, by any end of that, and by any folder that it is in.
fn file_labels<'a>(files: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let spellings = |file: &'a String| {
        let cuts = file.match_indices('/').flat_map(|(at, _)| [&file[..at], &file[at + 1..]]);
        cuts.chain([file.as_str()]).filter(|part| !part.is_empty()).map(|part| label("file", part))
    };
    files.into_iter().take(200).flat_map(spellings).collect()
}

fn lines<'a>(parts: impl IntoIterator<Item = &'a String>) -> String {
    parts.into_iter().flat_map(|part| [part.as_str(), "\n"]).collect()
}
