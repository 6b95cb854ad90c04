//! The settings that decide which tests a runner runs.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::bodies::{indent, is_comment};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Such a file belongs to a runner as a whole.
static OWN_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.rspec|nextest\.toml|phpunit\.xml(\.dist)?|\.mocharc\..*",
        r"|(jest|vitest|playwright|cypress|ava|karma)\.(conf|config|workspace)\..*|(run[_-]?)?tests?\.sh)$",
    ))
});
/// Such a file has a part for tests among others.
static SHARED_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(pyproject\.toml|setup\.cfg|Cargo\.toml|(package|composer|deno)\.json|(GNUm|M|m)akefile|[Jj]ustfile",
        r"|Taskfile\.ya?ml|vite\.config\..*|build\.gradle(\.kts)?|pom\.xml)$",
    ))
});
/// The part that sets up tests is a section with such a heading, or such a line with those that are indented below it.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"^\[+(tool[.:])?(py)?test\b|^\s*"((pre|post)?test[^"]*"\s*:|(jest|mocha|ava)"\s*:\s*\{)"#,
        r"|^\s*(tasks\.)?(test[a-z_-]*|check)\s*[:{]|^\s*(addopts|testpaths|norecursedirs|python_(files|classes|functions))\b",
        r"|^\s*((doc|auto)?tests?|harness)\s*=\s*false|<(skipTests|testFailureIgnore)>",
    ))
});
static LEAVES_OUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)deselect|ignore|exclude|skip|xfail|testpaths|norecursedirs|python_(files|classes|functions)|test(match|regex)",
        r#"|namepattern|passwithnotests|grep|filter|[ "']-[km][ "']|\|\| *true|exit 0|= *false"#,
        r"|pytest_(collect|runtest|pyfunc|sessionfinish|pycollect|generate)",
    ))
});

pub fn is_settings(path: &Path) -> bool {
    OWN_FILE.is_match(name(path)) || SHARED_FILE.is_match(name(path))
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn settings<'a>(path: &Path, text: &'a str) -> Vec<&'a str> {
    let (is_own, mut opener) = (OWN_FILE.is_match(name(path)), None::<&str>);
    let mut found = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty() && !is_comment(line)) {
        let goes_on = |opener: &&str| {
            if opener.starts_with('[') { !line.starts_with('[') } else { indent(line) > indent(opener) }
        };
        opener = opener.filter(goes_on).or(PART.is_match(line).then_some(line));
        found.extend((is_own || opener.is_some()).then(|| line.trim().trim_end_matches(',')));
    }
    found
}

/// Gives the lines by which a runner's settings have changed. Settings that are all new, and new fixtures, count only
/// if they can leave tests out.
pub fn changed<'a>(path: &Path, old: &'a str, new: &'a str) -> Vec<&'a str> {
    let (before, after) = (settings(path, old), settings(path, new));
    let (mut lines, harmless): (Vec<&str>, Vec<&str>) = after
        .iter()
        .copied()
        .filter(|line| !before.contains(line))
        .partition(|line| LEAVES_OUT.is_match(line));
    let removed: Vec<&str> = before.iter().copied().filter(|line| !after.contains(line)).collect();
    if !removed.is_empty() || (!before.is_empty() && name(path) != "conftest.py") {
        lines.extend(harmless);
    }
    if lines.is_empty() { removed } else { lines }
}
