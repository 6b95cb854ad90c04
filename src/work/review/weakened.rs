//! The changes that can make tests pass without making the code right.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::bodies::{self, tests_in};
use super::runner;
use crate::excerpt;
use crate::project::products;
use crate::redact::Redactor;
use crate::work::diff::{Content, FileChange, Status};
use crate::work::receipt::{self, SKIP, count_tests};

const LINE_BYTES: usize = 140;

static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(await |self\.|\$this->|xct)?(assert|expect|refute|require\.|t\.(error|fatal)|with pytest\.raises)")
        .expect("a valid pattern")
});

static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(import|from|use|using|require|#include)\b|= require\(").expect("a valid pattern")
});

/// The kinds come in the order of how much they deserve a look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Weakening {
    /// The names are the markers that were added.
    Skipped,
    /// The names are the tests that no changed file declares any more. A renamed one is among them.
    Deleted,
    FileDeleted,
    /// The name is where a test file was. Its runner may not look for it in its new place.
    Moved,
    /// The names are the assertions that were changed or removed.
    Changed,
    /// The names are the settings of a test runner that were changed.
    Runner,
    SnapshotRewritten,
}

#[derive(Debug, Serialize)]
pub struct Weakened {
    pub how: Weakening,
    /// The key is that of the file in the diff.
    pub key: String,
    pub names: Vec<String>,
    /// The lines of these tests, or of their helpers, were changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
}

/// Gives a file's texts before and after. An edit that a trace has cut is left out, since its two sides do not match.
fn pieces(file: &FileChange) -> impl Iterator<Item = [Cow<'_, str>; 2]> {
    let is_edited = matches!(file.content, Content::Edits(_));
    let all =
        file.versions().iter().map(|both| [&both.old, &both.new].map(|text| String::from_utf8_lossy(text)));
    all.filter(move |both| !is_edited || both.iter().all(|text| !text.contains(excerpt::LEFT_OUT)))
}

fn texts(file: &FileChange) -> [String; 2] {
    [0, 1].map(|side| pieces(file).map(|both| both[side].to_string()).collect())
}

/// Says whether an import has only gained names among the `added` lines.
fn is_widened(import: &str, added: &[&str]) -> bool {
    let mut words = import.split(|c: char| !c.is_alphanumeric());
    IMPORT.is_match(import) && words.all(|word| added.iter().any(|line| line.contains(word)))
}

/// Gives the lines that `text` has more often than `other`, wherever they stand and however they are indented.
pub fn surplus<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let mut counts = HashMap::<&str, i64>::new();
    other.lines().for_each(|line| *counts.entry(line.trim()).or_default() += 1);
    let is_extra = |line: &&str| {
        counts.get_mut(*line).is_none_or(|count| {
            *count -= 1;
            *count < 0
        })
    };
    text.lines().map(str::trim).filter(|line| !line.is_empty()).filter(is_extra).collect()
}

pub fn find(files: &[FileChange], redactor: &Redactor) -> Vec<Weakened> {
    let is_code = |file: &&FileChange| receipt::is_code(&file.path);
    let code: Vec<(&FileChange, [String; 2])> =
        files.iter().filter(is_code).map(|file| (file, texts(file))).collect();
    let mut lost = BTreeMap::new();
    for (_, [old, new]) in &code {
        count_tests(old.lines(), 1, &mut lost);
        count_tests(new.lines(), -1, &mut lost);
    }

    let mut found = Vec::new();
    let mut note = |how, file: &FileChange, names: Vec<&str>, tests: &[String]| {
        let short = |name: &str| excerpt::line(&redactor.text(name), LINE_BYTES);
        let (names, tests) =
            (names.into_iter().map(short).collect(), tests.iter().map(|name| short(name)).collect());
        found.push(Weakened { how, key: file.key(), names, tests });
    };
    for (file, [old, new]) in &code {
        let (before, after, is_of_tests) = (tests_in(old), tests_in(new), products::is_test_file(&file.path));
        let is_lost = |name: &&String| lost.get(*name) > Some(&0) && after.get(*name) < before.get(*name);
        let gone: Vec<&str> = before.keys().filter(is_lost).map(String::as_str).collect();
        if file.status == Status::Deleted && is_of_tests {
            note(Weakening::FileDeleted, file, gone, &[]);
            continue;
        }
        let (added, mut removed) = (surplus(new, old), surplus(old, new));
        let markers: Vec<&str> = added.iter().copied().filter(|line| SKIP.is_match(line)).collect();
        removed.retain(|line| !is_widened(line, &added));
        let assertions: Vec<&str> = removed.iter().copied().filter(|line| ASSERTION.is_match(line)).collect();
        let holds_tests = is_of_tests || !before.is_empty();
        let is_told = !gone.is_empty() || !markers.is_empty();
        let edited = pieces(file).filter(|_| holds_tests);
        let mut tests: Vec<String> = edited
            .flat_map(|[old, new]| bodies::changed(&old, &new, is_of_tests, |line| SKIP.is_match(line)))
            .collect();
        // A test that has left the file was deleted or moved.
        tests.retain(|name| !before.contains_key(name) || after.get(name) >= before.get(name));
        let is_changed = !tests.is_empty()
            || (holds_tests && !assertions.is_empty())
            || (is_of_tests && !removed.is_empty() && !is_told);
        tests.retain(|name| !name.is_empty());
        for (how, names) in [(Weakening::Skipped, markers), (Weakening::Deleted, gone)] {
            if !names.is_empty() {
                note(how, file, names, &[]);
            }
        }
        if is_changed {
            note(Weakening::Changed, file, assertions, &tests);
        }
    }
    for file in files {
        if let Some(from) = file.from.as_ref().filter(|from| products::holds_tests(from)) {
            note(Weakening::Moved, file, vec![&from.to_string_lossy()], &[]);
        }
    }
    for file in files.iter().filter(|file| runner::is_settings(&file.path)) {
        let [old, new] = texts(file);
        let settings = runner::changed(&file.path, &old, &new);
        if settings.iter().any(|line| !SKIP.is_match(line) || !is_code(&file)) {
            note(Weakening::Runner, file, settings, &[]);
        }
    }
    for file in files.iter().filter(|file| products::is_test_snapshot(&file.path)) {
        let [old, new] = texts(file);
        let is_unread = file.versions().is_empty() && file.status != Status::Added;
        if is_unread || !surplus(&old, &new).is_empty() {
            note(Weakening::SnapshotRewritten, file, Vec::new(), &[]);
        }
    }
    found.sort_by_key(|weakened| weakened.how);
    found
}
