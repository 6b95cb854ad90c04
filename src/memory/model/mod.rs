//! The five kinds of record that search covers.

mod derived;
mod help;
mod memo;
mod plan;
mod recipes;
mod run;
mod thread;
mod trace;
mod tried;
mod wording;

pub use derived::{Episode, Finding, Observation, Outcome, Summary};
pub use help::{Help, HelpKind};
pub use memo::{Author, Memo, Standing, Status, Version};
pub use plan::{Agenda, Aside, MAX_TODOS, Outline, Planning, Progress, Todo, TodoChange};
pub use recipes::{Preparation, ReadyShell, Recipe, Recipes};
pub use run::Run;
pub use thread::{Quote, Thread};
pub(super) use trace::real_start;
pub use trace::{EventType, Execution, Moment, Trace, strings};
pub use tried::Tried;
pub use wording::Wording;

use crate::store::label;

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

/// The first `most` pieces of a text that the model can read whole. They end with sentences where they can.
pub fn passages(text: &str, most: usize) -> Vec<String> {
    const BYTES: usize = 600;
    let mut rest = text.trim();
    let next = || {
        let room = &rest[..rest.floor_char_boundary(BYTES)];
        let last = |mark: &str| room.rfind(mark).map(|at| at + 1).filter(|end| *end > BYTES / 3);
        let end = ["\n", ". ", " "].into_iter().find_map(last).filter(|_| room.len() < rest.len());
        let (passage, after) = rest.split_at(end.unwrap_or(room.len()));
        rest = after.trim_start();
        (!passage.is_empty()).then(|| passage.trim_end().to_owned())
    };
    std::iter::from_fn(next).take(most).collect()
}
