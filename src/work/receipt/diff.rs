//! How a working tree differs from the commit that the work started from, and which tests it has lost on the way.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Serialize;

use crate::project::{Project, products};
use crate::work::Work;
use crate::work::baseline::Base;

/// A diff with more changed lines is not searched for tests.
const SEARCHED_LINES: u64 = 200_000;
/// The lines of new files are counted until this much has been read.
const NEW_BYTES: u64 = 32 << 20;

/// A line that declares a test has its name in one of the groups.
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"^\s*(?:(?:async |public )*(?:def|function|func|void) (?:\([^)]*\) )?([tT]est[A-Za-z0-9_]+)",
        r#"|(?:[xf]?it|x?test|specify|scenario|TEST_CASE)(?:\.[a-z]+)*[( ]\s*(?:"([^"]+)"|'([^']+)'|`([^`]+)`)"#,
        r"|TEST(?:_[FP])?\(([^)]+)\))",
    ))
    .expect("a valid pattern")
});
/// The function after such an attribute is a test.
static TEST_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(#\[([a-z_]+::)?(test|rstest|Test)[\](]|@Test\s*($|\()|\[(Fact|Test|TestMethod)\])")
        .expect("a valid pattern")
});
static FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:fn|void|fun|function|Task) ([A-Za-z0-9_]+)").expect("a valid pattern"));
/// A line with such a marker keeps a test from running, or keeps all the others from it.
pub static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"^(pytestmark *= *\[?|@)(pytest\.mark\.|mark\.|unittest\.)?(skip(if|If|Unless)?|xfail|expectedFailure|Disabled|Ignore)\b",
        r"|^(pytest\.(skip|xfail)|self\.skipTest|this\.skip|t\.[sS]kip(f|Now)?|GTEST_SKIP|\$this->markTestSkipped)\(",
        r"|^(it|test|describe|context|suite)(\.[a-z]+)*\.(skip|skipIf|only|todo|fixme|fails|failing)\b",
        r#"|^(x(it|test|describe|context)|f(it|describe))[( ] *["'`]|^(skip|pending) ["']"#,
        r"|#\[(ignore|cfg_attr\(.*, *ignore)\b|^@(module)?tag :skip|^\[(Ignore|(Fact|Theory)\(Skip)|\bXCTSkip",
        r"|--deselect\b|^collect_ignore|\btestPathIgnorePatterns\b|^__test__ *= *False",
    ))
    .expect("a valid pattern")
});

#[derive(Debug, Default, Serialize)]
pub struct Diff {
    /// The diff starts from this commit, such as `main at 3f2a1c9`. A repository without commits has none.
    pub against: Option<String>,
    pub files: usize,
    pub lines_added: u64,
    pub lines_removed: u64,
    /// This many files differ from the last commit.
    pub uncommitted: usize,
    pub deleted_test_files: Vec<String>,
    /// No changed file declares these tests any more. One that was renamed is among them.
    pub deleted_tests: Vec<String>,
    /// These files, which were there before, have gained a line that skips a test.
    pub files_with_new_skips: Vec<String>,
    pub rewritten_snapshots: Vec<String>,
}

