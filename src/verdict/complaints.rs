//! Lines in no known format that read like an error.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

/// Each with how strongly it speaks of an error.
const WORDS: [(&str, u8); 38] = [
    ("error", 2),
    ("fatal", 3),
    ("panic", 3),
    ("fail", 2),
    ("exception", 2),
    ("traceback", 2),
    ("segmentation fault", 3),
    ("not found", 2),
    ("no such", 3),
    ("no module named", 3),
    ("cannot", 2),
    ("can't", 2),
    ("could not", 2),
    ("couldn't", 2),
    ("unable to", 2),
    ("denied", 2),
    ("refused", 2),
    ("undefined", 1),
    ("unexpected", 2),
    ("expected", 1),
    ("missing", 1),
    ("invalid", 1),
    ("unknown", 1),
    ("assert", 1),
    ("timed out", 2),
    ("timeout", 1),
    ("exceeded", 2),
    ("aborted", 2),
    ("killed", 2),
    ("err!", 2),
    ("not ok", 2),
    ("does not exist", 2),
    ("already in use", 3),
    ("conflict (", 3),
    ("[rejected]", 3),
    ("✗", 2),
    ("✖", 2),
    ("❌", 2),
];
/// How lines start or end that name an error and report none.
const CALM_STARTS: [&str; 13] = [
    "(pass)",
    "✓",
    "✔",
    "ok ",
    "pass",
    "[info]",
    "warning",
    "warn",
    "npm warn",
    "at ",
    "download",
    "checking ",
    "compiling ",
];
const CALM_PARTS: [&str; 8] =
    [" 0 fail", " 0 error", "failures: 0", "no error", "... ok", " passed (", "[ok]", "deprecat"];
/// What a shell, a task runner or a CI job adds after the command that failed.
const TRAILERS: [&str; 15] = [
    "exited with",
    "exit code",
    "exit status",
    "task failed",
    "recipe for target",
    "failed on line",
    "elifecycle",
    "build has been stopped",
    "for more information",
    "re-run maven",
    "a complete log of this run",
    "to see the full stack trace",
    "bug report",
    "please also report",
    "do *not* commit",
];

/// Lines with these starts or parts tell of a pass, of progress or of time, whatever other words they have.
#[rustfmt::skip]
const ROUTINE_STARTS: [&str; 19] = [
    "✓", "✔", "(pass)", "(skip)", "PASS ", "0 fail", "[STARTED]", "[COMPLETED]", "[SKIPPED]", "Time: ",
    "Duration  ", "Start at  ", "Snapshots: ", "Ran all test suites", "• turbo", "hint: ",
    "(use \"git ", "cache hit, ", "cache miss, ",
];
const ROUTINE_PARTS: [&str; 5] =
    [" characters truncated] ...", " expect() calls", " DEBUG -- ", " INFO -- ", " LOG ["];
/// npm labels each line of its help as an error.
const NPM_HELP: [&str; 5] = ["Usage:", "Options:", "[", "npm ", "Run \"npm help"];

static SEARCH: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    AhoCorasick::builder().ascii_case_insensitive(true).build(WORDS.map(|(word, _)| word)).ok()
});

/// The words that stand by themselves in `text`, and not in a path or a name: where, and how strong.
fn words(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let bytes = text.as_bytes();
    let is_joint =
        |at: Option<usize>| at.and_then(|at| bytes.get(at)).is_some_and(|byte| b"/_-".contains(byte));
    let found = SEARCH.iter().flat_map(move |search| search.find_iter(text));
    found.filter_map(move |found| {
        let end =
            found.end() + bytes[found.end()..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        let is_file = bytes.get(end) == Some(&b'.') && bytes.get(end + 1).is_some_and(u8::is_ascii_lowercase);
        (!is_joint(found.start().checked_sub(1)) && !is_joint(Some(end)) && !is_file)
            .then(|| (found.start(), WORDS[found.pattern()].1))
    })
}

pub fn find_word(text: &str) -> Option<usize> {
    words(text).find(|(_, strength)| *strength > 1).map(|(at, _)| at)
}

/// How strongly a line complains, from 0.
pub fn strength(line: &str) -> u8 {
    let Some(strongest) = words(line).map(|(_, strength)| strength).max() else { return 0 };
    let lower = line.trim().to_lowercase();
    let is_calm = CALM_STARTS.iter().any(|start| lower.starts_with(start))
        || CALM_PARTS.iter().any(|part| lower.contains(part))
        || lower.ends_with(" ok");
    let is_labelled =
        ["error:", "error]", "fatal:", "failed:", "failure:"].iter().any(|label| lower.contains(label))
            || ["ERROR", "FAIL", "FATAL"].iter().any(|label| line.contains(label));
    if is_calm { 0 } else { strongest + u8::from(is_labelled) }
}

/// Says whether a line is of a kind that never tells why something has failed.
pub fn is_routine(line: &str) -> bool {
    let line = line.trim();
    let is_help =
        |rest: &str| rest.is_empty() || NPM_HELP.iter().any(|start| rest.trim_start().starts_with(start));
    ROUTINE_STARTS.iter().any(|start| line.starts_with(start))
        || ROUTINE_PARTS.iter().any(|part| line.contains(part))
        || (line.starts_with("[FAILED] ") && line.ends_with(" [FAILED]"))
        || line.strip_prefix("npm error").is_some_and(is_help)
}

pub fn is_trailer(line: &str) -> bool {
    let lower = line.to_lowercase();
    TRAILERS.iter().any(|trailer| lower.contains(trailer))
}

/// Whether it tells that the command above it has ended with a code other than 0.
pub fn ends_failure(line: &str) -> bool {
    let lower = line.to_lowercase();
    let after = ["exited with", "exit code", "exit status", "] error"]
        .iter()
        .find_map(|words| Some(lower.split_once(words)?.1));
    let code = after.map(|rest| rest.trim_start_matches(|c: char| c.is_alphabetic() || " :".contains(c)));
    code.is_some_and(|code| code.starts_with(|c: char| matches!(c, '1'..='9')))
}
