//! How to run the project, by the commands that have worked in it.

use std::path::Path;

use anyhow::Result;

use super::draft::{Draft, Section};
use crate::export::markdown::code;
use crate::memory::model::{Recipe, Recipes};
use crate::shell_line::Purpose;
use crate::store::{Db, ProjectId};

/// A purpose gets a second command only while all commands together stay within this.
const COMMAND_BYTES: usize = 220;

/// Adds a line for each purpose, with the commands whose folders the working tree at `root` has.
pub fn add_recipes(lines: &mut Draft, db: &Db, project: ProjectId, root: &Path) -> Result<()> {
    let stored = Recipes::stored(db, project)?;
    let mut recipes: Vec<&Recipe> = stored.iter().flat_map(|record| &record.body.recipes).collect();
    recipes.retain(|recipe| recipe.still_starts() && root.join(&recipe.folder).is_dir());
    recipes.retain(|recipe| recipe.purpose != Purpose::Lint || !recipe.is_narrow() || recipe.uses > 1);
    recipes.sort_by_key(|recipe| recipe.rank());

    let purposes = || recipes.chunk_by(|a, b| a.purpose == b.purpose);
    let mut bytes: usize = purposes().map(|ranked| ranked[0].line().len()).sum();
    for ranked in purposes() {
        let best = ranked[0];
        let adds_something = |other: &&Recipe| {
            let is_peer = other.has_passed
                && other.narrowness <= best.narrowness.min(1)
                && (other.tool != best.tool || !other.folder.starts_with(&best.folder));
            // Where only single tests have passed, the command for all of them is worth knowing too.
            let is_wider = best.is_narrow() && !other.is_narrow();
            is_wider || (is_peer && bytes + other.line().len() <= COMMAND_BYTES)
        };
        let second = ranked.iter().copied().find(adds_something);
        bytes += second.map_or(0, |second| second.line().len());

        let mut texts = Vec::new();
        for recipe in [best].into_iter().chain(second) {
            let caveat = if recipe.has_passed { "" } else { " (starts, but has not passed)" };
            // An old trace may have aged out.
            let source =
                if db.exists(recipe.trace)? { format!(" [{}]", recipe.trace) } else { String::new() };
            texts.push(format!("{}{caveat}{source}", code(&recipe.line())));
        }
        lines.add(Section::Recipes, format!("{}: {}", best.purpose, texts.join(", ")));
    }
    Ok(())
}
