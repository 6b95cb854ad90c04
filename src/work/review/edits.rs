//! Reads what an agent's edit tools were asked to change, which stands in for missing snapshots.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::memory::model::strings;
use crate::tree::is_env_file;
use crate::work::diff::{Content, FileChange, Status, Versions, Withheld};

const OLD_KEYS: [&str; 3] = ["old_string", "oldString", "old_str"];
const NEW_KEYS: [&str; 4] = ["new_string", "newString", "new_str", "new_source"];
const WHOLE_KEYS: [&str; 3] = ["content", "contents", "file_text"];

/// The edits of one file so far, each as its old and its new text.
struct Edited {
    status: Status,
    pieces: Vec<(String, String)>,
}

impl Default for Edited {
    fn default() -> Self {
        Self { status: Status::Modified, pieces: Vec::new() }
    }
}

/// Says whether a path of a trace lies in the working tree. An agent keeps its plans and scratch files elsewhere.
pub fn is_inside(file: &str) -> bool {
    Path::new(file).is_relative()
}

/// Joins `edits`, each a file and the input of a tool, and gives the files in the order of their paths.
pub fn files<'a>(edits: impl Iterator<Item = (&'a str, &'a Value)>) -> Vec<FileChange> {
    let mut files = BTreeMap::<&str, Edited>::new();
    for (file, input) in edits.filter(|(file, _)| is_inside(file)) {
        files.entry(file).or_default().take(input, file);
    }
    files.into_iter().map(|(path, edited)| edited.into_change(Path::new(path))).collect()
}

impl Edited {
    fn take(&mut self, input: &Value, file: &str) {
        let text = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
        if let Some(edits) = input["edits"].as_array() {
            edits.iter().for_each(|edit| self.take(edit, file));
        } else if let Some(new) = text(&NEW_KEYS) {
            self.replace(text(&OLD_KEYS).unwrap_or_default(), new);
        } else if let Some(whole) = text(&WHOLE_KEYS) {
            *self = Self { status: Status::Written, pieces: vec![(String::new(), whole.into())] };
        } else {
            self.take_patch(&strings(input), file);
        }
    }

    /// An edit of what an earlier one has written goes into that one, so that only the result shows.
    fn replace(&mut self, old: &str, new: &str) {
        match self.pieces.iter_mut().rfind(|(_, written)| !old.is_empty() && written.contains(old)) {
            Some((_, written)) => *written = written.replace(old, new),
            None => self.pieces.push((old.into(), new.into())),
        }
    }

    /// Takes this file's part of a patch in the format of Codex's `apply_patch`.
    fn take_patch(&mut self, patch: &str, file: &str) {
        let is_own =
            |path: &str| Path::new(path.trim()).ends_with(file) || Path::new(file).ends_with(path.trim());
        for section in patch.split("\n*** ").skip(1) {
            let (head, body) = section.split_once('\n').unwrap_or((section, ""));
            match head.split_once(": ").filter(|(_, path)| is_own(path)) {
                Some(("Add File", _)) => *self = Self { status: Status::Added, pieces: Vec::new() },
                Some(("Delete File", _)) => *self = Self { status: Status::Deleted, pieces: Vec::new() },
                Some(_) => {}
                None => continue,
            }
            let lines: Vec<&str> = body.lines().collect();
            for hunk in lines.split(|line| line.starts_with("@@")).filter(|hunk| !hunk.is_empty()) {
                let side = |other: char| -> String {
                    let own = hunk.iter().filter(|line| !line.starts_with(other));
                    own.flat_map(|line| [line.strip_prefix(['+', '-', ' ']).unwrap_or(line), "\n"]).collect()
                };
                self.replace(&side('+'), &side('-'));
            }
        }
    }

    fn into_change(self, path: &Path) -> FileChange {
        let ended = |text: &String| {
            let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            format!("{text}{end}").into_bytes()
        };
        let pieces = self.pieces.iter().map(|(old, new)| Versions { old: ended(old), new: ended(new) });
        let content = match self.pieces.is_empty() {
            _ if is_env_file(path) => Content::Withheld(Withheld::Secret),
            true => Content::Withheld(Withheld::Unsaved),
            false => Content::Edits(pieces.collect()),
        };
        FileChange { path: path.into(), from: None, status: self.status, modes: [None; 2], content }
    }
}
