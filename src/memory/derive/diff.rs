//! The few changed lines that a fix shows, each as `FILE[:LINE] -|+ TEXT`.

use std::path::Path;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use crate::excerpt;
use crate::memory::model::{Trace, strings};
use crate::project::products::is_lock_file;
use crate::tree::is_env_file;

const MAX_LINES: usize = 8;
const LINE_BYTES: usize = 100;

/// A file of settings may hold a secret that no rule knows, and the lines of a lock file tell nothing.
pub fn may_show(file: &str) -> bool {
    !is_env_file(Path::new(file)) && !is_lock_file(Path::new(file))
}

fn line(place: &str, sign: char, text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| format!("{place} {sign} {}", excerpt::line(text, LINE_BYTES)))
}

/// The texts are `whole` files, so that lines have numbers, or else pieces of one.
pub fn between(file: &str, old: &str, new: &str, whole: bool) -> Vec<String> {
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    let deadline = Some(Instant::now() + Duration::from_millis(100));
    let mut lines = Vec::new();
    for change in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline) {
        let (tag, removed, added) = change.as_tag_tuple();
        if tag != DiffTag::Equal {
            let place = |at: usize| if whole { format!("{file}:{}", at + 1) } else { file.into() };
            lines.extend(removed.filter_map(|at| line(&place(at), '-', old[at])));
            lines.extend(added.filter_map(|at| line(&place(at), '+', new[at])));
        }
    }
    lines
}

/// From the arguments of an agent's own editing tool.
pub fn of_edit(trace: &Trace) -> Vec<String> {
    let [file] = &trace.files_modified[..] else { return Vec::new() };
    let input = &trace.tool_input;
    let text = |keys: [&str; 3]| keys.into_iter().find_map(|key| input[key].as_str());
    let replacement =
        text(["old_string", "oldString", "old_str"]).zip(text(["new_string", "newString", "new_str"]));
    match (replacement, strings(input)) {
        _ if !may_show(file) => Vec::new(),
        (Some((old, new)), _) => between(file, old, new, false),
        (None, patch) if patch.contains("*** Begin Patch") => {
            let changed =
                |text: &str| line(file, text.chars().next().filter(|sign| "+-".contains(*sign))?, &text[1..]);
            patch.lines().filter_map(changed).collect()
        }
        _ => Vec::new(),
    }
}

/// The first lines of several changes, and a count of the others.
pub fn shortened(changes: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let mut lines: Vec<String> = changes.flatten().collect();
    if lines.len() > MAX_LINES {
        let more = lines.drain(MAX_LINES - 1..).count();
        lines.push(format!("and {more} more changed lines"));
    }
    lines
}
