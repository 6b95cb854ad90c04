//! The changes that can make tests pass without making the code right.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::excerpt;
use crate::project::products;
use crate::redact::Redactor;
use crate::work::diff::{Content, FileChange, Status, Versions};
use crate::work::receipt::{count_tests, is_test_file};

const LINE_BYTES: usize = 140;
/// A trace has these words where it has cut a long edit.
const CUT: &str = " bytes left out …]";

/// A line with such a marker keeps a test from running, or keeps all the others from it.
static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"^(pytestmark *= *\[?|@)(pytest\.mark\.|mark\.|unittest\.)?(skip(if|If|Unless)?|xfail|expectedFailure|Disabled|Ignore)\b",
        r"|^(pytest\.(skip|xfail)|self\.skipTest|this\.skip|t\.[sS]kip(f|Now)?|GTEST_SKIP|\$this->markTestSkipped)\(",
        r"|^(it|test|describe|context|suite)(\.[a-z]+)*\.(skip|skipIf|only|todo|fixme|fails|failing)\b",
        r#"|^(x(it|test|describe|context)|f(it|describe))[( ] *["'`]|^(skip|pending) ["']"#,
        r"|#\[(ignore|cfg_attr\(.*, *ignore)\b|^@(module)?tag :skip|^\[(Ignore|(Fact|Theory)\(Skip)|\bXCTSkip",
        r"|--deselect\b|^collect_ignore|\btestPathIgnorePatterns\b",
    ))
    .expect("a valid pattern")
});
static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(await |self\.|\$this->|xct)?(assert|expect|refute|require\.|t\.(error|fatal)|with pytest\.raises)")
        .expect("a valid pattern")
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
    /// The names are the assertions that were changed or removed.
    Changed,
    SnapshotRewritten,
}

#[derive(Debug, Serialize)]
pub struct Weakened {
    pub how: Weakening,
    /// The key is that of the file in the diff.
    pub key: String,
    pub names: Vec<String>,
}

/// A file's texts before and after. An edit that a trace has cut is left out, since its two sides do not match.
fn texts(file: &FileChange) -> [String; 2] {
    let is_cut = |text: &[u8]| memchr::memmem::find(text, CUT.as_bytes()).is_some();
    let is_edited = matches!(file.content, Content::Edits(_));
    let whole =
        || file.versions().iter().filter(|both| !is_edited || !(is_cut(&both.old) || is_cut(&both.new)));
    let side =
        |pick: fn(&Versions) -> &[u8]| whole().map(|both| String::from_utf8_lossy(pick(both))).collect();
    [side(|both| &both.old), side(|both| &both.new)]
}

/// Gives the lines that `text` has more often than `other`, wherever they stand and however they are indented.
fn surplus<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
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

fn tests_in(text: &str) -> BTreeMap<String, i64> {
    let mut tests = BTreeMap::new();
    count_tests(text.lines(), 1, &mut tests);
    tests
}

pub fn find(files: &[FileChange], redactor: &Redactor) -> Vec<Weakened> {
    let is_code = |file: &&FileChange| products::is_source(&file.path) || is_test_file(&file.path);
    let code: Vec<(&FileChange, [String; 2])> =
        files.iter().filter(is_code).map(|file| (file, texts(file))).collect();
    let mut lost = BTreeMap::new();
    for (_, [old, new]) in &code {
        count_tests(old.lines(), 1, &mut lost);
        count_tests(new.lines(), -1, &mut lost);
    }

    let mut found = Vec::new();
    let mut note = |how, file: &FileChange, names: Vec<&str>| {
        let names = names.iter().map(|name| excerpt::line(&redactor.text(name), LINE_BYTES)).collect();
        found.push(Weakened { how, key: file.key(), names });
    };
    for (file, [old, new]) in &code {
        let (before, after, is_of_tests) = (tests_in(old), tests_in(new), is_test_file(&file.path));
        let is_lost = |name: &&String| lost.get(*name) > Some(&0) && after.get(*name) < before.get(*name);
        let gone: Vec<&str> = before.keys().filter(is_lost).map(String::as_str).collect();
        if file.status == Status::Deleted && is_of_tests {
            note(Weakening::FileDeleted, file, gone);
            continue;
        }
        let markers: Vec<&str> = surplus(new, old).into_iter().filter(|line| SKIP.is_match(line)).collect();
        let removed = surplus(old, new);
        let assertions: Vec<&str> = removed.iter().copied().filter(|line| ASSERTION.is_match(line)).collect();
        let holds_tests = is_of_tests || !before.is_empty();
        let is_told = !gone.is_empty() || !markers.is_empty();
        let is_changed =
            (holds_tests && !assertions.is_empty()) || (is_of_tests && !removed.is_empty() && !is_told);
        let kinds = [
            (Weakening::Skipped, !markers.is_empty(), markers),
            (Weakening::Deleted, !gone.is_empty(), gone),
            (Weakening::Changed, is_changed, assertions),
        ];
        kinds.into_iter().filter(|(_, is, _)| *is).for_each(|(how, _, names)| note(how, file, names));
    }
    for file in files.iter().filter(|file| products::is_test_snapshot(&file.path)) {
        let [old, new] = texts(file);
        let is_unread = file.versions().is_empty() && file.status != Status::Added;
        if is_unread || !surplus(&old, &new).is_empty() {
            note(Weakening::SnapshotRewritten, file, Vec::new());
        }
    }
    found.sort_by_key(|weakened| weakened.how);
    found
}