impl Work<'_> {
    /// Asks the user's own git, so that the size is that which a pull request will show.
    pub(super) fn diff(&self, checkout: &Project, base: Option<&Base>) -> Result<Diff> {
        let commit = base.map(|base| base.commit.clone()).or_else(|| checkout.commit());
        let from = checkout.base(commit.as_deref())?;
        let against = base.map(Base::to_string).or(commit.map(|commit| format!("{commit:.7}")));
        let mut status = checkout.status()?;
        status.retain(|change| !change.is_untracked() || !products::is_cache(&change.path));
        let mut diff = Diff {
            against: against.map(|name| self.name(&name)),
            uncommitted: status.len(),
            ..Diff::default()
        };

        let (mut gone, mut present, mut tests) = (Vec::new(), Vec::new(), BTreeMap::new());
        let counts = checkout.git_text(["diff-index", "--numstat", "-z", "-M", &from, "--"])?;
        let mut fields = counts.split('\0');
        while let Some([added, removed, file]) = fields.next().and_then(columns) {
            // A rename has its two paths in the next fields.
            let mut path = || if file.is_empty() { fields.next().unwrap_or_default() } else { file };
            let (before, file) = (Path::new(path()), path());
            gone.extend((before != file && !is_code(Path::new(file))).then_some(before));
            diff.files += 1;
            diff.lines_added += added.parse().unwrap_or(0);
            diff.lines_removed += removed.parse().unwrap_or(0);
            if removed != "0" && products::is_test_snapshot(Path::new(file)) {
                diff.rewritten_snapshots.push(self.name(file));
            }
            let exists = checkout.root.join(file).symlink_metadata().is_ok();
            if exists { &mut present } else { &mut gone }.push(Path::new(file));
        }
        let is_searched = diff.files > 0 && diff.lines_added + diff.lines_removed <= SEARCHED_LINES;
        let listing = ["-c", "core.quotePath=false", "diff-index", "-p", "-U3", "-M", &from, "--"];
        let patch = if is_searched { checkout.git_text(listing)? } else { String::new() };
        let mut tests_of_gone = HashMap::new();
        for part in patch.split("\ndiff --git ") {
            let side = |sign| part.lines().filter_map(move |line| line.strip_prefix([sign, ' ']));
            count_tests(side('-'), 1, &mut tests);
            count_tests(side('+'), -1, &mut tests);
            let Some(file) = part.lines().find_map(|line| line.strip_prefix("--- a/")) else { continue };
            let file = Path::new(file.trim_end_matches('\t'));
            if part.contains("\n+++ /dev/null") {
                count_tests(side('-'), 1, tests_of_gone.entry(file).or_default());
            }
            let skips = |sign| side(sign).filter(|line| SKIP.is_match(line.trim())).count();
            if is_code(file) && skips('+') > skips('-') {
                diff.files_with_new_skips.push(self.name(&file.to_string_lossy()));
            }
        }

        let mut room = NEW_BYTES;
        for new in status.iter().filter(|change| change.is_untracked()) {
            let path = checkout.root.join(&new.path);
            let size = path.symlink_metadata().ok().filter(|meta| meta.is_file()).map(|meta| meta.len());
            let text = size.filter(|size| *size <= room).and_then(|size| {
                room -= size;
                fs::read_to_string(&path).ok().filter(|text| !text.contains('\0'))
            });
            let text = text.unwrap_or_default();
            diff.files += 1;
            diff.lines_added += text.lines().count() as u64;
            if !tests.is_empty() && is_code(&new.path) {
                count_tests(text.lines(), -1, &mut tests);
            }
            present.push(new.path.as_path());
        }

        let has_moved = |own: &BTreeMap<String, i64>| {
            !own.is_empty() && own.keys().all(|name| tests.get(name) <= Some(&0))
        };
        gone.retain(|file| products::is_test_file(file) && !tests_of_gone.get(file).is_some_and(has_moved));
        gone.retain(|file| present.iter().all(|moved| moved.file_name() != file.file_name()));
        diff.deleted_test_files = gone.iter().map(|file| self.name(&file.to_string_lossy())).collect();
        diff.deleted_tests =
            tests.iter().filter(|(_, lost)| **lost > 0).map(|(name, _)| self.name(name)).collect();
        Ok(diff)
    }
}

pub fn is_code(file: &Path) -> bool {
    products::is_source(file) || products::is_test_file(file)
}

fn columns(line: &str) -> Option<[&str; 3]> {
    line.splitn(3, '\t').collect::<Vec<_>>().try_into().ok()
}

/// Adds `weight` to the count of each test that the `lines` declare.
pub fn count_tests<'a>(
    lines: impl Iterator<Item = &'a str>,
    weight: i64,
    counts: &mut BTreeMap<String, i64>,
) {
    let mut is_announced = false;
    for line in lines {
        let is_attribute = TEST_ATTRIBUTE.is_match(line);
        let declared = if is_announced { FUNCTION.captures(line) } else { TEST.captures(line) };
        if let Some(name) = declared.and_then(|groups| groups.iter().skip(1).flatten().next()) {
            *counts.entry(name.as_str().into()).or_default() += weight;
        }
        is_announced = is_attribute || (is_announced && line.trim_start().starts_with(['#', '@', '[']));
    }
}
